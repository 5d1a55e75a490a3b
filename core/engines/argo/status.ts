/** Reads the status of a Workflow. */
import { groupBy, timeOf } from '../../base';
import { historyKey } from '../../model';
import { allTasks, failedBy, finalTasks, waitIn } from '../../run';
import type { Attempt, Cause, Period, Phase, RunStatus, SharedBudget, Step, StopMode, Task, Wait } from '../../run';
import { stopOfKind } from '../engine';
import { originsOf, type Origin } from './embed';
import { readHandlers } from './handlers';
import { nodesOf, podNameOf } from './nodes';
import { callsIn, labelOf, scopeOf, templateKind, templateNameOf, templateOf, WORKFLOW } from './objects';
import type { Workflow, WorkflowNode, WorkflowSpec } from './objects';

const PHASES = new Map<string | undefined, Phase>([
  ['Running', 'running'],
  ['Succeeded', 'succeeded'],
  ['Failed', 'failed'],
  ['Error', 'failed'],
  ['Skipped', 'skipped'],
  ['Omitted', 'skipped'],
]);

/** Anchored, because a container's own last words follow its exit code in the same message. */
const CAUSES: [RegExp, Cause][] = [
  [/^(workflow shutdown|Stopped) with strategy/, 'stopped'],
  [/^(Step exceeded its|retry exceeded workflow) deadline/, 'run-timeout'],
  [/^timeout$|^\S+ exceeded its deadline$/, 'never-started'],
  [/^Pod was active on the node longer|^\w+ "\S+": context deadline exceeded$/, 'task-timeout'],
  [
    /^pod deleted|^The node (was low on|had condition)|^(Usage of EmptyDir|Pod ephemeral local storage|Container \S+ exceeded its local)|^Pod was terminated in response to imminent node shutdown/,
    'evicted',
  ],
  [/^(task '\S+' errored: )?failed to look-up entrypoint/, 'image-pull-failed'],
  [/(^|: )OOMKilled( \(exit code|$)/, 'oom-killed'],
  [
    /^(invalid spec|failed to resolve|task '\S+' errored: (?!.*deadline$))|^\S+ "\S+" (is invalid|is forbidden|not found)/,
    'invalid',
  ],
];
const WAITS: [RegExp, Wait['on']][] = [
  [/^$|^(?:PodInitializing|ContainerCreating)/, 'start'],
  [/^Waiting for (\S+) lock|^Waiting to acquire/, 'lock'],
  [/postponed because (too many.*)/, 'turn'],
  [/(exceeded quota.*)/, 'quota'],
  [/^(?:Unschedulable|SchedulingGated): (.*)/, 'node'],
  [/^(?:ErrImage\w+|ImagePullBackOff|InvalidImageName): (.*)/, 'image'],
  [/^(failed to look-up entrypoint.*? image "[^"]*")/, 'image'],
];
const SIGNALLED = /^[^(]*\(exit code 1(37|43)\)/;

interface Reading {
  workflow: Workflow;
  spec: WorkflowSpec;
  byId: Map<string, WorkflowNode>;
  origins: Map<unknown, Origin>;
  /** `children` means "runs next". What a node contains is given by the others' `boundaryID`. */
  byBoundary: Map<string, WorkflowNode[]>;
  budget: SharedBudget;
  /** A pod's share of it is rounded down, so the pod can end this early. */
  deadline: number;
  stop?: StopMode;
}

export function readWorkflow(workflow: Workflow): RunStatus {
  const { status = {}, metadata } = workflow;
  const spec: WorkflowSpec = { ...status.storedWorkflowTemplateSpec, ...workflow.spec };
  const found = nodesOf(workflow);
  const nodes = typeof found === 'string' ? [] : found;
  const start = timeOf(status.startedAt);
  const reading: Reading = {
    workflow,
    origins: originsOf(workflow),
    spec,
    byId: new Map(nodes.map((node) => [node.id, node])),
    byBoundary: groupBy(nodes, ({ boundaryID }) => boundaryID ?? ''),
    budget: { path: ['workflow'], over: ['main'], endsRetries: true, phase: 'unknown', start },
    deadline: (start ?? Infinity) + ((spec.activeDeadlineSeconds ?? Infinity) - 2) * 1000,
    stop: stopOfKind(WORKFLOW, workflow),
  };
  const { budget, stop } = reading;

  const roots = readTasks(reading, '');
  const entry = roots.find(({ id }) => id === metadata.name);
  // The entry point stands for the whole run, so its own row adds nothing unless it has a failure of its own.
  const inner = entry?.attempts.length === 1 && !finalTasks([entry]).includes(entry) ? entry.attempts[0]!.tasks : [];
  const tasks = roots.flatMap((task) => (task === entry && inner.length ? inner : [task]));

  const period = readPeriod(status);
  const overran = nodes.length
    ? allTasks(roots).some(({ cause, cleanup }) => cause === 'run-timeout' && !cleanup)
    : (period.end ?? 0) >= reading.deadline;
  // 3.7 reports success for a workflow that was terminated while it was queued.
  if (period.cause === 'stopped' || (period.end && entry?.cause === 'stopped'))
    Object.assign(period, failedBy('stopped'));
  else if (period.cause && (nodes.length || period.cause !== 'invalid'))
    Object.assign(period, failedBy(overran ? 'run-timeout' : stop ? 'stopped' : 'step-failed'));
  // The entry point ends before the workflow's exit handler starts, but waits for that of its last step.
  const { end: last, phase } = entry ?? period;
  const own = entry ? finalTasks([entry]) : [];
  const ends = own.some(({ cleanup }) => cleanup) ? own.flatMap(({ cleanup, end }) => (!cleanup && end) || []) : [];
  const end = last && ends.length ? ends.reduce((a, b) => Math.max(a, b)) : last;
  const cutBy = period.cause === 'run-timeout' ? budget : undefined;
  Object.assign(budget, { end, phase: cutBy ? 'cut' : phase === 'succeeded' ? phase : 'unknown' });

  return {
    ...{ ...period, reason: status.phase, budgets: [budget], cutBy, stop, tasks },
    ...readHandlers(workflow, spec, nodes),
    held: status.phase === 'Pending' ? 'queued' : spec.suspend ? 'suspended' : undefined,
    hidden: typeof found === 'string' ? found : undefined,
  };
}

type IsTolerated = (node: WorkflowNode, call: string) => boolean;

/** A node does not record what its failure means: only the template that called it has that. */
function toleranceIn({ workflow, spec, byId, byBoundary }: Reading, boundary: string): IsTolerated {
  const parent = byId.get(boundary);
  if (!parent) return ({ name }) => /\.hooks\.(?!exit$)[^.]+$/.test(name);
  const callers = callsIn(templateOf(workflow, spec, parent));
  const continueOn = new Map(callers.map((caller) => [caller.name, caller.continueOn]));
  const edges = callers.flatMap(({ name = '', depends, dependencies = [] }) =>
    (depends?.match(/(?<![.\w-])[\w-]+/g) ?? dependencies).map((earlier) => ({ earlier, name })),
  );
  const later = groupBy(edges, ({ earlier }) => earlier);
  const ran = new Set(
    byBoundary.get(boundary)?.map((node) => PHASES.get(node.phase) !== 'skipped' && node.displayName),
  );

  return ({ phase, message }, call) => {
    // Argo's own error in making the pod ends the steps, whatever they were told to pass over.
    if (phase === 'Error' && /^\S+ exceeded its deadline$/.test(message ?? '') && parent.phase !== 'Succeeded')
      return false;
    if (/\.(onExit|hooks\.[^.]+)$/.test(call)) return true;
    if (phase !== 'Failed' && phase !== 'Error') return false;
    if (parent.phase === 'Succeeded' || continueOn.get(call)?.[phase === 'Error' ? 'error' : 'failed']) return true;
    // A DAG is judged by its last tasks, and one that is left out hands on the failure before it.
    const failing = new Set([call]);
    for (const task of failing) for (const { name } of later.get(task) ?? []) if (!ran.has(name)) failing.add(name);
    return [...failing].every((task) => later.has(task));
  };
}

function readTasks(reading: Reading, boundary: string, parent?: Task): Task[] {
  const nodes = (reading.byBoundary.get(boundary) ?? []).filter(({ type }) => !/Group$|^Container$/.test(type));
  const attempts = new Set(nodes.flatMap((node) => (node.type === 'Retry' ? attemptsOf(reading, node) : [])));
  const isTolerated = toleranceIn(reading, boundary);
  return nodes
    .filter((node) => !attempts.has(node))
    .sort((a, b) => (a.startedAt ?? '~').localeCompare(b.startedAt ?? '~') || a.name.localeCompare(b.name))
    .map((node) => readTask(reading, node, parent, isTolerated));
}

/** Hooks are among a Retry node's children too, but only attempts are named `NAME(n)`. */
const attemptsOf = ({ byId }: Reading, retry: WorkflowNode): WorkflowNode[] =>
  (retry.children ?? [])
    .flatMap((id) => byId.get(id) ?? [])
    .filter(({ name }) => name.startsWith(retry.name) && /^\(\d+\)$/.test(name.slice(retry.name.length)));

/** An annotation can replace `displayName`, with parameters in it. The node's own name still ends in the call's. */
function callOf({ byId }: Reading, { name, boundaryID = '' }: WorkflowNode): string | undefined {
  const caller = byId.get(boundaryID)?.name;
  return caller && name.startsWith(caller) ? /^(?:\[\d+\])?\.(.+)/s.exec(name.slice(caller.length))?.[1] : undefined;
}

function readTask(reading: Reading, node: WorkflowNode, parent: Task | undefined, isTolerated: IsTolerated): Task {
  // A template that Run copied in still counts as its definition's.
  const origin = scopeOf(node).startsWith('local/') ? reading.origins.get(node.templateName) : undefined;
  const template = origin?.template ?? templateNameOf(node);
  const label = (!parent && template) || (node.displayName ?? node.name);
  const call = ((parent && callOf(reading, node)) ?? label).replace(/\((\d+):.*\)/s, '($1)');
  const cleanup = parent?.cleanup || /\.(onExit|hooks\.exit)$/.test(node.name);
  const [, scope, name] = /^(namespaced|cluster)\/(.*)/.exec(origin?.scope ?? scopeOf(node)) ?? [];
  const [lender] = historyKey(templateKind(scope === 'cluster'), name);
  const { clusterScope, name: base } = reading.spec.workflowTemplateRef ?? {};
  const isOwn = origin
    ? name === labelOf(reading.workflow, `${scope === 'cluster' ? 'cluster-' : ''}workflow-template`)
    : lender === historyKey(templateKind(clusterScope), base)[0];
  // An inline template belongs to whatever holds it.
  const owner = !template && !lender ? parent?.work.owner : isOwn ? undefined : lender;
  const task: Task = {
    work: { path: [...(parent?.work.path ?? [cleanup ? 'exit handler' : 'workflow']), call], template, owner },
    historyKey: owner,
    tolerated: isTolerated(node, call.replace(/\(\d+\)/, '')),
    stopping: reading.stop !== undefined,
    skippedBy: node.phase === 'Skipped' ? 'condition' : undefined,
    ...{ id: node.id, label, parent, cleanup, attempts: [], ...readPeriod(node) },
  };
  const tried = node.type === 'Retry' ? attemptsOf(reading, node) : node.type === 'Skipped' ? [] : [node];
  task.attempts = tried.map((attempt, index) => readAttempt(reading, attempt, index + 1, tried.length, task));

  // A Retry node says why it gave up, and its last attempt why it failed.
  const last = task.attempts.at(-1);
  if (last?.cause && (node.type !== 'Retry' || task.cause === 'step-failed')) {
    Object.assign(task, failedBy(last.cause));
    if (node.type === 'Retry' && node.message !== last.message && !node.message?.startsWith('No more retries'))
      task.gaveUp = node.message;
  }
  // The controller could not make a node of any other type for it.
  if (node.type === 'Skipped' && task.cause === 'step-failed') task.cause = 'invalid';
  if (task.cause === 'run-timeout') task.cutBy = reading.budget;
  return task;
}

function readAttempt(reading: Reading, node: WorkflowNode, number: number, of: number, task: Task): Attempt {
  const period = readPeriod(node);
  // A pod that failed before any container had started has no end of its own.
  if (period.cause) period.end ??= timeOf(reading.workflow.status?.finishedAt);
  const hidden = period.cause && number === of ? causeBehind(reading, node, period, task) : undefined;
  if (hidden) Object.assign(period, failedBy(hidden));
  const didWork = /^(Pod|HTTP|Plugin)$/.test(node.type) && !node.memoizationStatus?.hit;
  const hadNoNode = node.type === 'Pod' && period.phase === 'cut' && !node.hostNodeName;
  const cutWhile = period.cause === 'never-started' || hadNoNode ? 'pending' : undefined;
  const attempt = { id: node.id, number, didWork, cutWhile, steps: [], tasks: [], ...period } satisfies Attempt;
  if (node.type === 'Suspend') return { ...attempt, isSuspension: true };
  if (node.type !== 'Pod') {
    const tasks = readTasks(reading, node.id, task);
    const onlyWaited = /^(Steps|DAG)$/.test(node.type) && period.phase === 'cut' && !tasks.length;
    // With no failure inside, a message of its own is the controller's refusal, such as of a `withParam`.
    const isRefused =
      /^(Steps|DAG)$/.test(node.type) &&
      period.cause === 'step-failed' &&
      /^(?!child ')./.test(period.message ?? '') &&
      !allTasks(tasks).some(({ cause, tolerated }) => cause && !tolerated);
    return { ...attempt, tasks, cutWhile: onlyWaited ? 'pending' : cutWhile, ...(isRefused && failedBy('invalid')) };
  }

  const containers = (reading.byBoundary.get(node.id) ?? []).filter(({ type }) => type === 'Container');
  const steps = readMembers(node, containers);
  // The pod's message is that of its first container by name, which may only have waited for the one that failed.
  const failed = steps.find(({ cause }) => cause === 'oom-killed') ?? steps.find(({ cause }) => cause);
  if (attempt.cause === 'step-failed' && failed)
    Object.assign(attempt, failedBy(failed.cause!), { message: failed.message });
  if (!steps.length) steps.push({ name: 'main', container: 'main', ...period });
  const failedHelper = helperIn(attempt, steps);
  return Object.assign(attempt, { pod: podNameOf(reading.workflow, node), steps, failedHelper });
}

/** The containers of a set. One that depends on a failed one exits with an error of its own, but never ran. */
function readMembers(pod: WorkflowNode, containers: WorkflowNode[]): Step[] {
  const blocked = new Set(
    containers.flatMap(({ phase, children = [] }) => (PHASES.get(phase) === 'failed' ? children : [])),
  );
  const steps = containers.map((node): Step => {
    const name = node.name.slice(pod.name.length + 1);
    return { ...(blocked.has(node.id) ? { phase: 'skipped' } : readPeriod(node)), name, container: name };
  });
  const isKilled = ({ cause, message = '' }: Step): number =>
    Number(cause === 'step-failed' && SIGNALLED.test(message));
  return steps.sort((a, b) => isKilled(a) - isKilled(b));
}

/** The container that a pod's message starts with, if it is not the author's main one. */
function helperIn({ cause, message = '' }: Period, steps: Step[]): Attempt['failedHelper'] {
  const container = /^([a-z\d-]+): \w+ \(exit code/.exec(message)?.[1];
  if (!container || steps.some((step) => step.container === container)) return undefined;
  if (cause !== 'step-failed' && cause !== 'oom-killed') return undefined;
  const isArgos = /^(init|wait|supervisor)$/.test(container);
  return { title: isArgos ? `Argo's ${container} container` : `container ${container}`, container, cause };
}

/** A stop, the workflow's deadline and `maxDuration` all reach the last pod as a plain SIGTERM, or as its own deadline. */
function causeBehind(
  { deadline, stop }: Reading,
  node: WorkflowNode,
  { cause, end = 0, message = '' }: Period,
  task: Task,
): Cause | undefined {
  const isSignalled = cause === 'step-failed' && SIGNALLED.test(message);
  if (node.type !== 'Pod' || !(isSignalled || cause === 'task-timeout')) return undefined;
  if (end >= deadline && !task.cleanup) return 'run-timeout';
  if (!isSignalled) return undefined;
  if (stop === 'now' || (stop && !task.cleanup)) return 'stopped';
  return !node.name.endsWith('(0)') && task.message?.startsWith('Max duration limit exceeded')
    ? 'task-timeout'
    : undefined;
}

function readPeriod(node: Pick<WorkflowNode, 'phase' | 'message' | 'startedAt' | 'finishedAt'>): Period {
  const { message } = node;
  const phase = PHASES.get(node.phase) ?? 'pending';
  const times = { start: timeOf(node.startedAt), end: timeOf(node.finishedAt), message };
  if (phase === 'pending')
    return { phase, wait: node.phase ? waitIn(message ?? '', WAITS) : { on: 'controller' }, ...times };
  const cause = CAUSES.find(([pattern]) => pattern.test(message ?? ''))?.[1] ?? 'step-failed';
  return phase === 'failed' ? { ...times, ...failedBy(cause) } : { phase, ...times };
}
