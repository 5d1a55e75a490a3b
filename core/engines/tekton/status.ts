/** Reads the status of a PipelineRun or a TaskRun. */
import { brief, conditionOf, groupBy, secondsOf, timeOf, type Condition } from '../../base';
import { historyKey } from '../../model';
import { failedBy, isActive, waitIn } from '../../run';
import type { Attempt, Cause, Helper, Period, RunStatus, SharedBudget, Step, Task, Wait } from '../../run';
import { stopOfKind } from '../engine';
import { doubtsOf } from './doubts';
import { labelOf, PIPELINE_RUN, TASK_RUN, type Status, type StepStatus, type TektonRun } from './objects';

export const verdictOf = (status: Status | undefined): Condition => conditionOf(status, 'Succeeded') ?? {};

const taskNameOf = (run: TektonRun): string => labelOf(run, 'pipelineTask') ?? run.metadata.name;

export function readTaskRun(run: TektonRun): RunStatus {
  const task = readTask(run, labelOf(run, 'memberOf') === 'finally');
  const { phase, start, end, cause, message, wait } = task;
  const stop = cause === 'run-timeout' ? undefined : stopOfKind(TASK_RUN, run);
  const { reason } = verdictOf(run.status);
  return {
    phase,
    start,
    end,
    cause,
    message,
    wait,
    reason,
    stop,
    budgets: [],
    cleanup: [],
    tasks: [{ ...task, cleanup: false }],
  };
}

/** Any other reason is the PipelineRun's own fault, such as a missing Task. */
const RUN_CAUSES = new Map<string | undefined, Cause>([
  ['PipelineRunTimeout', 'run-timeout'],
  ['Cancelled', 'stopped'],
  ['PipelineRunCancelled', 'stopped'],
  ['Failed', 'step-failed'],
]);

export function readPipelineRun(run: TektonRun, children: TektonRun[]): RunStatus {
  const { reason, message = '' } = verdictOf(run.status);
  const period = readPeriod(run.status, RUN_CAUSES.get(reason) ?? 'invalid');
  const spec = run.status?.pipelineSpec ?? run.spec?.pipelineSpec;
  const cleanup = spec && (spec.finally ?? []).map(({ name }) => name);
  const cleanupStart = timeOf(run.status?.finallyStartTime);
  const stop = stopOfKind(PIPELINE_RUN, run);

  const declared = new Map([...(spec?.tasks ?? []), ...(spec?.finally ?? [])].map((task) => [task.name, task]));
  const byName = groupBy(children, taskNameOf);
  const tasks = [...new Set([...declared.keys(), ...byName.keys()])].flatMap((name) => {
    const members = (byName.get(name) ?? []).sort((a, b) =>
      a.metadata.name.localeCompare(b.metadata.name, 'en', { numeric: true }),
    );
    const isCleanup = cleanup?.includes(name) ?? members.some((member) => labelOf(member, 'memberOf') === 'finally');
    if (!members.length) return absentTask(run, name, isCleanup, period);
    return members.map((member): Task => {
      const task = readTask(member, isCleanup);
      if (members.length > 1) task.label = memberLabel(run, member, members);
      task.tolerated = declared.get(name)?.onError === 'continue';
      task.stopping ||= stop === 'now' || (stop === 'cleanup' && !isCleanup);
      return task;
    });
  });

  // Only the message tells the two budgets apart. The run's name, which it quotes, has no spaces.
  const timedOut = period.cause === 'run-timeout';
  const byWhole = timedOut && !message.includes(' tasks failed to finish');
  const cut = tasks.filter(({ cause }) => cause === 'run-timeout');
  const budget = (
    path: string[],
    over: SharedBudget['over'],
    isCut: boolean,
    times: Partial<Period>,
  ): SharedBudget => ({
    ...{ path, over, start: period.start, end: period.end, ...times },
    phase: isCut ? 'cut' : period.phase === 'succeeded' ? period.phase : 'unknown',
  });
  const whole = budget([], ['main', 'cleanup'], timedOut, {});
  const main = budget(['tasks'], ['main'], timedOut && !(byWhole && cleanupStart), { end: cleanupStart ?? period.end });
  const last = budget(['finally'], ['cleanup'], byWhole || cut.some((task) => task.cleanup), { start: cleanupStart });
  // A TaskRun says only that its PipelineRun timed out. Cleanup starts only if the run itself still had time.
  for (const task of cut) task.cutBy = byWhole && (task.cleanup || !cleanupStart) ? whole : task.cleanup ? last : main;

  const held = run.spec?.status === 'PipelineRunPending' ? 'pending' : undefined;
  const cutBy = byWhole ? whole : timedOut ? main : undefined;
  const budgets = [whole, main, last];
  const status: RunStatus = { reason, budgets, cutBy, stop, held, cleanupStart, tasks, ...period };
  const references = run.status?.childReferences ?? [];
  const unstarted = tasks.filter((task) => task.cleanup && task.phase === 'pending' && !task.attempts.length);
  const runsOf = (name: string): TektonRun[] | undefined =>
    byName.get(name) ?? (references.some(({ pipelineTaskName }) => pipelineTaskName === name) ? undefined : []);
  status.cleanup = spec && unstarted.map(({ id }) => id);
  status.cleanupDoubts = unstarted.flatMap(({ id }) => doubtsOf(declared.get(id)!, runsOf));
  status.childRuns = references.flatMap(({ kind, name, pipelineTaskName }) =>
    kind === run.kind
      ? { kind, namespace: run.metadata.namespace!, name, cleanup: cleanup?.includes(pipelineTaskName) ?? false }
      : [],
  );
  status.isStuck = reason?.startsWith('PipelineRunCouldnt');
  return status;
}

