/** Why a run failed, or is not getting on: the root cause first. */
import { compact, formatSeconds } from '../base';
import { budgetDeadlines } from './deadlines';
import { CAUSES, formatBudget, formatFate, stepAtFault, taskLine, unmadeAttempt, verdict } from './explain';
import { finalTasks, outcomeOf, type Outcome } from './outcome';
import { formatAttempt } from './retry';
import { allTasks, isActive } from './state';
import type { Attempt, Cause, Period, RunModel, SharedBudget, Step, Task, Wait } from './state';
import { formatAwaited, formatWait, timePending, timeQueued } from './waiting';

export interface Blame {
  cause: Cause;
  task?: Task;
  attempt?: Attempt;
  step?: Step;
  /** The budget that ran out. */
  budget?: SharedBudget;
  /** What was waited for. */
  wait?: Wait;
  message: string;
}

export function blamesOf(run: RunModel, now: number): Blame[] {
  const outcome = outcomeOf(run.state);
  if (!outcome) return liveBlames(run, now);
  const { cause, culprit } = outcome;
  if (!cause) return [];
  const failures = outcome.failures.filter(({ tolerated }) => !tolerated);
  const isEcho = (task: Task): boolean =>
    task === culprit || task.cause === 'stopped' || task.cause === 'run-timeout' || (!culprit && task.cause === cause);
  const others = byEnd(failures.filter((task) => !isEcho(task)));
  const earlier = culprit || cause === 'stopped' ? [] : others.filter((task) => hadFailedRun(run, outcome, task));
  const blameAll = (tasks: Task[]): Blame[] => tasks.flatMap((task) => taskBlames(run, task, now));
  return [
    ...blameAll(earlier),
    ...(culprit ? taskBlames(run, culprit, now) : runBlames(run, outcome, cause, now)),
    ...blameAll(others.filter((task) => !earlier.includes(task))),
  ];
}

/** Limits that fire this close together may be one limit, which a task inherits from its run. */
const SAME_TIME = 5000;

/** Whether the run could no longer succeed, well before its own end came. More time would then not have saved it. */
function hadFailedRun({ state }: RunModel, { failures, cause }: Outcome, task: Task): boolean {
  const ends = failures.flatMap((one) => (one.cause === cause && one.end) || []);
  const isAwaitingRetry = (one?: Task): boolean => !!one && (one.cause === cause || isAwaitingRetry(one.parent));
  return (
    !task.cleanup &&
    !isAwaitingRetry(task.parent) &&
    (task.end ?? Infinity) + SAME_TIME <= Math.min(state.end ?? 0, ...ends)
  );
}

const byEnd = (tasks: Task[]): Task[] => tasks.toSorted((a, b) => (a.end ?? Infinity) - (b.end ?? Infinity));

const lengthOf = ({ start, end }: Period, now: number): number => (start ? (end ?? now) - start : 0);

const timeAtWork = (task: Task, now: number): number =>
  task.attempts.reduce((sum, attempt) => sum + lengthOf(attempt, now) - timePending(attempt, now), 0);

const byWork = (a: Task, b: Task, now: number): number =>
  timeAtWork(b, now) - timeAtWork(a, now) || lengthOf(b, now) - lengthOf(a, now);

const shown = (milliseconds: number): string => formatSeconds(Math.round(milliseconds / 1000));

const at = (task: Task | undefined, attempt = task?.attempts.at(-1)): Pick<Blame, 'task' | 'attempt' | 'step'> => ({
  task,
  attempt,
  step: attempt && stepAtFault(attempt),
});

const nameOf = (run: RunModel, task: Task, attempt: Attempt): string =>
  task.attempts.length > 1 ? `${task.label} (${formatAttempt(run, task, attempt.number)})` : task.label;

