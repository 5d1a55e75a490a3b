/** The exit handlers that a workflow still owes. */
import type { JsonObject } from '../../base';
import type { CleanupDoubt, RunStatus } from '../../run';
import {
  callsIn,
  scopeOf,
  templateOf,
  type Caller,
  type Workflow,
  type WorkflowNode,
  type WorkflowSpec,
} from './objects';

const GLOBAL_OUTPUT = /\{\{\s*(workflow\.outputs\.(parameters|artifacts)\.([\w-]+))\s*\}\}/g;

/** What has a handler: the workflow, or a call with the name of its node. */
interface Owner {
  caller: Caller;
  name?: string;
  scope?: string;
  isInDag?: boolean;
}

const hasHandler = ({ onExit, hooks }: Caller): boolean => Boolean(onExit || hooks?.exit);

/** A step's handler is due once that step has started. With no `nodes` to go by, every handler counts. */
export function readHandlers(
  workflow: Workflow,
  spec: WorkflowSpec,
  nodes: WorkflowNode[],
): Pick<RunStatus, 'cleanup' | 'cleanupDoubts'> {
  const { status = {}, metadata } = workflow;
  if (spec.workflowTemplateRef && !status.storedWorkflowTemplateSpec) return {};
  const hooked = [...(spec.templates ?? []), ...Object.values(status.storedTemplates ?? {})]
    .flatMap(callsIn)
    .filter(hasHandler);
  const owners: Owner[] = hasHandler(spec) ? [{ caller: spec, name: metadata.name }] : [];
  if (!nodes.length && status.phase !== 'Pending') owners.push(...hooked.map((caller) => ({ caller })));
  else if (hooked.length) owners.push(...startedCalls(workflow, spec, nodes));

  const names = new Set(owners.length ? nodes.map(({ name }) => name) : []);
  const [due, doubts] = [new Set<string>(), new Map<string, CleanupDoubt>()];
  const doubt = (one: CleanupDoubt): unknown => doubts.set(JSON.stringify(one), one);
  for (const { caller, name, scope, isInDag } of owners) {
    const hook = caller.onExit ? { template: caller.onExit } : caller.hooks!.exit!;
    const cleanup = hook.template ?? hook.templateRef?.template ?? '';
    const isDue = !names.has(`${name}.onExit`);
    if (isDue) due.add(cleanup);
    if (isDue && isInDag) doubt({ cleanup, why: 'dag' });
    if (hook.expression) doubt({ cleanup, why: 'condition' });
    if (status.finishedAt && !spec.shutdown) continue;
    for (const [, output = '', type = '', key] of textOf(workflow, spec, hook, scope).matchAll(GLOBAL_OUTPUT))
      if (!status.outputs?.[type]?.some((given) => given.name === key)) doubt({ cleanup, why: 'output', output });
  }
  return { cleanup: [...due], cleanupDoubts: [...doubts.values()] };
}

/** The steps and DAG tasks that have a handler and have started. */
function startedCalls(workflow: Workflow, spec: WorkflowSpec, nodes: WorkflowNode[]): Owner[] {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const parentOf = ({ boundaryID = '' }: WorkflowNode): WorkflowNode | undefined => byId.get(boundaryID);
  const isInDag = (node: WorkflowNode | undefined): boolean =>
    !!node && (node.type === 'DAG' || isInDag(parentOf(node)));
  return nodes.flatMap((node) => {
    const parent = parentOf(node);
    if (!parent || node.type === 'Skipped' || node.type === 'TaskGroup') return [];
    // An item of a loop is `NAME(0:value)`. An attempt, which has no handler, adds `(0)`.
    const call = node.displayName?.replace(/\(\d+:.*\)$(?<!\)\(\d+\))/s, '');
    const caller = callsIn(templateOf(workflow, spec, parent)).find((one) => one.name === call && hasHandler(one));
    return caller ? { caller, name: node.name, scope: scopeOf(parent), isInDag: isInDag(parent) } : [];
  });
}

/** A call and every template that it reaches. */
function textOf(workflow: Workflow, spec: WorkflowSpec, first: Caller, scope: string | undefined): string {
  const reached = new Set<JsonObject>();
  const follow = ({ template: templateName, templateRef }: Caller, templateScope?: string): void => {
    const node = { templateName, templateRef, templateScope };
    const template = templateOf(workflow, spec, node);
    if (!reached.has(template) && reached.add(template))
      for (const call of callsIn(template)) follow(call, scopeOf(node));
  };
  follow(first, scope);
  return JSON.stringify([first, ...reached]);
}
