// Reads the state of a PipelineRun or TaskRun.
import { isDeepStrictEqual } from 'node:util';
import { groupBy } from './group';
import { conditionOf, refOf } from './kinds';
import { requestedMode } from './modes';
import type { AttemptStatus, PipelineRun, StepStatus, TaskRun, TektonStatus } from './objects';
import { phaseAfter, timeOf, type Attempt, type Cause, type RunState, type Span, type Step, type Task } from './state';
import { secondsOf, spell } from './words';

const TASK_LABEL = 'tekton.dev/pipelineTask';

export function readTaskRun(run: TaskRun): RunState {
  const task = readTask(run, run.metadata.labels?.[TASK_LABEL] ?? run.metadata.name);
  const { phase, start, end, cause, message } = task;
  return {
    ...refOf(run),
    phase,
    start,
    end,
    cause,
    message,
    reason: conditionOf(run.status)?.reason,
    stop: cause === 'budget' ? undefined : requestedMode(run),
    suspended: false,
    cleanup: [],
    tasks: [task],
  };
}

export function readPipelineRun(run: PipelineRun, children: TaskRun[]): RunState {
  const { reason, message = '' } = conditionOf(run.status) ?? {};
  const spec = run.status?.pipelineSpec ?? run.spec?.pipelineSpec;
  const cleanup = spec && (spec.finally ?? []).map(({ name }) => name);
  const timedOut = reason === 'PipelineRunTimeout';
  const cause = timedOut ? 'budget' : reason === 'Cancelled' || reason === 'PipelineRunCancelled' ? 'stop' : 'error';
  const span = readSpan(run.status, cause);
  // Only the message tells the two budgets apart. The run's name, which it quotes, has no spaces.
  const blamed = timedOut ? (message.includes(' tasks failed to finish') ? 'tasks' : 'pipeline') : undefined;

  const byName = groupBy(children, ({ metadata }) => metadata.labels?.[TASK_LABEL] ?? metadata.name);
  const declared = [...(spec?.tasks ?? []), ...(spec?.finally ?? [])];
  const names = new Set([...declared.map(({ name }) => name), ...byName.keys()]);
  const tasks = [...names].flatMap((name) => {
    const isCleanup = cleanup?.includes(name) ?? false;
    const tolerated = declared.some((task) => task.name === name && task.onError === 'continue');
    const members = (byName.get(name) ?? []).sort(byNumberedName);
    if (!members.length) return [{ ...absentTask(run, name, span), cleanup: isCleanup }];
    return members.map((member, index): Task => {
      const task = readTask(member, name);
      const budget = task.cause === 'budget' ? budgetWords(run, cutter(run, isCleanup, blamed), blamed) : undefined;
      return {
        ...task,
        label: members.length > 1 ? `${name} #${index + 1}` : name,
        cleanup: isCleanup,
        tolerated,
        budget,
      };
    });
  });

  return {
    ...refOf(run),
    ...span,
    reason,
    budget: blamed && budgetWords(run, blamed, blamed),
    stop: requestedMode(run),
    suspended: run.spec?.status === 'PipelineRunPending',
    cleanup,
    cleanupStart: timeOf(run.status?.finallyStartTime),
    tasks,
  };
}

const byNumberedName = (a: TaskRun, b: TaskRun): number =>
  a.metadata.name.localeCompare(b.metadata.name, 'en', { numeric: true });

type Budget = 'pipeline' | 'tasks' | 'finally';

/** A TaskRun says only that its PipelineRun timed out, whichever of the three budgets did. */
function cutter(run: PipelineRun, isCleanup: boolean, blamed?: Budget): Budget {
  if (isCleanup) return blamed === 'pipeline' ? 'pipeline' : 'finally';
  // Cleanup starts only if the tasks were cut while the run itself still had time.
  return blamed === 'pipeline' && !run.status?.finallyStartTime ? 'pipeline' : 'tasks';
}

function budgetWords(run: PipelineRun, budget: Budget, blamed?: Budget): string {
  const written = run.spec?.timeouts?.[budget];
  const quoted = budget === blamed ? /within "([^"]+)"/.exec(conditionOf(run.status)?.message ?? '')?.[1] : undefined;
  const seconds = secondsOf(quoted ?? written);
  const size = seconds === undefined ? '' : spell(seconds);
  if (written !== undefined || budget === 'pipeline') return `timeouts.${budget}${size && ` (${size})`}`;
  const other = budget === 'tasks' ? 'finally' : 'tasks';
  return `the ${budget} budget (${size && `${size}: `}timeouts.pipeline less timeouts.${other})`;
}

