import { deadline } from '../kube';

/** A sleep that something else can end early. A `wake` with nobody waiting ends the next wait at once. */
export class Wakeup {
  private woken = false;
  private resolve?: () => void;

  wake(): void {
    this.woken = true;
    this.resolve?.();
  }

  /** Rejects with the signal's reason. */
  async wait(ms: number, signal: AbortSignal): Promise<void> {
    if (!this.woken && !signal.aborted) {
      const limit = deadline(ms, signal);
      await new Promise<void>((resolve) => {
        this.resolve = resolve;
        limit.signal.addEventListener('abort', () => resolve());
      });
      limit.end();
    }
    this.woken = false;
    signal.throwIfAborted();
  }
}

export type Pacer = <T>(request: () => Promise<T>) => Promise<T>;

/**
 * Keeps thousands of dead pods from opening a connection each. A place is held for one request, never across a retry,
 * and for `holdMs` at most, so that not even a webhook that hangs can keep another pod waiting.
 */
export function pacer(places: number, holdMs: number): Pacer {
  const queue: (() => void)[] = [];
  return async (request) => {
    if (places > 0) places--;
    else await new Promise<void>((enter) => queue.push(enter));
    const hold = deadline(holdMs);
    hold.signal.addEventListener('abort', () => (queue.length ? queue.shift()!() : places++));
    try {
      return await request();
    } finally {
      hold.end();
    }
  };
}
