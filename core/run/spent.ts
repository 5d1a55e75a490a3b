/** Where a run's time went, as rows on one axis. Times are seconds from its creation. */
import { compact, formatSeconds, unquoted } from '../base';
import type { Blame } from './causes';
import { budgetDeadlines, deadlinesOf } from './deadlines';
import { CAUSES } from './explain';
import { formatAttempt } from './retry';
import {
  allTasks,
  isActive,
  labeller,
  mainContainerOf,
  type Attempt,
  type Period,
  type Phase,
  type RunModel,
  type Task,
} from './state';
import { timePending } from './waiting';

export interface Stretch {
  kind: 'queued' | 'pending' | 'work' | 'backoff' | 'suspended';
  start: number;
  end: number;
}

export interface TimeRow {
  label: string;
  /** 1 for a part of the row above: an attempt, its wait or a step. */
  depth: number;
  phase: Phase;
  stretches: Stretch[];
  /** Its times and its fate, in words. */
  text: string;
}

export interface TimeSpent {
  rows: TimeRow[];
  /** The limits that bear on it. One that is far beyond `end` is not to be drawn. */
  limits: { label: string; at: number }[];
  end: number;
  /** How many tasks have no row. They are the shortest of those that succeeded. */
  omitted: number;
}

const MOST_TASKS = 10;
const MOST_PARTS = 6;
const WORDS = {
  queued: 'queued',
  pending: 'Pending',
  work: 'at work',
  backoff: 'between attempts',
  suspended: 'suspended',
};

