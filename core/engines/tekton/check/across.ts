/** Follows each call of a resource to its definition. A definition's own calls are judged when it is the subject. */
import { code, finding, lookUp, namesOf, unknownWord, type Names, type Planner, type Reference } from '../../../model';
import { checkUnresolved } from '../../check-reference';
import type { ContainerSpecs, PipelineSpec, Sizing, Source, TaskSpec, TektonResource } from '../model';
import { bind, follow, type Scope } from '../work';
import type { Call, Contract, Definition, ResultUse } from './contract';
import { isAsCode } from './fields';
import { checkParams, checkWorkspaces, type Callee } from './inputs';

type Opened<Spec> = Callee & { spec?: Spec; scope: Scope };

const contractOf = ({ contract }: TektonResource): Contract | undefined => contract as Contract | undefined;

/** Pipelines-as-Code fetches what an annotation lists, whatever the file there calls it. */
const mayBeFetched = ({ sources }: TektonResource, reference: Reference): boolean =>
  reference.via === 'name' &&
  [...(sources?.task ?? []), ...(sources?.pipeline ?? [])].some(
    (one) => one.includes(reference.name) || /^https?:/.test(one),
  );

function open<Spec>(
  scope: Scope,
  call: Call,
  source: Source<Spec> | undefined,
  kind: Callee['kind'],
): Opened<Spec> | undefined {
  if (source?.spec) {
    const title = `its ${code(`${kind.toLowerCase()}Spec`)}`;
    return call.inline && { definition: call.inline, kind, title, mayBeInline: true, spec: source.spec, scope };
  }
  if (!source?.reference || call.isUncertain) return undefined;
  const { target } = follow(scope, source.reference);
  if (!target && scope.from === scope.subject && !mayBeFetched(scope.subject, source.reference))
    checkUnresolved(scope.planner, source.reference, scope.subject);
  const definition = target && contractOf(target)?.definition;
  if (!definition) return undefined;
  const title = `the ${target.kind} ${code(target.title)}`;
  const spec = (target.kind === 'Pipeline' ? target.pipeline : 'task' in target ? target.task : undefined) as Spec;
  const { sources, span } = scope.subject;
  const mayBeInline = (!!sources || isAsCode(span)) && source.reference.via === 'name' && !!source.reference.mapping;
  return { definition, kind, title, mayBeInline, spec, scope: { ...scope, from: target } };
}

function checkResultUse(planner: Planner, { result, key, isNeeded }: ResultUse, call: Call, callee: Callee): void {
  const effect = isNeeded ? 'so the run fails' : 'so Tekton has no value to put in its place';
  const message = (): string => `${code(call.name)} declares no result ${code(result.name)}, ${effect}.`;
  const details = { severity: isNeeded ? 'error' : 'warning' } as const;
  const { results } = callee.definition;
  // Half of a name that is being typed, or of one that has a dot.
  const isWhole = result.name && !results.declared.has(`${result.name}.${key?.name}`);
  const found = lookUp(planner, results, result, isWhole || isNeeded ? message : undefined, details);
  if (found?.keys && key) lookUp(planner, found.keys, key);
  if (found?.type && found.type !== 'string' && call.isMatrix && isNeeded) {
    const message = `${code(call.name)} has a matrix, which can only gather results that are strings, ${effect}.`;
    planner.report(finding('invalid-value', result.span, message));
  }
}

function checkResults(planner: Planner, { resultUses, calls }: Definition, callees: (Callee | undefined)[]): void {
  for (const use of resultUses) {
    const callee = callees[use.producer];
    if (callee) checkResultUse(planner, use, calls[use.producer]!, callee);
  }
}

function checkSteps(scope: Scope, spec: TaskSpec, definition: Definition): void {
  const callees = definition.calls.map((call, index): Callee | undefined => {
    const reference = spec.steps[index]?.action;
    if (!reference) return call.inline && { definition: call.inline, kind: 'StepAction', title: '', mayBeInline: true };
    const callee = open(scope, call, { reference }, 'StepAction');
    if (callee) checkParams(scope.planner, call, callee);
    return callee;
  });
  checkResults(scope.planner, definition, callees);
}

