// Sets what has happened against what was allowed. The budgets themselves come from the language server.
import type { ActualAttempt, Allowance, AllowedWork, JsonObject, Seconds } from '../../core/protocol';
import { allTasks, isActive, type Attempt, type RunState, type Span, type Task } from './state';
import type { Run } from './store';
import { spell } from './words';

/** A run at one instant. */
export interface Moment {
  run: RunState;
  allowance?: Allowance | null;
  now: number;
}

/** The objects that `headroom/allowance` needs, without the bulk of a workflow's nodes. */
export function objectsOf({ object, children }: Run): JsonObject[] {
  const status = { ...object.status, nodes: undefined, compressedNodes: undefined };
  // A TaskRun's status holds the Task that it resolved.
  const tasks = new Map(children.map(({ spec, status }) => [spec?.taskRef?.name, status?.taskSpec]));
  const definitions = [...tasks].flatMap(([name, spec]) =>
    name && spec ? { apiVersion: 'tekton.dev/v1', kind: 'Task', metadata: { name }, spec } : [],
  );
  return [{ ...object, status }, ...definitions] as unknown as JsonObject[];
}

/** Changes whenever `objectsOf` could give another allowance. */
export function allowanceKey({ object, children }: Run): string {
  const stored = Object.keys(object.status ?? {}).filter((key) => /Spec$/.test(key));
  const borrowed = Object.keys((object.status as { storedTemplates?: object } | undefined)?.storedTemplates ?? {});
  const resolved = children.filter(({ spec, status }) => spec?.taskRef && status?.taskSpec);
  const { activeDeadlineSeconds } = (object.spec ?? {}) as { activeDeadlineSeconds?: number };
  return [stored, borrowed.length, resolved.length, activeDeadlineSeconds].join();
}

function allowedWork({ work }: Task, allowance?: Allowance | null): AllowedWork | undefined {
  return allowance && Object.hasOwn(allowance.work, work) ? allowance.work[work] : undefined;
}

export function totalAttempts(task: Task, allowance?: Allowance | null): number | undefined {
  const retries = task.retries ?? allowedWork(task, allowance)?.retries;
  return typeof retries === 'number' ? retries + 1 : undefined;
}

export const secondsUsed = ({ start, end }: Span, now: number): number | undefined =>
  start === undefined ? undefined : Math.max(0, (end ?? now) - start) / 1000;

const endOf = (start?: number, limit?: Seconds): number =>
  start !== undefined && typeof limit === 'number' ? start + limit * 1000 : Infinity;

const secondsUntil = (end: number, now: number): number | undefined =>
  end === Infinity ? undefined : Math.max(0, end - now) / 1000;

/** When the budgets that a task shares with others end it. */
function sharedEnd({ run, allowance }: Moment, cleanup: boolean): number {
  // A lone TaskRun's limit is for each attempt, and Argo's deadline spares exit handlers.
  if (run.kind === 'TaskRun' || (run.kind === 'Workflow' && cleanup)) return Infinity;
  const phase = cleanup
    ? endOf(run.cleanupStart, allowance?.phases.finally)
    : endOf(run.start, allowance?.phases.tasks);
  return Math.min(endOf(run.start, allowance?.run), phase);
}

const attemptLimit = (task: Task, { allowance }: Moment): Seconds | undefined =>
  task.retries === undefined ? allowedWork(task, allowance)?.attempt : task.timeout;

/** Seconds until the first budget that can end what the run is now doing. Undefined if none is known to. */
export function runLeft(moment: Moment): number | undefined {
  const { run, now } = moment;
  const only = run.kind === 'TaskRun' ? run.tasks[0] : undefined;
  if (only) return attemptLeft(moment, only, only.attempts.at(-1)!);
  const active = run.tasks.filter(isActive);
  const cleaning = run.cleanupStart !== undefined || (active.length > 0 && active.every(({ cleanup }) => cleanup));
  return secondsUntil(sharedEnd(moment, cleaning), now);
}

export function attemptLeft(moment: Moment, task: Task, attempt: Attempt): number | undefined {
  const own = endOf(attempt.start, attemptLimit(task, moment));
  // `maxDuration` never cuts the first attempt.
  const window = attempt.number > 1 ? windowEnd(moment, task) : Infinity;
  return secondsUntil(Math.min(own, window, sharedEnd(moment, task.cleanup)), moment.now);
}

const windowEnd = ({ allowance }: Moment, task: Task): number =>
  endOf(task.attempts[0]?.start, allowedWork(task, allowance)?.window);

/** Says so when a task has a retry left that cannot get its time, even if the present attempt failed this instant. */
export function retryWarning(moment: Moment, task: Task): string | undefined {
  const { run, allowance, now } = moment;
  const work = allowedWork(task, allowance);
  const last = task.attempts.at(-1);
  const retries = task.retries ?? work?.retries;
  const hasRetry = last && (retries === 'unlimited' || (typeof retries === 'number' && retries >= last.number));
  if (!hasRetry || !isActive(task) || !isActive(run) || (run.stop && run.stop !== 'finish' && !task.cleanup)) return;

  const end = Math.min(sharedEnd(moment, task.cleanup), windowEnd(moment, task));
  if (end === Infinity) return undefined;
  const wait = work?.waits[Math.min(last.number, work.waits.length) - 1] ?? 0;
  const room = (end - Math.max((last.end ?? now) + wait * 1000, now)) / 1000;
  const next = `attempt ${last.number + 1}`;
  if (room < 1) return `No retry fits: the time is up before ${next} could start.`;
  if (work && room < work.floor)
    return `No retry fits: ${next} needs ${spell(work.floor)} and would get ${spell(room)}.`;

  // A timeout as long as the whole budget is a default that nobody chose, and would warn from the first second.
  const limit = attemptLimit(task, moment);
  const chosen = typeof limit === 'number' && endOf(task.cleanup ? run.cleanupStart : run.start, limit) < end;
  return chosen && room < limit
    ? `No full retry fits: ${next} would get ${spell(room)} of ${spell(limit)}.`
    : undefined;
}

/** For the timeline. */
export function actualAttempts(run: RunState, now: number): ActualAttempt[] {
  const origin = run.start;
  if (origin === undefined) return [];
  const since = (time: number): number => Math.max(0, time - origin) / 1000;
  return allTasks(run.tasks).flatMap(({ name, attempts }) =>
    attempts.flatMap(({ phase, start, end }): ActualAttempt[] => {
      if (start === undefined || phase === 'skipped' || phase === 'unknown') return [];
      const outcome = phase === 'pending' ? 'running' : phase;
      return [{ name, start: since(start), end: since(Math.max(start, end ?? now)), outcome }];
    }),
  );
}
