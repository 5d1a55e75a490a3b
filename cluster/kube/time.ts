import { setMaxListeners } from 'node:events';
import { setTimeout as timer } from 'node:timers/promises';

/** Rejects with the signal's own reason. */
export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  await timer(ms, undefined, { signal }).catch(() => signal?.throwIfAborted());
}

/** Stops waiting when the signal fires, for work that takes no signal itself. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

export interface Deadline {
  signal: AbortSignal;
  /** Whether the time ran out, as against the outer signal firing. */
  expired(): boolean;
  /** Stops the clock. The outer signal still applies. */
  lift(): void;
  /** Stops the clock for as long as `work` takes. */
  excluding<T>(work: Promise<T>): Promise<T>;
  /** Ends whatever still uses the signal. Always call it. */
  end(): void;
}

const LONGEST_TIMER = 2 ** 31 - 1;

// Not AbortSignal.any: on Node 20 it leaks from a long-lived signal, and loses a timeout signal to the collector.
export function deadline(ms: number, outer?: AbortSignal): Deadline {
  const controller = new AbortController();
  const follow = (): void => controller.abort(outer?.reason);
  const timeout = new DOMException('The time limit passed.', 'TimeoutError');
  const start = (left: number): NodeJS.Timeout =>
    setTimeout(() => controller.abort(timeout), Math.min(left, LONGEST_TIMER));
  let due = Date.now() + ms;
  let clock = start(ms);
  if (outer?.aborted) follow();
  // One operation's signal may cover hundreds of concurrent calls.
  if (outer) setMaxListeners(0, outer);
  outer?.addEventListener('abort', follow);
  return {
    signal: controller.signal,
    expired: () => controller.signal.reason === timeout,
    lift: () => clearTimeout(clock),
    excluding(work) {
      const left = Math.max(0, due - Date.now());
      clearTimeout(clock);
      return work.finally(() => {
        due = Date.now() + left;
        if (!controller.signal.aborted) clock = start(left);
      });
    },
    end: () => {
      clearTimeout(clock);
      outer?.removeEventListener('abort', follow);
      controller.abort();
    },
  };
}

/** Doubles from a quarter of a second up to fifteen, with jitter so that many editors do not return together. */
export const backoff = (failures: number): number => Math.min(250 * 2 ** failures, 15_000) * (0.75 + Math.random() / 4);