/** A matrix member's `displayName`, or else the values in which it differs from the others. */
function memberLabel(run: TektonRun, member: TektonRun, members: TektonRun[]): string {
  const titleOf = ({ metadata }: TektonRun): string | undefined =>
    run.status?.childReferences?.find(({ name }) => name === metadata.name)?.displayName;
  const title = titleOf(member);
  if (title && members.every((other) => other === member || titleOf(other) !== title)) return brief(title, 80);
  const valueOf = ({ spec }: TektonRun, wanted: string): unknown =>
    spec?.params?.find(({ name }) => name === wanted)?.value;
  const values = (member.spec?.params ?? []).flatMap(({ name, value }) =>
    typeof value === 'string' && members.some((other) => valueOf(other, name) !== value) ? `${name}: ${value}` : [],
  );
  return `${taskNameOf(member)} (${brief(values.join(', '), 80) || member.metadata.name})`;
}

const workOf = (name: string, cleanup: boolean): Task['work'] => ({
  path: [cleanup ? 'finally' : 'tasks', name],
  template: name,
});

const SKIPS = new Map<string | undefined, Task['skippedBy']>([
  ['When Expressions evaluated to false', 'condition'],
  ['Results were missing', 'result'],
]);

function absentTask(run: TektonRun, name: string, cleanup: boolean, period: Period): Task {
  const task = { id: name, label: name, work: workOf(name, cleanup), cleanup, attempts: [] };
  const child = run.status?.childReferences?.find(({ pipelineTaskName }) => pipelineTaskName === name);
  if (child) {
    const isRead = child.kind === TASK_RUN.kind || child.kind === PIPELINE_RUN.kind;
    const message = isRead ? `its ${child.kind} is not to be found` : `a ${child.kind}, which is not read`;
    return { ...task, phase: 'unknown', message };
  }
  const skip = run.status?.skippedTasks?.find((skipped) => skipped.name === name);
  const phase = !skip && isActive(period) ? 'pending' : 'skipped';
  return { ...task, phase, message: skip?.reason, skippedBy: SKIPS.get(skip?.reason) };
}

/** `run` may also be a child PipelineRun, which is one attempt under a timeout of its own. */
function readTask(run: TektonRun, cleanup: boolean): Task {
  const statuses = [...(run.status?.retriesStatus ?? []), run.status ?? {}];
  const attempts = statuses.map((status, index) => readAttempt(run, status, index + 1));
  const { phase, end, cause, message, wait } = Object.assign(attempts.at(-1)!, { id: run.metadata.name });
  const timeout = secondsOf(run.spec?.timeout ?? run.spec?.timeouts?.pipeline);
  return {
    id: run.metadata.name,
    label: taskNameOf(run),
    work: workOf(taskNameOf(run), cleanup),
    historyKey: historyKey('Task', labelOf(run, 'task'))[0],
    stopping: stopOfKind(TASK_RUN, run) !== undefined,
    retries: run.spec?.retries ?? 0,
    ...{ phase, start: attempts[0]?.start, end, cause, message, wait, attempts, cleanup, timeout },
  };
}

