/** Why a run failed, or is not getting on: the root cause first. */
import { compact, formatSeconds } from '../base';
import { budgetDeadlines } from './deadlines';
import { formatBudget, taskLine, verdict } from './explain';
import { finalTasks, outcomeOf, type Outcome } from './outcome';
import { formatAttempt } from './retry';
import { allTasks, isActive, mainContainerOf } from './state';
import type { Attempt, Cause, Period, RunModel, SharedBudget, Step, Task, Wait } from './state';
import { formatAwaited, formatWait, timePending } from './waiting';

export interface Blame {
  cause: Cause;
  task?: Task;
  attempt?: Attempt;
  step?: Step;
  /** The budget that ran out. */
  budget?: SharedBudget;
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
  const first = culprit ? taskBlames(run, culprit, now) : runBlames(run, outcome, cause, now);
  return [...first, ...byEnd(failures.filter((task) => !isEcho(task))).flatMap((task) => taskBlames(run, task, now))];
}

const byEnd = (tasks: Task[]): Task[] => tasks.toSorted((a, b) => (a.end ?? Infinity) - (b.end ?? Infinity));

const lengthOf = ({ start, end }: Period, now: number): number => (start ? (end ?? now) - start : 0);

const shown = (milliseconds: number): string => formatSeconds(Math.round(milliseconds / 1000));

function at(task: Task | undefined, attempt = task?.attempts.at(-1)): Pick<Blame, 'task' | 'attempt' | 'step'> {
  const { steps = [], cause, cutWhile } = attempt ?? {};
  const step = steps.find((one) => one.cause && one.cause === cause) ?? steps.find((one) => one.cause);
  return { task, attempt, step: attempt && !cutWhile && !mainContainerOf(attempt) ? step : undefined };
}

/** For an end that came from the run itself: a budget, a stop, or a definition that was refused. */
function runBlames(run: RunModel, outcome: Outcome, cause: Cause, now: number): Blame[] {
  const hit = outcome.failures.filter((task) => task.cause === cause);
  const [task] = hit.toSorted((a, b) => Number(a.cleanup) - Number(b.cleanup) || lengthOf(b, now) - lengthOf(a, now));
  const [budget] = cause === 'run-timeout' ? outcome.spent : [];
  const namesBudget = budget && outcome.spent.length === 1 && task?.cutBy;
  const message = compact(!namesBudget && verdict(run, outcome)[1], task && taskLine(run, task)).join(' ');
  const whole = lengthOf(budget ?? run.state, now);
  // A wait is to blame only if the work that was cut is that work, or came after it.
  const before = allTasks(run.state.tasks).filter(
    (one) => hit.includes(one) || (one.end ?? Infinity) <= (task?.start ?? 0),
  );
  const delays = before.flatMap((one) => delayOf(run, one, whole, now, budget && formatBudget(run, budget)));
  const earlier = task?.attempts.slice(0, -1).findLast((attempt) => attempt.cause);
  const retried = task && earlier ? attemptBlame(run, task, earlier) : [];
  const blame = { ...at(task), cause, budget, message };
  return cause === 'run-timeout' ? [...delays, blame, ...retried] : [blame, ...delays, ...retried];
}

/** An earlier attempt, whose failure is why there was a retry to cut. */
function attemptBlame(run: RunModel, task: Task, attempt: Attempt): Blame[] {
  const then = {
    ...task,
    ...attempt,
    id: task.id,
    attempts: [attempt],
    retries: attempt.number - 1,
    gaveUp: undefined,
    cutBy: undefined,
  };
  return [{ ...at(task, attempt), cause: attempt.cause!, message: `Before that, ${taskLine(run, then)}` }];
}

function taskBlames(run: RunModel, task: Task, now: number): Blame[] {
  const blame = { ...at(task), cause: task.cause!, message: taskLine(run, task) };
  if (task.cause !== 'task-timeout' && task.cause !== 'never-started') return [blame];
  const last = blame.attempt ?? task;
  const delays = isSpared(run, task) ? [] : delayOf(run, task, lengthOf(last, now), now);
  const neverRan = blame.attempt?.cutWhile ?? task.cause === 'never-started';
  const message = neverRan && !delays.length ? `${blame.message} That is too short for a pod to start.` : blame.message;
  return [...delays, { ...blame, cause: 'task-timeout', message }];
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
const LEAST_WAIT = { blocked: 5000, unstarted: 10_000, other: 60_000 };

/** Blames the wait of a task's last attempt, if it took more than half of the `whole` time that was allowed. */
function delayOf(run: RunModel, task: Task, whole: number, now: number, limit?: string): Blame[] {
  const attempt = task.attempts.at(-1);
  const period = attempt ?? { ...task, cutWhile: task.cause === 'never-started' ? ('pending' as const) : undefined };
  const { wait, cutWhile } = period;
  const waited = timePending(period, now);
  const least = LEAST_WAIT[isBlocked(wait) ? 'blocked' : cutWhile && !wait ? 'unstarted' : 'other'];
  if (waited < least || waited * 2 <= whole) return [];

  const who = task.attempts.length > 1 ? `${task.label} (${formatAttempt(run, task, attempt!.number)})` : task.label;
  const awaited = wait
    ? `${wait.isGuess ? ', most likely' : ''} for ${formatAwaited(wait)}`
    : ' to start, and no event is left to say why';
  const message = cutWhile
    ? `${who} never ran: it waited ${shown(waited)}${awaited}.`
    : `${who} was not slow: it worked for ${shown(lengthOf(period, now) - waited)}, after waiting ${shown(waited)} of ${limit ?? `its ${shown(whole)}`}${awaited}.`;
  return [{ task, attempt, cause: causeOfWait(wait), message }];
}

function liveBlames(run: RunModel, now: number): Blame[] {
  const { state } = run;
  const tasks = finalTasks(state.tasks);
  const failures = byEnd(tasks.filter((task) => task.cause && !task.tolerated && !task.stopping));
  const stuck = state.isStuck ? ' Its controller has failed to end it.' : '';
  const spent = state.budgets.find(
    (budget) => !budget.end && budgetDeadlines(run, [budget]).some(({ end }) => end <= now),
  );
  const blames: Blame[] = [];
  if (state.stop) blames.push({ cause: 'stopped', message: `It has been asked to stop.${stuck}` });
  else if (spent && (state.isStuck || tasks.some((task) => isActive(task) && !task.cleanup)))
    blames.push({ cause: 'run-timeout', budget: spent, message: `${formatBudget(run, spent)} has run out.${stuck}` });
  blames.push(...failures.flatMap((task) => taskBlames(run, task, now)));
  if (state.held === 'queued' && state.wait)
    blames.push({ cause: 'never-started', message: `It is queued: ${formatWait(state.wait)}.` });
  for (const task of tasks.filter(isActive)) {
    const attempt = task.attempts.at(-1);
    if (attempt?.phase !== 'pending' || !isBlocked(attempt.wait) || attempt.wait.on === 'definition') continue;
    const message = `${task.label} has been Pending for ${shown(timePending(attempt, now))}: ${formatWait(attempt.wait)}.`;
    blames.push({ task, attempt, cause: causeOfWait(attempt.wait), message });
  }
  return blames;
}