function absentTask(run: PipelineRun, name: string, { phase }: Span): Task {
  const task = { id: name, name, label: name, work: name, cleanup: false, attempts: [] };
  const child = run.status?.childReferences?.find(({ pipelineTaskName }) => pipelineTaskName === name);
  if (child) {
    const message = child.kind === 'TaskRun' ? 'its TaskRun is not to be found' : `a ${child.kind}, which is not read`;
    return { ...task, phase: 'unknown', message };
  }
  const skip = run.status?.skippedTasks?.find((skipped) => skipped.name === name);
  const mayStart = !skip && (phase === 'running' || phase === 'pending');
  return { ...task, phase: mayStart ? 'pending' : 'skipped', message: skip?.reason };
}

function readTask(run: TaskRun, name: string): Task {
  const statuses = [...(run.status?.retriesStatus ?? []), run.status ?? {}];
  const attempts = statuses.map((status, index) => readAttempt(run, status, index + 1));
  const { phase, end, cause, message } = attempts.at(-1)!;
  return {
    id: run.metadata.name,
    name,
    label: name,
    work: name,
    cleanup: false,
    phase,
    start: attempts[0]?.start,
    end,
    cause,
    message,
    attempts,
    retries: run.spec?.retries ?? 0,
    timeout: secondsOf(run.spec?.timeout) || undefined,
  };
}

function readAttempt(run: TaskRun, status: AttemptStatus, number: number): Attempt {
  const reason = conditionOf(status)?.reason;
  const pod = (reason !== 'ToBeRetried' && status.podName) || undefined;
  // A retry's status keeps the steps of the attempt before until its own pod reports.
  const isLeftOver = isDeepStrictEqual(status.steps, run.status?.retriesStatus?.[number - 2]?.steps);
  const reported = pod && !isLeftOver ? (status.steps ?? []) : [];
  const byBudget = run.spec?.statusMessage?.endsWith('has timed out.');
  const imposed = reason === 'TaskRunTimeout' ? 'timeout' : byBudget ? 'budget' : 'stop';

  const steps = readSteps(reported, imposed);
  const own =
    reason === 'StepOOM' ? 'memory' : (steps.find(({ cause }) => cause && cause !== 'error')?.cause ?? 'error');
  const span = readSpan(status, reason === 'TaskRunTimeout' || reason === 'TaskRunCancelled' ? imposed : own);
  return { ...span, number, pod, steps, tasks: [] };
}

function readSpan(status: TektonStatus | undefined, cause: Cause): Span {
  const { status: verdict, reason = '', message } = conditionOf(status) ?? {};
  const [start, end] = [timeOf(status?.startTime), timeOf(status?.completionTime)];
  if (verdict === 'True') return { phase: 'succeeded', start, end, message };
  if (verdict === 'False') return { phase: phaseAfter(cause), start, end, cause, message };
  const waits = !verdict || /Pending|ToBeRetried|^Started|^Resolving|^Exceeded/.test(reason);
  return { phase: waits ? 'pending' : 'running', start, message };
}

function readSteps(statuses: StepStatus[], imposed: Cause): Step[] {
  // All the containers start together and wait their turn, so only the first that has not ended is executing.
  let reached = true;
  let previousEnd = 0;
  return statuses.map(({ name = '', container = `step-${name}`, ...status }): Step => {
    const { terminated, running, waiting } = status;
    const wasReached = reached;
    const began = timeOf((terminated ?? running)?.startedAt);
    const start = began && Math.max(began, previousEnd);
    if (!terminated) {
      reached = false;
      return wasReached && running
        ? { name, container, phase: 'running', start }
        : { name, container, phase: 'pending', message: waiting?.reason };
    }

    const reason = status.terminationReason ?? terminated.reason ?? '';
    const killed = reason.startsWith('TaskRun');
    if (reason === 'Skipped' || (killed && !wasReached)) return { name, container, phase: 'skipped' };
    if (killed) reached = false;
    const end = timeOf(terminated.finishedAt);
    previousEnd = end ?? previousEnd;
    if (!terminated.exitCode) return { name, container, phase: 'succeeded', start, end };
    const cause = killed ? imposed : (STEP_CAUSES.get(reason) ?? STEP_CAUSES.get(terminated.reason ?? '') ?? 'error');
    return {
      name,
      container,
      phase: phaseAfter(cause),
      start,
      end,
      cause,
      message: `exit code ${terminated.exitCode}`,
    };
  });
}

const STEP_CAUSES = new Map<string, Cause>([
  ['OOMKilled', 'memory'],
  ['TimeoutExceeded', 'step-timeout'],
]);