/** By the reason of an attempt or of a step. */
const CAUSES = new Map<string | undefined, Cause>([
  ['TaskRunTimeout', 'task-timeout'],
  ['PipelineRunTimeout', 'task-timeout'],
  ['Cancelled', 'stopped'],
  ['TimeoutExceeded', 'step-timeout'],
  ['StepOOM', 'oom-killed'],
  ['OOMKilled', 'oom-killed'],
  ['SidecarOOM', 'oom-killed'],
  ['InitContainerOOM', 'oom-killed'],
  ['TaskRunImagePullFailed', 'image-pull-failed'],
  ['PodEvicted', 'evicted'],
]);

/** Its Task is missing or refused, or its pod is. */
const REFUSED = /(Validation|Resolution|Verification|PodCreation|PodAdmission)Failed$|^InvalidParam|ConfigError$/;

function readAttempt(run: TektonRun, status: Status, number: number): Attempt {
  const { reason, message = '' } = verdictOf(status);
  const pod = (reason !== 'ToBeRetried' && status.podName) || undefined;
  // A retry's status keeps the steps of the attempt before until its own pod reports.
  const isLeftOver = JSON.stringify(status.steps) === JSON.stringify(run.status?.retriesStatus?.[number - 2]?.steps);
  const [, before = '', detail] = /Previous status: \[(\w+)\] ?(.*)/.exec(message) ?? [];
  const statuses = pod && !isLeftOver ? (status.steps ?? []) : [];
  const isRefused = reason === 'TaskRunImagePullFailed' || REFUSED.test(reason ?? '');
  const neverRan = isRefused && !statuses.some(({ terminated }) => terminated?.containerID);
  const cutWhile =
    before === 'ToBeRetried'
      ? 'retrying'
      : neverRan || /^(Pending|Exceeded|PullImage|Resolving)/.test(before)
        ? 'pending'
        : undefined;
  const byBudget = run.spec?.statusMessage?.endsWith('has timed out.');
  const said = reason === 'TaskRunCancelled' ? (byBudget ? 'run-timeout' : 'stopped') : CAUSES.get(reason);

  const steps = readSteps(statuses, said, Boolean(status.completionTime));
  const own =
    steps.find(({ cause }) => cause && cause !== 'step-failed')?.cause ??
    (REFUSED.test(reason ?? '') ? 'invalid' : 'step-failed');
  const period = readPeriod(status, said === 'task-timeout' && cutWhile ? 'never-started' : (said ?? own));
  if (cutWhile === 'pending' && before) period.wait = waitIn(`${before} ${detail}`, WAITS);
  const workStart = cutWhile ? period.end : steps[0]?.start;
  // A spread that comes first is many times slower, and history reads these by the ten thousand.
  const didWork = run.kind === TASK_RUN.kind;
  const attempt: Attempt = { number, pod, didWork, workStart, cutWhile, steps, tasks: [], ...period };

  // Each time that a quota refuses the pod, Tekton takes back the start.
  const due = timeOf(
    number > 1 ? run.status?.retriesStatus?.[number - 2]?.completionTime : run.metadata.creationTimestamp,
  );
  if (due && (period.wait?.on === 'quota' || (period.start ?? 0) - due >= LEAST_QUEUE)) attempt.queuedSince = due;
  if (pod && !isLeftOver && status.sidecars) readSidecars(attempt, status.sidecars);
  if (neverRan) blameContainer(attempt, statuses, status.sidecars ?? []);
  return attempt;
}

/** Less is the controller's ordinary delay. */
const LEAST_QUEUE = 10_000;

const sidecarOf = ({ name, container = `sidecar-${name}` }: StepStatus): Helper => ({
  title: `sidecar ${name}`,
  container,
});

function readSidecars(attempt: Attempt, sidecars: StepStatus[]): void {
  const killed = sidecars.find(({ terminated }) => terminated?.reason === 'OOMKilled');
  if (killed) attempt.failedHelper = { ...sidecarOf(killed), cause: 'oom-killed' };
  const first = attempt.steps[0]?.phase;
  if (first === 'running' || (first === 'cut' && attempt.phase === 'cut'))
    attempt.awaits = sidecars.filter(({ running }) => running).map(sidecarOf);
}