export function timeSpent(run: RunModel, created: number, blames: Blame[], now: number): TimeSpent {
  const { state } = run;
  const last = state.end ?? now;
  const labelOf = labeller(state.tasks);
  const since = (time: number): number => Math.max(0, time - created) / 1000;
  const stretch = (kind: Stretch['kind'], start?: number, end = last): Stretch[] =>
    start && end > start ? [{ kind, start: since(start), end: since(end) }] : [];
  // Times are in whole seconds, and work that took less still took place.
  const busy = (kind: Stretch['kind'], start?: number, end = last): Stretch[] =>
    start ? [{ kind, start: since(Math.min(start, end)), end: since(end) }] : [];
  const stretchesOf = (attempt: Attempt): Stretch[] => {
    const { queuedSince, start, end, phase, cutWhile, isSuspension } = attempt;
    const began = start && start + timePending(attempt, now);
    return [
      ...stretch('queued', queuedSince, start ?? end),
      ...stretch('pending', start, began),
      ...(cutWhile || phase === 'pending' ? [] : busy(isSuspension ? 'suspended' : 'work', began, end)),
    ];
  };
  const row = (label: string, depth: number, period: Period, stretches: Stretch[], note?: string | false): TimeRow => ({
    label,
    depth,
    phase: period.phase,
    stretches,
    text: compact(formatStretches(stretches), note, fateOf(period)).join(', '),
  });

  const taskRow = (task: Task): TimeRow => {
    const { attempts } = task;
    // After a last attempt that failed for good, the controller only takes its time to say so.
    const awaitsRetry = isActive(task) || task.cause !== attempts.at(-1)?.cause;
    const pauses = attempts.map(({ end }, index) => {
      const next = attempts[index + 1];
      return next || awaitsRetry ? stretch('backoff', end, next?.queuedSince ?? next?.start ?? task.end) : [];
    });
    const stretches = attempts.flatMap((attempt, index) => [...stretchesOf(attempt), ...pauses[index]!]);
    const whole = attempts.length ? stretches : stretch('pending', task.start, task.end);
    return row(
      task.cleanup ? `${labelOf(task)} (cleanup)` : labelOf(task),
      0,
      task,
      whole,
      attempts.length > 1 && `${attempts.length} attempts`,
    );
  };
  const partRows = (task: Task): TimeRow[] => {
    const attempt = task.attempts.at(-1);
    const attempts = task.attempts.length > 1 ? task.attempts.slice(-MOST_PARTS) : [];
    const steps =
      attempt && !mainContainerOf(attempt) ? attempt.steps.filter(({ start }) => start && !attempt.cutWhile) : [];
    const kept = heaviest(steps, MOST_PARTS, (step) => (step.phase === 'succeeded' ? lengthOf(step) : Infinity));
    return [
      ...attempts.map((one) => row(formatAttempt(run, task, one.number), 1, one, stretchesOf(one))),
      // Argo dates a container by when its controller made the pod, and by when it next looked.
      ...kept.map((step) => {
        const [start, end] = [
          Math.max(step.start!, attempt!.workStart ?? 0),
          Math.min(step.end ?? last, attempt!.end ?? last),
        ];
        return row(`step ${step.name}`, 1, step, busy('work', start, end));
      }),
    ];
  };

  const [root] = blames;
  const tasks = allTasks(state.tasks).filter(
    (task) => startOf(task) && task.phase !== 'skipped' && !task.attempts.some((one) => one.tasks.length),
  );
  const weight = (task: Task): number =>
    lengthOf(task, now) + (task === root?.task ? 3e12 : task.phase !== 'succeeded' ? 2e12 : task.cleanup ? 1e12 : 0);
  const shown = heaviest(tasks, MOST_TASKS, weight).sort((a, b) => startOf(a)! - startOf(b)!);
  const queue = stretch('queued', created, state.start).filter(({ end }) => end >= 3);
  const rows = [
    ...queue.map((one) => row('before its start', 0, { phase: state.start ? 'succeeded' : 'pending' }, [one])),
    ...shown.flatMap((task) => [taskRow(task), ...(task === root?.task || tasks.length === 1 ? partRows(task) : [])]),
  ];

  const timed = blames.find(({ cause }) => cause === 'task-timeout');
  const own = timed && deadlinesOf(run, timed).filter(({ kind }) => kind === 'timeout' || kind === 'window');
  const deadlines = [
    ...budgetDeadlines(run, state.budgets),
    ...(own ?? []).filter(({ end }) => Math.abs(end - (timed?.attempt?.end ?? 0)) < 15_000),
  ];
  const limits = deadlines
    .map(({ name, start, end }) => ({
      label: `${unquoted(name)} (${formatSeconds((end - start) / 1000)})`,
      at: since(end),
    }))
    .sort((a, b) => a.at - b.at);
  const used = Math.max(since(last), 1, ...rows.flatMap(({ stretches }) => stretches.map(({ end }) => end)));
  const end = Math.max(used, ...limits.flatMap(({ at }) => (at <= used * 1.5 ? at : [])));
  return { rows, limits, end, omitted: tasks.length - shown.length };
}

const startOf = ({ attempts, start }: Task): number | undefined => attempts[0]?.queuedSince ?? start;

const lengthOf = ({ start = 0, end }: Period, now = start): number => (end ?? now) - start;

/** The `most` with the greatest weight, in their own order. */
function heaviest<T>(items: T[], most: number, weight: (item: T) => number): T[] {
  const kept = new Set(items.toSorted((a, b) => weight(b) - weight(a) || 0).slice(0, most));
  return items.filter((item) => kept.has(item));
}

function fateOf(period: Period): string | undefined {
  if (period.cause) return CAUSES[period.cause][2];
  return isActive(period) ? 'still going' : period.phase === 'succeeded' ? undefined : period.phase;
}

function formatStretches(stretches: Stretch[]): string {
  const sums = Object.entries(WORDS).flatMap(([kind, words]) => {
    const own = stretches.filter((one) => one.kind === kind);
    const seconds = own.reduce((sum, { start, end }) => sum + end - start, 0);
    const length = seconds < 1 ? 'under 1s' : formatSeconds(Math.round(seconds));
    return seconds >= 1 || (own.length && kind === 'work') ? { kind, length, words } : [];
  });
  const [only, other] = sums;
  if (!only) return 'under 1s';
  return only.kind === 'work' && !other
    ? only.length
    : sums.map(({ length, words }) => `${length} ${words}`).join(', ');
}
