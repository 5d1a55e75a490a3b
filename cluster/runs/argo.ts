// Reads the state of a Workflow.
import { nodesOf, podNameOf } from './argo-nodes';
import { groupBy } from './group';
import { refOf } from './kinds';
import { requestedMode } from './modes';
import type { Caller, ExitHooks, Template, Workflow, WorkflowNode, WorkflowSpec } from './objects';
import {
  allTasks,
  phaseAfter,
  timeOf,
  type Attempt,
  type Cause,
  type Phase,
  type RunState,
  type Span,
  type Step,
  type Task,
} from './state';
import { spell } from './words';

const PHASES = new Map<string, Phase>([
  ['Running', 'running'],
  ['Succeeded', 'succeeded'],
  ['Failed', 'failed'],
  ['Error', 'failed'],
  ['Skipped', 'skipped'],
  ['Omitted', 'skipped'],
]);

const CAUSES: [RegExp, Cause][] = [
  [/OOMKilled/, 'memory'],
  [/(shutdown|Stopped) with strategy/, 'stop'],
  [/Step exceeded its deadline|exceeded workflow deadline/, 'budget'],
  [/longer than the specified deadline|exceeded its deadline|^timeout$/, 'timeout'],
];

interface Reading {
  workflow: Workflow;
  spec: WorkflowSpec;
  byId: Map<string, WorkflowNode>;
  /** `children` means "runs next". What a node contains is given by the others' `boundaryID`. */
  byBoundary: Map<string, WorkflowNode[]>;
  deadline: number;
  budget: string;
}

export function readWorkflow(workflow: Workflow): RunState {
  const { status = {} } = workflow;
  const spec: WorkflowSpec = { ...status.storedWorkflowTemplateSpec, ...workflow.spec };
  const found = nodesOf(workflow);
  const nodes = typeof found === 'string' ? [] : found;
  const seconds = spec.activeDeadlineSeconds;
  const reading: Reading = {
    workflow,
    spec,
    byId: new Map(nodes.map((node) => [node.id, node])),
    byBoundary: groupBy(nodes, ({ boundaryID }) => boundaryID ?? ''),
    deadline: (timeOf(status.startedAt) ?? Infinity) + (seconds ?? Infinity) * 1000,
    budget: `activeDeadlineSeconds${seconds === undefined ? '' : ` (${spell(seconds)})`}`,
  };

  const roots = readTasks(reading, '', false);
  // The entry point stands for the whole run, so its own row would add nothing.
  const tasks = roots.flatMap((task) => {
    const inner = task.id === workflow.metadata.name && task.attempts.length === 1 ? task.attempts[0]!.tasks : [];
    return inner.length ? inner : [task];
  });

  const stop = requestedMode(workflow);
  const span = readSpan(reading, status, true);
  if (span.cause) {
    const overran = allTasks(roots).some(({ cause }) => cause === 'budget');
    const unseen = !nodes.length && (span.end ?? 0) >= reading.deadline;
    if (span.cause !== 'stop')
      span.cause = overran || unseen || span.cause === 'budget' ? 'budget' : stop ? 'stop' : 'error';
    span.phase = phaseAfter(span.cause);
  }
  return {
    ...refOf(workflow),
    ...span,
    reason: status.phase,
    budget: span.cause === 'budget' ? reading.budget : undefined,
    stop,
    suspended: spec.suspend === true,
    cleanup: spec.workflowTemplateRef && !status.storedWorkflowTemplateSpec ? undefined : exitHandlers(spec),
    tasks,
    hidden: typeof found === 'string' ? found : undefined,
  };
}

const callersIn = ({ steps = [], dag }: Template = {}): Caller[] => [...steps.flat(), ...(dag?.tasks ?? [])];

function templateOf({ workflow, spec }: Reading, node: WorkflowNode): Template | undefined {
  const { templateRef: ref, templateScope, templateName } = node;
  const key = ref
    ? `${ref.clusterScope ? 'cluster' : 'namespaced'}/${ref.name}/${ref.template}`
    : `${templateScope}/${templateName}`;
  return workflow.status?.storedTemplates?.[key] ?? spec.templates?.find(({ name }) => name === templateName);
}

/** A node does not record its `continueOn`: only the template that called it has that. */
function isTolerated(reading: Reading, node: WorkflowNode, name: string): boolean {
  if (node.phase !== 'Failed' && node.phase !== 'Error') return false;
  const parent = reading.byId.get(node.boundaryID ?? '');
  const caller = callersIn(parent && templateOf(reading, parent)).find((one) => one.name === name);
  return caller?.continueOn?.[node.phase === 'Error' ? 'error' : 'failed'] === true;
}