/** For an end that came from the run itself: a budget, a stop, or a definition that was refused. */
function runBlames(run: RunModel, outcome: Outcome, cause: Cause, now: number): Blame[] {
  const hit = outcome.failures.filter((task) => task.cause === cause);
  const [task] = hit.toSorted((a, b) => Number(a.cleanup) - Number(b.cleanup) || byWork(a, b, now));
  const [budget] = cause === 'run-timeout' ? outcome.spent : [];
  const isBlind = cause === 'step-failed' && outcome.tasks.some(({ phase }) => phase === 'unknown');
  const namesBudget = budget && outcome.spent.length === 1 && task?.cutBy;
  const message = compact(
    !namesBudget && verdict(run, outcome)[1],
    task && taskLine(run, task),
    isBlind && 'Which task failed, and how, is not known.',
  ).join(' ');
  const whole = lengthOf(budget ?? run.state, now);
  // A wait is to blame only if the work that was cut is that work, or came after it.
  const before = allTasks(run.state.tasks).filter(
    (one) => hit.includes(one) || (one.end ?? Infinity) <= (task?.start ?? 0),
  );
  const limit = budget ? formatBudget(run, budget) : `the run's ${shown(whole)}`;
  const hindrances = [
    ...hit.flatMap((one) => helperBlame(run, one)),
    ...before.flatMap((one) => delayOf(run, one, whole, now, limit)),
  ];
  const retried = task ? earlierBlame(run, task, () => true) : [];
  const blame = { ...at(task), cause, budget, message };
  return cause === 'run-timeout' ? [...hindrances, blame, ...retried] : [blame, ...hindrances, ...retried];
}

/** The latest of the earlier attempts that `isNews` takes. Its failure is why there was a retry. */
function earlierBlame(run: RunModel, task: Task, isNews: (cause: Cause) => boolean): Blame[] {
  const attempt = task.attempts.slice(0, -1).findLast(({ cause }) => cause && isNews(cause));
  if (!attempt) return [];
  const message = `Before that, ${nameOf(run, task, attempt)} ${formatFate(run, task, attempt)}.`;
  return [{ ...at(task, attempt), cause: attempt.cause!, message }];
}

/** A sidecar that died under the steps, which then failed or hung in their own way. */
function helperBlame(run: RunModel, task: Task): Blame[] {
  const attempt = task.attempts.at(-1);
  const helper = attempt?.failedHelper;
  if (!helper || helper.cause === attempt.cause) return [];
  const message = `${nameOf(run, task, attempt)} ${CAUSES[helper.cause][1]} in ${helper.title}.`;
  return [{ task, attempt, cause: helper.cause, message }];
}

function taskBlames(run: RunModel, task: Task, now: number): Blame[] {
  const blame = { ...at(task), cause: task.cause!, message: taskLine(run, task) };
  const [helper, retried] = [helperBlame(run, task), earlierBlame(run, task, (cause) => cause !== task.cause)];
  if (task.cause !== 'task-timeout' && task.cause !== 'never-started') return [...helper, blame, ...retried];
  const last = blame.attempt ?? task;
  const delays = isSpared(run, task) ? [] : delayOf(run, task, lengthOf(last, now), now);
  const neverRan = blame.attempt?.cutWhile ?? task.cause === 'never-started';
  const message = neverRan && !delays.length ? `${blame.message} That is too short for a pod to start.` : blame.message;
  return [...helper, ...delays, { ...blame, cause: 'task-timeout', message }, ...retried];
}

/** Some of Argo's limits stand still while a pod waits. */
function isSpared(run: RunModel, task: Task): boolean {
  const { wait, cutWhile } = task.attempts.at(-1) ?? {};
  const { fromPod, sparesScheduling } = run.find(task.work)?.work.limit ?? {};
  return !cutWhile && Boolean(wait?.on === 'lock' ? fromPod : wait?.on === 'node' && (fromPod ?? sparesScheduling));
}

const isBlocked = (wait?: Wait): wait is Wait => wait !== undefined && wait.on !== 'start' && wait.on !== 'controller';

const causeOfWait = (wait?: Wait): Cause => (wait?.on === 'image' ? 'image-pull-failed' : 'never-started');

/** Below these, a wait is the ordinary start of a pod, and a limit that it fills is simply too short. */
const LEAST_WAIT = { blocked: 5000, unstarted: 10_000, starting: 30_000, other: 60_000 };

/**
 * Blames the wait of a task's last attempt, if it took more than half of the `whole` time that was allowed. `limit`
 * names that time, unless it is the task's own.
 */