/** A binding to a workspace that is nowhere only does no harm if the Task can do without it. */
function checkAbsent(planner: Planner, call: Call, among: Names, callee: Callee | undefined): void {
  for (const { name, absent } of call.workspaces.items) {
    if (!absent) continue;
    const own = callee?.definition.workspaces;
    const isNeeded = own && (own.declared.has(name) ? own.declared.get(name)?.isOptional === false : !own.open);
    const effect = isNeeded ? 'the run fails when this task is due' : 'the task does not get it';
    const message = `Neither the pipeline nor its run has a workspace ${code(absent.name)}, so ${effect}.`;
    const details = { severity: isNeeded ? 'error' : 'warning' } as const;
    // Leaving an optional one unbound is a way to switch it off.
    if (isNeeded || !own)
      planner.report(unknownWord('unknown-reference', absent, [...among.declared.keys()], message, details));
  }
}

function checkTasks(scope: Scope, spec: PipelineSpec, definition: Definition, run?: Call): void {
  const { planner } = scope;
  const tasks = [...spec.tasks, ...spec.finally];
  const supplied = namesOf('workspace', run?.workspaces.items ?? [], !run || run.workspaces.open);
  const callees = definition.calls.map((call, index) => {
    const { task, pipeline } = tasks[index] ?? {};
    if (pipeline?.spec && call.inline) checkTasks(scope, pipeline.spec, call.inline);
    const callee = open(scope, call, task, 'Task');
    checkAbsent(planner, call, supplied, callee);
    if (!callee) return undefined;
    checkParams(planner, call, callee);
    checkWorkspaces(planner, call, callee, (name) => supplied.open || supplied.declared.has(name));
    if (task?.spec) checkSteps(scope, task.spec, callee.definition);
    return callee;
  });
  checkResults(planner, definition, callees);
}

function checkSizing(planner: Planner, { steps, sidecars }: Sizing, { definition, title }: Callee): void {
  const check = ({ entries, open }: ContainerSpecs, among: Names | undefined): void => {
    for (const { name, nameSpan: span } of entries) {
      const message = (): string => `${code(name)} is not a ${among!.what} of ${title}, so the run fails.`;
      if (among && name) lookUp(planner, among, { name, span }, open ? undefined : message);
    }
  };
  check(steps, definition.members);
  check(sidecars, definition.sidecars);
}

export function checkAcross(planner: Planner, subject: TektonResource): void {
  const { call, definition } = contractOf(subject) ?? {};
  const scope: Scope = { planner, from: subject, subject, params: new Map(), enclosing: [] };
  if (definition && subject.kind === 'Pipeline') checkTasks(scope, subject.pipeline, definition);
  if (definition && (subject.kind === 'Task' || subject.kind === 'ClusterTask'))
    checkSteps(scope, subject.task, definition);

  if (call && subject.kind === 'TaskRun') {
    const callee = open(scope, call, subject.task, 'Task');
    if (!callee) return;
    checkParams(planner, call, callee);
    checkWorkspaces(planner, call, callee, () => false);
    checkSizing(planner, subject.sizing, callee);
    if (subject.task?.spec) checkSteps(scope, subject.task.spec, callee.definition);
  }
  if (call && subject.kind === 'PipelineRun') {
    const callee = open(scope, call, subject.pipeline, 'Pipeline');
    if (!callee?.spec) return;
    const { spec, definition } = callee;
    const inner = { ...callee.scope, params: bind(scope, subject.params, spec.defaults, false) };
    checkParams(planner, call, callee);
    checkWorkspaces(planner, call, callee, () => false);
    if (subject.pipeline?.spec) checkTasks(inner, spec, definition, call);
    const tasks = subject.overrides.length ? [...spec.tasks, ...spec.finally] : [];
    for (const { name, span, sizing } of subject.overrides) {
      const { index = -1 } = lookUp(planner, definition.members, { name, span }) ?? {};
      const task = tasks[index] && open(inner, definition.calls[index]!, tasks[index].task, 'Task');
      if (task) checkSizing(planner, sizing, task);
    }
  }
}