function exitHandlers(spec: WorkflowSpec): string[] {
  const callers = (spec.templates ?? []).flatMap((template) => callersIn(template));
  const handlerOf = ({ onExit, hooks }: ExitHooks): string[] =>
    [onExit || (hooks?.exit?.template ?? hooks?.exit?.templateRef?.template) || []].flat();
  return [...new Set([spec, ...callers].flatMap(handlerOf))];
}

function readTasks(reading: Reading, boundary: string, cleanup: boolean): Task[] {
  const nodes = (reading.byBoundary.get(boundary) ?? []).filter(({ type }) => !/Group$|^Container$/.test(type));
  const attempts = new Set(nodes.flatMap((node) => (node.type === 'Retry' ? attemptsOf(reading, node) : [])));
  return nodes
    .filter((node) => !attempts.has(node))
    .sort((a, b) => (a.startedAt ?? '~').localeCompare(b.startedAt ?? '~') || a.name.localeCompare(b.name))
    .map((node) => readTask(reading, node, cleanup || /\.(onExit|hooks\.exit)$/.test(node.name)));
}

/** Hooks are among a Retry node's children too, but only attempts are named `NAME(n)`. */
const attemptsOf = ({ byId }: Reading, retry: WorkflowNode): WorkflowNode[] =>
  (retry.children ?? [])
    .flatMap((id) => byId.get(id) ?? [])
    .filter(({ name }) => name.startsWith(retry.name) && /^\(\d+\)$/.test(name.slice(retry.name.length)));

function readTask(reading: Reading, node: WorkflowNode, cleanup: boolean): Task {
  const tried = node.type === 'Retry' ? attemptsOf(reading, node) : node.type === 'Skipped' ? [] : [node];
  const attempts = tried.map((attempt, index) => readAttempt(reading, attempt, index + 1, cleanup));
  const work = node.templateRef?.template ?? node.templateName ?? '';
  const label = (!node.boundaryID && work) || (node.displayName ?? node.name);
  const span = readSpan(reading, node, cleanup);
  // A Retry node says why it gave up, and its last attempt why it failed.
  if (span.cause === 'error') span.cause = attempts.at(-1)?.cause ?? 'error';
  if (span.cause) span.phase = phaseAfter(span.cause);
  const budget = span.cause === 'budget' ? reading.budget : undefined;
  const name = label.replace(/\(\d+:.*\)$/s, '');
  const tolerated = isTolerated(reading, node, name);
  return { ...span, id: node.id, name, label, work, cleanup, tolerated, attempts, budget };
}

function readAttempt(reading: Reading, node: WorkflowNode, number: number, cleanup: boolean): Attempt {
  const span = readSpan(reading, node, cleanup);
  if (node.type !== 'Pod') return { ...span, number, steps: [], tasks: readTasks(reading, node.id, cleanup) };

  const containers = (reading.byBoundary.get(node.id) ?? []).filter(({ type }) => type === 'Container');
  const steps = containers.map((container): Step => {
    const name = container.name.slice(node.name.length + 1);
    return { ...readSpan(reading, container, cleanup), name, container: name };
  });
  if (!steps.length) steps.push({ ...span, name: 'main', container: 'main' });
  return { ...span, number, pod: podNameOf(reading.workflow, node), steps, tasks: [] };
}

function readSpan(
  { deadline }: Reading,
  node: Pick<WorkflowNode, 'phase' | 'message' | 'startedAt' | 'finishedAt'> & { type?: string },
  outlivesDeadline: boolean,
): Span {
  const { message } = node;
  const [start, end] = [timeOf(node.startedAt), timeOf(node.finishedAt)];
  const phase = PHASES.get(node.phase ?? '') ?? 'pending';
  if (phase !== 'failed') return { phase, start, end, message };

  const said = CAUSES.find(([pattern]) => pattern.test(message ?? ''))?.[1] ?? 'error';
  // The workflow's deadline also arrives as the pod's own, or as a plain SIGTERM from the executor.
  const atDeadline = node.type === 'Pod' && !outlivesDeadline && (end ?? 0) >= deadline - 1000;
  const killed = said === 'timeout' || /exit code 1(37|43)/.test(message ?? '');
  const cause = atDeadline && killed && said !== 'memory' ? 'budget' : said;
  return { phase: phaseAfter(cause), start, end, cause, message };
}
