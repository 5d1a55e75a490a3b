/** A run's outcome in words. */
import { brief, compact, formatAttempts, formatList, formatSeconds, time, unquoted } from '../base';
import { isKnown } from '../budget';
import { cleanupOf, formatCleanup } from './cleanup';
import { outcomeOf, type Outcome } from './outcome';
import { formatAttempt, retriesOf } from './retry';
import { mainContainerOf, secondsUsed } from './state';
import type { Attempt, Cause, Period, RunModel, SharedBudget, Step, Task } from './state';
import { MODE_LABELS } from './stop';

/** The result of `headroom.explainRun`. */
export interface RunExplanation {
  ending: 'succeeded' | 'budget' | 'stop' | 'timeout' | 'memory' | 'failed';
  /** A few words, for a list. */
  summary: string;
  /** Sentences: the cause, then each task that did not succeed, then the cleanup. */
  lines: string[];
}

/** What each cause makes of a run, what is said of the task, and the same for a row of a list. */
export const CAUSES: Record<Cause, [ending: RunExplanation['ending'], predicate: string, label: string]> = {
  'run-timeout': ['budget', 'was cut by the budget', 'cut by the budget'],
  'task-timeout': ['timeout', 'timed out', 'timed out'],
  'step-timeout': ['timeout', 'timed out', 'step timed out'],
  'never-started': ['timeout', 'timed out before it could start', 'never started'],
  stopped: ['stop', 'was stopped on request', 'stopped'],
  'oom-killed': ['memory', 'ran out of memory', 'out of memory'],
  'image-pull-failed': ['failed', 'could not pull its image', 'image not pulled'],
  evicted: ['failed', 'lost its pod', 'lost its pod'],
  'step-failed': ['failed', 'failed', 'failed'],
  invalid: ['failed', 'failed', 'failed'],
};

const MOST_TASKS = 8;

/** Undefined while the run is still going. */
export function explainRun(run: RunModel): RunExplanation | undefined {
  const { state } = run;
  const outcome = outcomeOf(state);
  if (!outcome) return undefined;
  const { cause, tasks, failures } = outcome;
  const [summary, headline] = verdict(run, outcome);
  const told = [...failures, ...tasks.filter((task) => task.phase === 'succeeded' && task.attempts.length > 1)];
  const lines = compact(
    headline,
    ...told.slice(0, MOST_TASKS).map((task) => taskLine(run, task)),
    told.length > MOST_TASKS && `${told.length - MOST_TASKS} more tasks failed or were retried.`,
    formatUnstarted(outcome),
    state.hidden ?? formatCleanup(cleanupOf(state)),
  );
  return { ending: cause ? CAUSES[cause][0] : 'succeeded', summary, lines };
}

export function formatUnstarted({ cause, tasks }: Outcome): string | undefined {
  const skipped = tasks.filter(({ phase, cleanup }) => phase === 'skipped' && !cleanup);
  return skipped.length ? `${cause ? 'Never started' : 'Skipped'}: ${labelsOf(skipped)}.` : undefined;
}

const labelsOf = (tasks: Task[]): string => formatList([...new Set(tasks.map(({ label }) => label))]);

const after = ({ start, end }: Period): string => (start && end ? ` after ${formatSeconds((end - start) / 1000)}` : '');

export function formatBudget(run: RunModel, budget: SharedBudget | undefined): string {
  const limit = budget && run.find(budget)?.work.limit;
  if (!limit) return budget ? "the run's budget" : 'the budget of the run that it belongs to';
  const size = isKnown(limit.amount) ? ` (${compact(time(limit.amount), limit.detail).join(': ')})` : '';
  return unquoted(limit.label + size);
}

export function verdict(
  run: RunModel,
  { cause, culprit, spent, failures }: Outcome,
): [summary: string, headline: string] {
  const { state } = run;
  if (!cause) {
    const tolerated = failures.length ? `, with ${labelsOf(failures)} allowed to fail` : '';
    return ['succeeded', `Succeeded${after(state)}${tolerated}.`];
  }
  if (culprit) {
    const what = `${culprit.label} ${CAUSES[cause][1]}`;
    return [what, `Failed${after(state)}, because ${what}.`];
  }
  if (cause === 'stopped') {
    const how = state.stop && state.terms ? ` (${MODE_LABELS[state.stop].toLowerCase()})` : '';
    return ['stopped on request', `Stopped on request${how}, not by a budget.`];
  }
  if (cause === 'run-timeout') {
    const [first, later] = [formatBudget(run, spent[0]), spent.slice(1).map((budget) => formatBudget(run, budget))];
    const cutNothing = state.cleanupStart && !failures.length && !spent[0]?.over.includes('cleanup');
    const isKnownWhole = state.tasks.every(({ phase }) => phase !== 'unknown');
    const note =
      cutNothing && isKnownWhole ? ' No task was cut, but passing that budget fails the run all the same.' : '';
    return [
      `out of time: ${first}`,
      `Out of time: ${first} ran out${later.length ? `, and then ${formatList(later)}` : ''}.${note}`,
    ];
  }
  const reason = state.reason && state.reason !== 'Failed' ? ` (${state.reason})` : '';
  return [
    `failed${reason}`,
    `Failed${after(state)}${reason}: ${brief(state.message ?? 'no reason was given', 400).replace(/\.?$/, '.')}`,
  ];
}

