/** Whether a task would be tried again, if its present attempt failed at this instant. */
import { formatSeconds, plural, toSeconds, unquoted } from '../base';
import { derive, isKnown, waitBefore, type Retry } from '../budget';
import { budgetDeadlines, budgetsOver, windowDeadline, type Deadline } from './deadlines';
import { isActive, type RunModel, type Task } from './state';

export type RetryOutlook =
  | { verdict: 'unknown' | 'stopping' | 'no-retries' | 'last-attempt' }
  | { verdict: 'no-time'; deadline: Deadline }
  | {
      verdict: 'retried';
      /** What is run again: the task, or steps or a DAG around it. */
      task: Task;
      retry?: Retry;
      attemptsLeft: number;
      /** Seconds that the next attempt would get, and the limit that they are left of. */
      room: number;
      deadline?: Deadline;
    };

export function retriesOf(run: RunModel, task: Task): Retry['count'] {
  if (task.retries !== undefined) return task.retries;
  const work = run.find(task.work)?.work;
  return work ? (work.retry?.count ?? 0) : 'unknown';
}

/** By the task's own retries, whatever kind of failure its policy takes. */
function nextAttempt(run: RunModel, task: Task, now: number): RetryOutlook {
  const [count, last] = [retriesOf(run, task), task.attempts.at(-1)];
  if (task.stopping) return { verdict: 'stopping' };
  if (count === 'unknown' || !last) return { verdict: 'unknown' };
  const attemptsLeft = (count === 'unlimited' ? Infinity : count) + 1 - last.number;
  if (attemptsLeft <= 0) return { verdict: count ? 'last-attempt' : 'no-retries' };

  const retry = run.find(task.work)?.work.retry;
  const budgets = [...budgetsOver(run, { task }), ...run.state.budgets.filter(({ endsRetries }) => endsRetries)];
  const [deadline] = [...budgetDeadlines(run, budgets), ...windowDeadline(run, task)].sort((a, b) => a.end - b.end);
  const wait = toSeconds(waitBefore(retry?.backoff, last.number));
  const room = ((deadline?.end ?? Infinity) - Math.max((last.end ?? now) + wait * 1000, now)) / 1000;
  return deadline && room < 1
    ? { verdict: 'no-time', deadline }
    : { verdict: 'retried', task, retry, attemptsLeft, room, deadline };
}

/** From the outlook that says least about the work being run again to the one that promises it. */
function hope(outlook: RetryOutlook): number {
  if (outlook.verdict !== 'retried')
    return outlook.verdict === 'no-retries' ? 0 : outlook.verdict === 'unknown' ? 2 : 1;
  const { afterEviction = 'always', conditional } = outlook.retry ?? {};
  return { never: 1, sometimes: 3, always: conditional ? 3 : 4 }[afterEviction];
}

/** After the loss of its pod. Steps or a DAG around it may be retried where the task itself is not. */
export function retryOutlook(run: RunModel, task: Task, now: number): RetryOutlook {
  const own = nextAttempt(run, task, now);
  if (!task.parent || task.tolerated) return own;
  const outer = retryOutlook(run, task.parent, now);
  if (hope(outer) <= hope(own)) return own;
  // A failure that is passed over never reaches what is around it.
  return outer.verdict === 'retried' && run.find(task.work)?.mayFail
    ? hope(own) > 2
      ? own
      : { verdict: 'unknown' }
    : outer;
}

const REFUSALS = {
  stopping: 'its run is stopping',
  'no-retries': 'it has no retries',
  'last-attempt': 'this is its last attempt',
};

/** Ends the sentence "If evicted, it …". */
export function formatRetryOutlook(outlook: RetryOutlook, own?: Task): string {
  if (outlook.verdict === 'unknown') return 'may or may not be retried';
  if (outlook.verdict === 'no-time')
    return `is not retried, because ${unquoted(outlook.deadline.name)} leaves no time for it`;
  if (outlook.verdict !== 'retried') return `is not retried, because ${REFUSALS[outlook.verdict]}`;

  const { task, retry, attemptsLeft } = outlook;
  const { afterEviction = 'always', policy, conditional } = retry ?? {};
  const left = `(${attemptsLeft === Infinity ? 'no limit' : `${plural(attemptsLeft, 'more attempt')} allowed`})`;
  const how = task === own ? 'from its start' : `with the whole of ${task.label}`;
  if (afterEviction === 'never') return `is not retried, because ${task.label} has retryPolicy ${policy}`;
  if (afterEviction === 'sometimes')
    return `may not be retried: only retryPolicy Always covers every eviction, and ${task.label} has ${policy} ${left}`;
  return `is retried ${how}${conditional ? ', but only if the retry expression agrees' : ''} ${left}`;
}

/** Says so when a task has a retry left that cannot get its time. */
export function retryWarning(run: RunModel, task: Task, now: number): string | undefined {
  if (!isActive(task) || !isActive(run.state)) return undefined;
  const outlook = nextAttempt(run, task, now);
  const next = `attempt ${task.attempts.length + 1}`;
  if (outlook.verdict === 'no-time') return `No retry fits: the time is up before ${next} could start.`;
  if (outlook.verdict !== 'retried' || !outlook.deadline) return undefined;

  const { room, deadline } = outlook;
  const work = run.find(task.work)?.work;
  const [floor, gets] = [work ? toSeconds(derive(work).floor) : 0, formatSeconds(Math.round(room))];
  if (room < floor) return `No retry fits: ${next} needs ${formatSeconds(floor)} and would get ${gets}.`;
  const limit = task.timeout ?? (isKnown(work?.limit?.amount) ? toSeconds(work.limit.amount) : Infinity);
  // A timeout as long as the whole budget is a default that nobody chose, and would warn from the first second.
  const isChosen = limit * 1000 < deadline.end - deadline.start;
  return isChosen && room < limit
    ? `No full retry fits: ${next} would get ${gets} of ${formatSeconds(limit)}.`
    : undefined;
}

export function formatAttempt(run: RunModel, task: Task, number: number): string {
  const retries = retriesOf(run, task);
  return `attempt ${number}${typeof retries === 'number' && retries + 1 >= number ? ` of ${retries + 1}` : ''}`;
}