function delayOf(run: RunModel, task: Task, whole: number, now: number, limit?: string): Blame[] {
  const attempt = task.attempts.at(-1);
  const period = attempt ?? (task.phase === 'cut' ? unmadeAttempt(task) : undefined);
  if (!period) return [];
  const [queued, pending] = [limit ? timeQueued(period, now) : 0, timePending(period, now)];
  const { cutWhile } = period;
  const wait: Wait | undefined =
    queued > pending && period.wait?.on !== 'quota' ? { on: 'quota', isGuess: true } : period.wait;
  const waited = queued + pending;
  const least = LEAST_WAIT[isBlocked(wait) ? 'blocked' : cutWhile ? (wait ? 'starting' : 'unstarted') : 'other'];
  if (waited < least || waited * 2 <= whole) return [];
  if (limit && wait?.on === 'lock' && timeHeldByOthers(run, task, period, now) * 2 > waited) return [];

  const who = nameOf(run, task, period);
  const awaited = wait
    ? `${wait.isGuess ? ', most likely' : ''} for ${formatAwaited(wait)}`
    : ` to start, and no event is left to say why${cutWhile ? '. Its pod may never have been made, as under a full quota' : ''}`;
  const message = cutWhile
    ? `${who} never ran: it waited ${shown(waited)}${awaited}.`
    : `${who} was not slow: it worked for ${shown(lengthOf(period, now) - pending)}, after waiting ${shown(waited)} of ${limit ?? `its ${shown(whole)}`}${awaited}.`;
  return [{ task, attempt, wait, cause: causeOfWait(wait), message }];
}

/** How much of an attempt's wait the run's other tasks with a lock were at work. That time went to the run's own work. */
function timeHeldByOthers(run: RunModel, task: Task, waiting: Attempt, now: number): number {
  const from = waiting.start ?? now;
  const until = from + timePending(waiting, now);
  return allTasks(run.state.tasks)
    .filter((other) => other.id !== task.id && other !== task.parent && run.find(other.work)?.work.takesLock)
    .flatMap(({ attempts }) => attempts)
    .map((one) => Math.min(until, one.end ?? now) - Math.max(from, (one.start ?? now) + timePending(one, now)))
    .reduce((sum, overlap) => sum + Math.max(0, overlap), 0);
}

function liveBlames(run: RunModel, now: number): Blame[] {
  const { state } = run;
  const tasks = finalTasks(state.tasks);
  const failures = byEnd(tasks.filter((task) => task.cause && !task.tolerated && !task.stopping));
  const going = tasks.filter(isActive);
  const failed = (some: Task[]): Blame[] => some.flatMap((task) => taskBlames(run, task, now));
  const hindered = (some: Task[]): Blame[] =>
    some.flatMap((task) => [...helperBlame(run, task), ...waitBlame(task, now)]);
  const queued: Blame[] =
    state.held === 'queued' && state.wait
      ? [{ cause: 'never-started', wait: state.wait, message: `It is queued: ${formatWait(state.wait)}.` }]
      : [];
  const stuck = state.isStuck ? ' Its controller has failed to end it.' : '';
  if (state.stop)
    return [
      { cause: 'stopped', message: `It has been asked to stop.${stuck}` },
      ...failed(failures),
      ...queued,
      ...hindered(going),
    ];

  const endOf = (budget: SharedBudget): number => budgetDeadlines(run, [budget])[0]?.end ?? Infinity;
  const budget = state.budgets.find((one) => !one.end && endOf(one) <= now);
  const [task] = going.filter(({ cleanup }) => !cleanup).sort((a, b) => byWork(a, b, now));
  if (!budget || !(state.isStuck || task)) return [...failed(failures), ...queued, ...hindered(going)];

  // The order is the one that it will have once the run has ended.
  const limit = formatBudget(run, budget);
  const earlier = failures.filter(({ end = now }) => end + SAME_TIME <= endOf(budget));
  const delaysOf = (one: Task): Blame[] => delayOf(run, one, endOf(budget) - budget.start!, now, limit);
  const delayed = going.filter((one) => delaysOf(one).length);
  return [
    ...failed(earlier),
    ...delayed.flatMap((one) => (one.attempts.at(-1)?.phase === 'pending' ? waitBlame(one, now) : delaysOf(one))),
    {
      task,
      attempt: task?.attempts.at(-1),
      cause: 'run-timeout',
      budget,
      message: `It is out of time: ${limit} has run out.${stuck}`,
    },
    ...failed(failures.filter((one) => !earlier.includes(one))),
    ...queued,
    ...hindered(going.filter((one) => !delayed.includes(one))),
  ];
}

function waitBlame(task: Task, now: number): Blame[] {
  const attempt = task.attempts.at(-1);
  const wait = attempt?.wait;
  if (attempt?.phase !== 'pending' || !isBlocked(wait) || wait.on === 'definition') return [];
  const waited = shown(timeQueued(attempt, now) + timePending(attempt, now));
  const message = `${task.label} has been Pending for ${waited}: ${formatWait(wait)}.`;
  return [{ task, attempt, wait, cause: causeOfWait(wait), message }];
}