export function taskLine(run: RunModel, task: Task): string {
  const last = task.attempts.at(-1);
  if (!last && task.phase === 'cut') return `${task.label} ${formatFate(run, task, unmadeAttempt(task))}.`;
  if (!last) return `${task.label} failed: ${brief(task.message ?? 'no reason was given', 200)}.`;
  const retries = retriesOf(run, task);
  const total = typeof retries === 'number' ? retries + 1 : 1;
  const subject =
    Math.max(total, last.number) > 1 ? `${task.label}: ${formatAttempt(run, task, last.number)}` : task.label;
  if (task.phase === 'succeeded') return `${subject} succeeded.`;

  const next = last.number + 1;
  return compact(
    `${subject} ${formatFate(run, task, last)}${next <= total ? `, and ${formatAttempts(next, total)} never started` : ''}.`,
    task.cutBy && task.cause !== last.cause && `Then ${formatBudget(run, task.cutBy)} ran out.`,
    task.gaveUp && `The controller gave up: ${brief(task.gaveUp, 200)}.`,
    // The controller may already have made the retry's pod, and then never deletes it.
    last.cutWhile === 'retrying' && 'It was cut between attempts, so a pod may have been left behind.',
  ).join(' ');
}

/** Stands for the attempt that a task never got. */
export const unmadeAttempt = ({ phase, start, end, cause, message, wait }: Task): Attempt => ({
  ...{ phase, start, end, cause, message, wait },
  ...{ number: 1, cutWhile: 'pending', steps: [], tasks: [] },
});

/** The step that is to blame for an attempt's end. A pod's only container is none, nor is a step that only waited. */
export function stepAtFault(attempt: Attempt): Step | undefined {
  const { steps, cause, cutWhile, failedHelper } = attempt;
  if (mainContainerOf(attempt) || (cause && failedHelper?.cause === cause)) return undefined;
  const step = steps.find((one) => one.cause && one.cause === cause) ?? steps.find((one) => one.cause);
  return cutWhile && attempt.phase === 'cut' ? undefined : step;
}

/** What became of an attempt. It follows the task's name. */
export function formatFate(run: RunModel, task: Task, attempt: Attempt): string {
  const { cause, message, cutWhile, failedHelper, queuedSince } = attempt;
  const step = stepAtFault(attempt);
  const where =
    failedHelper && failedHelper.cause === cause ? ` in ${failedHelper.title}` : step ? ` in step ${step.name}` : '';
  const pending = attempt.isSuspension
    ? ' while it was suspended'
    : cutWhile === 'pending'
      ? ' while it was still pending'
      : '';
  const whole = { ...attempt, start: queuedSince ?? attempt.start };
  const waited = whole.end && secondsUsed(whole, whole.end);
  switch (cause) {
    case 'run-timeout':
      return `was cut${after(whole)} by ${formatBudget(run, task.cutBy)}${pending}`;
    case 'stopped':
      if (cutWhile !== 'pending') return `was stopped${after(attempt)}${pending}`;
      return `was stopped before it had started${waited ? `, after waiting ${formatSeconds(waited)}` : ''}`;
    case 'task-timeout':
    case 'never-started':
      return `reached its timeout${task.timeout ? ` of ${formatSeconds(task.timeout)}` : after(attempt)}${pending}`;
    case 'step-timeout':
      return `reached the timeout of step ${step?.name}`;
    case 'oom-killed':
      return `ran out of memory${where}`;
    default: {
      const why = (cause === 'step-failed' && step?.message) || message || 'no reason was given';
      const what = cutWhile && cause === 'invalid' ? 'could not start' : CAUSES[cause ?? 'step-failed'][1];
      return `${what}${where}${cutWhile ? '' : after(attempt)} (${brief(why, 300).replace(/[.:]$/, '')})`;
    }
  }
}
