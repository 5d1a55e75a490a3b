/** The time limits that are running down on a run, an attempt or a pod. */
import { code, formatElapsed, formatSeconds, toSeconds } from '../base';
import { isKnown, type Amount } from '../budget';
import { isActive, type Attempt, type RunModel, type SharedBudget, type Task } from './state';

export interface Deadline {
  /** `step` and `pending` stop counting when the work moves on. The others end the attempt whatever it does. */
  kind: 'budget' | 'window' | 'timeout' | 'step' | 'pending';
  /** A noun phrase, such as "`timeouts.tasks`". */
  name: string;
  start: number;
  end: number;
}

/** None unless the clock has started and has a limit. A number is in seconds. */
export function startedAt(
  start: number | undefined,
  kind: Deadline['kind'],
  name: string,
  limit?: number | Amount,
): Deadline[] {
  const seconds = typeof limit === 'number' ? limit : isKnown(limit) ? toSeconds(limit) : 0;
  return start && seconds > 0 && seconds < Infinity ? [{ kind, name, start, end: start + seconds * 1000 }] : [];
}

/** What is asked about: a task's attempt, by default its last; or else whatever is or is not cleanup. */
export interface DeadlineSubject {
  task?: Task;
  attempt?: Attempt;
  cleanup?: boolean;
  /** The deadlines that its pod carries, if the pod is at hand. */
  onPod?: Deadline[];
}

/** The one that ends first comes first. */
export function deadlinesOf(run: RunModel | undefined, subject: DeadlineSubject): Deadline[] {
  const { task, attempt = task?.attempts.at(-1), onPod } = subject;
  const all = [
    ...(run ? budgetDeadlines(run, budgetsOver(run, subject)) : []),
    ...(run && task && attempt ? attemptDeadlines(run, task, attempt, onPod) : (onPod ?? [])),
  ];
  // A pod repeats the limits around it, rounded to seconds.
  return all
    .filter(({ end }, index) => !all.slice(0, index).some((earlier) => Math.abs(earlier.end - end) <= 1000))
    .sort((a, b) => a.end - b.end);
}

/** What a run as a whole is now doing. */
export function subjectOf({ state: { terms, tasks, cleanupStart } }: RunModel): DeadlineSubject {
  const active = tasks.filter(isActive);
  const cleanup = cleanupStart !== undefined || (active.length > 0 && active.every((task) => task.cleanup));
  return terms ? { cleanup } : { task: tasks[0] };
}

export function budgetsOver(run: RunModel, { task, cleanup = task?.cleanup }: DeadlineSubject): SharedBudget[] {
  if (task && run.find(task.work)?.work.isOwnRun) return [];
  return run.state.budgets.filter(({ over }) => over.includes(cleanup ? 'cleanup' : 'main'));
}

export const budgetDeadlines = (run: RunModel, budgets: SharedBudget[]): Deadline[] =>
  budgets.flatMap((budget) => {
    const limit = run.find(budget)?.work.limit;
    return limit ? startedAt(budget.start, 'budget', limit.label, limit.amount) : [];
  });

export function windowDeadline(run: RunModel, task: Task): Deadline[] {
  const window = run.find(task.work)?.work.retry?.window;
  return window ? startedAt(task.attempts[0]?.start, 'window', window.label, window.amount) : [];
}

function attemptDeadlines(run: RunModel, task: Task, attempt: Attempt, onPod: Deadline[] | undefined): Deadline[] {
  const { limit, retry, takesLock } = run.find(task.work)?.work ?? {};
  const isPending = attempt.phase === 'pending';
  const isGiven = task.timeout !== undefined;
  // With no pod to say when it got a node, the attempt's start has to do, unless it may have waited long.
  const isDerived = !onPod && !isPending && !(limit?.fromPod && takesLock);
  const timeout = task.timeout ?? (isDerived ? limit?.amount : undefined);
  return [
    ...(attempt.number > 1 && retry?.windowCuts ? windowDeadline(run, task) : []),
    ...startedAt(attempt.start, 'timeout', `the timeout of ${code(task.label)}`, timeout),
    ...(onPod ?? []).filter(({ kind }) => kind !== 'pending' && !(isGiven && kind === 'timeout')),
    ...(isPending ? startedAt(attempt.start, 'pending', 'the time that it may stay Pending', limit?.whilePending) : []),
  ];
}

/** The most time that the work can go on, if anything is known to end it. */
export function secondsLeft(deadlines: Deadline[], now: number): number | undefined {
  const first = deadlines.find(({ kind }) => kind !== 'step' && kind !== 'pending');
  return first && Math.max(0, first.end - now) / 1000;
}

/** Such as "4m10s is left of `timeouts.tasks` (15m)". */
export function formatDeadline({ name, start, end }: Deadline, now: number): string {
  const [limit, gap] = [`${name} (${formatSeconds((end - start) / 1000)})`, formatElapsed(Math.abs(end - now) / 1000)];
  return end > now ? `${gap} is left of ${limit}` : `${gap} has passed since the end of ${limit}`;
}
