/** Why something has not started. */
import { brief, formatList } from '../base';
import type { Work } from '../budget';
import { isActive, type Attempt, type Period, type RunModel, type Task, type Wait } from './state';

/** As it is said while it lasts, and as what was waited for. */
const WAITS: Record<Wait['on'], [present: string, awaited: string]> = {
  controller: ['its controller has not taken it up', 'its controller'],
  definition: ['its definition is being fetched', 'its definition'],
  lock: ['it waits for a lock', 'a lock'],
  turn: ['it waits for its turn', 'its turn'],
  quota: ["the namespace's quota has no room for its pod", "room in the namespace's quota"],
  node: ['no node takes its pod', 'a node'],
  volume: ['a volume cannot be mounted', 'a volume'],
  image: ['its image cannot be pulled', 'an image that could not be pulled'],
  sidecar: ['it waits for a sidecar to be ready', 'a sidecar to be ready'],
  start: ['its pod is starting', 'its pod to start'],
  other: ['it cannot start', 'its container to start'],
};

/** The first pattern that fits an engine's message. Its group, if it has one, is the detail. */
export function waitIn(message: string, patterns: [RegExp, Wait['on']][]): Wait {
  const [pattern, on = 'other'] = patterns.find(([candidate]) => candidate.test(message)) ?? [];
  return { on, detail: pattern ? pattern.exec(message)![1] : message };
}

/** The scheduler ends each refusal with what else it tried in vain. */
const AFTERTHOUGHTS = /\. (no new claims to deallocate|preemption: 0\/|not found$).*/s;

const inBrackets = ({ on, detail }: Wait): string =>
  detail
    ? ` (${brief(on === 'node' && detail.startsWith('0/') ? detail.replace(AFTERTHOUGHTS, '') : detail, 300)})`
    : '';

/** A pod gets no node while its claim is missing or unbound, but more nodes would not help. */
export const obstacleOf = ({ on, detail = '' }: Wait): Wait['on'] =>
  on === 'node' && /are available: (persistentvolumeclaim "|pod has unbound)/.test(detail) ? 'volume' : on;

export const formatWait = (wait: Wait): string => WAITS[obstacleOf(wait)][0] + inBrackets(wait);

export const formatAwaited = (wait: Wait): string => WAITS[obstacleOf(wait)][1] + inBrackets(wait);

/** The milliseconds before its own clock started. */
export const timeQueued = ({ queuedSince, start, end }: Period & Partial<Attempt>, now: number): number =>
  queuedSince ? Math.max(0, (start ?? end ?? now) - queuedSince) : 0;

/** The milliseconds before its work began, as far as they are known. */
export function timePending(
  { start, end, workStart, cutWhile, phase }: Period & Partial<Attempt>,
  now: number,
): number {
  const until = cutWhile || phase === 'pending' ? (end ?? now) : workStart;
  return start && until ? Math.max(0, until - start) : 0;
}

/** What a task with no attempt yet is waiting for, in words. */
export function formatPredecessors(run: RunModel, task: Task): string | undefined {
  // Tekton may not list it as skipped until the running tasks have ended.
  if (run.state.stop && (run.state.stop === 'now' || !task.cleanup)) return 'the stop skips it';
  const going = (task.parent?.attempts.at(-1)?.tasks ?? run.state.tasks).filter(isActive);
  if (task.cleanup) return going.some(({ cleanup }) => !cleanup) ? 'it runs after the other tasks' : undefined;
  const parts = run.find({ path: task.work.path.slice(0, -1) })?.work.parts ?? [];
  const own = parts.find(({ work }) => work === run.find(task.work)?.work);
  const earlier = new Set<Work | undefined>(own?.after.map((index) => parts[index]!.work));
  const names = going.filter(({ work }) => earlier.has(run.find(work)?.work)).map(({ label }) => label);
  return names.length ? `it waits for ${formatList(names)}` : undefined;
}
