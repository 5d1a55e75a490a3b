import { StringDecoder } from 'node:string_decoder';
import { messageOf, type KubeObject } from '../../core/base';
import { list, slim, type Selection } from './api';
import type { Connection } from './connection';
import { ClusterError, hasStatus, isProblem, refusalError } from './errors';
import { AbandonedLogin } from './program';
import { backoff, deadline, sleep } from './time';

export type WatchEvent<T> =
  /** Everything there is: first, and again after each fault. It replaces what was known, and ends being stale. */
  | { type: 'listed'; items: T[] }
  | { type: 'changed' | 'deleted'; item: T }
  /** Changes may be missed from now on. The watch keeps trying. */
  | { type: 'stale'; error: ClusterError };

/** The server ends each request after this long, so a connection that died silently is noticed soon after. */
const REQUEST_SECONDS = 45;
const GRACE_SECONDS = 10;
/** For faults that only a person can mend. Trying a login sooner would keep opening their browser. */
const SLOW_RETRY = 60_000;

/** Follows a collection until `signal` fires, whatever goes wrong. Rejects only if `listener` throws. */
export async function watch<T extends KubeObject>(
  connection: Connection,
  selection: Selection,
  signal: AbortSignal,
  listener: (event: WatchEvent<T>) => void,
): Promise<void> {
  for await (const event of events<T>(connection, selection, signal)) {
    if (!signal.aborted) listener(event);
  }
}

async function* events<T extends KubeObject>(
  connection: Connection,
  selection: Selection,
  signal: AbortSignal,
): AsyncIterable<WatchEvent<T>> {
  for (let failures = 0; !signal.aborted;) {
    let listedAt = Infinity;
    try {
      const { items, resourceVersion } = await list<T>(connection, selection, { signal });
      listedAt = Date.now();
      yield { type: 'listed', items };
      yield* changes<T>(connection, selection, resourceVersion, signal);
    } catch (caught) {
      if (signal.aborted) return;
      const error = caught instanceof ClusterError ? caught : new ClusterError('unreachable', messageOf(caught));
      // A list that works says nothing about the watch after it, so only a watch that lasted resets the backoff.
      if (Date.now() - listedAt > 10_000) failures = 0;
      // An expired version is routine, and the list that follows mends it at once.
      if (failures > 0 || !hasStatus(error, 410)) yield { type: 'stale', error };
      const slow = isProblem(error, 'not-installed', 'forbidden') || (isProblem(error, 'login') && !error.status);
      // After Cancel a try starts nothing, and so can notice at once that the user has logged in elsewhere in the editor.
      const pause = error instanceof AbandonedLogin ? 1000 : slow ? SLOW_RETRY : backoff(failures++);
      const wait = Math.max(pause, (error.retryAfterSeconds ?? 0) * 1000);
      await sleep(wait, signal).catch(() => undefined);
    }
  }
}

async function* changes<T extends KubeObject>(
  connection: Connection,
  selection: Selection,
  resourceVersion: string,
  signal: AbortSignal,
): AsyncIterable<WatchEvent<T>> {
  const { labelSelector, fieldSelector } = selection;
  const query = { labelSelector, fieldSelector, watch: true, allowWatchBookmarks: true };
  for (;;) {
    const limit = deadline((REQUEST_SECONDS + GRACE_SECONDS) * 1000, signal);
    const openedAt = Date.now();
    try {
      // Opening has limits of its own, and may wait for a login.
      const body = await limit.excluding(
        connection.stream(selection, {
          signal: limit.signal,
          query: { ...query, resourceVersion, timeoutSeconds: REQUEST_SECONDS },
        }),
      );
      for await (const line of lines(body)) {
        const { type, object } = JSON.parse(line) as { type: string; object: T & { code?: number } };
        if (type === 'ERROR') {
          const [status, text] = [object.code ?? 500, JSON.stringify(object)];
          throw refusalError({ context: connection.context, verb: 'watch', target: selection, status, text });
        }
        resourceVersion = object.metadata.resourceVersion;
        if (type !== 'BOOKMARK') yield { type: type === 'DELETED' ? 'deleted' : 'changed', item: slim(object) };
      }
    } catch (error) {
      if (limit.expired()) throw new ClusterError('timeout', `Context "${connection.context}" has stopped answering.`);
      if (error instanceof SyntaxError)
        throw new ClusterError('unreachable', `Context "${connection.context}" broke off.`);
      throw error;
    } finally {
      limit.end();
    }
    // Something in between may end every watch at once.
    await sleep(Math.max(0, openedAt + 1000 - Date.now()), signal);
  }
}

async function* lines(chunks: AsyncIterable<Buffer>): AsyncIterable<string> {
  const decoder = new StringDecoder();
  let partial = '';
  for await (const chunk of chunks) {
    const parts = decoder.write(chunk).split('\n');
    parts[0] = partial + parts[0];
    partial = parts.pop()!;
    yield* parts.filter(Boolean);
  }
}