/** Tekton marks all the steps alike when one container cannot start. Its message or that one's state tells which. */
function blameContainer(attempt: Attempt, steps: StepStatus[], sidecars: StepStatus[]): void {
  const [, role, named, words] =
    /^the (step|sidecar) "([^"]*)" in TaskRun .*? with the message: "(.*)\."$/s.exec(attempt.message ?? '') ?? [];
  const isAtFault = ({ name, waiting }: StepStatus): boolean =>
    named ? name === named : Boolean(waiting?.reason?.endsWith('Error'));
  const step = role === 'sidecar' ? undefined : steps.find(isAtFault);
  const sidecar = step ? undefined : sidecars.find(isAtFault);
  const cause = attempt.cause!;
  attempt.message = words ?? (step ?? sidecar)?.waiting?.message ?? attempt.message;
  attempt.steps = attempt.steps.map(({ name, container }) =>
    name === step?.name ? { name, container, ...failedBy(cause) } : { name, container, phase: 'skipped' },
  );
  if (sidecar) attempt.failedHelper = { ...sidecarOf(sidecar), cause };
}

/** Tried on the reason, a space and the message. */
const WAITS: [RegExp, Wait['on']][] = [
  [/^ $/, 'controller'],
  [/^Resolving/, 'definition'],
  [/^ExceededResourceQuota .*?(exceeded quota.*|$)/, 'quota'],
  [/^ExceededNodeResources .*(exceeded available resources)/, 'node'],
  [/"PodScheduled":"False"; message: "(.*)"/, 'node'],
  [/^PullImageFailed (?:.*? with reason "(.*)")?/, 'image'],
  [/^(?:Started|ToBeRetried)|^Pending (?:Pending$|pod status)/, 'start'],
];

function readPeriod(status: Status | undefined, cause: Cause): Period {
  const { status: verdict, reason = '', message, lastTransitionTime } = verdictOf(status);
  // A TaskRun whose pod has a configuration error fails with no time of completion.
  const [start, end] = [timeOf(status?.startTime), timeOf(status?.completionTime ?? lastTransitionTime)];
  if (verdict === 'True') return { phase: 'succeeded', start, end, message };
  if (verdict === 'False') return { ...failedBy(cause), start, end, message };
  const waits = !verdict || /Pending|ToBeRetried|^Started|^Resolving|^Exceeded|^PullImageFailed/.test(reason);
  if (!waits) return { phase: 'running', start, message };
  return { phase: 'pending', start, message, wait: waitIn(`${reason} ${message ?? ''}`, WAITS) };
}

function readSteps(statuses: StepStatus[], imposed: Cause | undefined, hasEnded: boolean): Step[] {
  // All the containers start together and wait their turn, so only the first that has not ended is executing.
  let reached = true;
  let previousEnd = 0;
  return statuses.map(({ name = '', container = `step-${name}`, ...status }): Step => {
    const { terminated, running, waiting } = status;
    const wasReached = reached;
    const began = timeOf((terminated ?? running)?.startedAt);
    const start = began && Math.max(began, previousEnd);
    const reason = status.terminationReason ?? terminated?.reason ?? '';
    const killed = reason.startsWith('TaskRun');
    if (!terminated || killed) reached = false;
    if (reason === 'Skipped' || (killed && !wasReached) || (hasEnded && !terminated))
      return { name, container, phase: 'skipped' };
    if (!terminated) {
      return wasReached && running
        ? { name, container, phase: 'running', start }
        : { name, container, phase: 'pending', message: waiting?.reason };
    }

    const end = timeOf(terminated.finishedAt);
    previousEnd = end ?? previousEnd;
    const step = { name, container, start, end };
    if (!terminated.exitCode) return { ...step, phase: 'succeeded' };
    const message = `exit code ${terminated.exitCode}`;
    // Under `onError: continue` the container succeeds, and Tekton puts the step's own exit code in its place.
    if (terminated.reason === 'Completed') return { ...step, phase: 'failed', message: `${message}, passed over` };
    const cause = killed ? imposed : (CAUSES.get(reason) ?? CAUSES.get(terminated.reason));
    return { ...step, ...failedBy(cause ?? 'step-failed'), message, mayBeKilled: terminated.exitCode === 255 };
  });
}
