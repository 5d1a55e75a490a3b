// The runs that were started, opened or stopped from this window.
import { isFinished } from '../../core/engines';
import { allTasks, isActive } from '../../core/run';
import type { Run } from './run';
import type { RunStore } from './store';

/** One object for as long as the run is watched; its fields change. */
export interface WatchedRun {
  readonly uid: string;
  readonly context: string;
  /** Also gives the connection and the namespace. */
  readonly store: RunStore;
  /** The file that it was started from. */
  uri?: string;
  run: Run;
  /** Why `run` is no longer current. */
  stale?: string;
  /** It has ended or been deleted, and will not change again. */
  settled: boolean;
}

export type WatchedEvent = { type: 'added' | 'changed' | 'settled' | 'dismissed'; watched: WatchedRun };

interface Entry {
  watched: WatchedRun;
  release(): void;
  /** A run that was just created may be newer than the store's list. */
  seen: boolean;
  sawItRun: boolean;
  timer?: NodeJS.Timeout;
}

export const MAX_WATCHED = 20;
/** A PipelineRun and its TaskRuns come on different watches, so the last news of a task can follow the run's end. */
const SETTLE_MS = 1500;

export class WatchedRuns {
  private readonly entries = new Map<string, Entry>();
  private readonly listeners = new Set<(event: WatchedEvent) => void>();

  all(): WatchedRun[] {
    return [...this.entries.values()].map(({ watched }) => watched);
  }

  get(uid: string): WatchedRun | undefined {
    return this.entries.get(uid)?.watched;
  }

  onDidChange(listener: (event: WatchedEvent) => void): { dispose(): void } {
    this.listeners.add(listener);
    return { dispose: () => this.listeners.delete(listener) };
  }

  add(store: RunStore, given: Run, uri?: string): WatchedRun {
    const { object } = given;
    const { uid } = object.metadata;
    const known = this.get(uid);
    if (known) return known;
    if (this.entries.size >= MAX_WATCHED) this.dismiss(this.leastNeeded().uid);

    const run = store.get(uid) ?? given;
    const watched = { uid, context: store.connection.context, store, uri, run, settled: false };
    const release = store.listen(() => this.update(entry));
    const entry: Entry = { watched, release, seen: false, sawItRun: !isFinished(object) };
    this.entries.set(uid, entry);
    this.fire('added', watched);
    this.update(entry);
    return watched;
  }

  dismiss(uid: string): void {
    const entry = this.entries.get(uid);
    if (!entry) return;
    clearTimeout(entry.timer);
    entry.release();
    this.entries.delete(uid);
    this.fire('dismissed', entry.watched);
  }

  dispose(): void {
    for (const uid of [...this.entries.keys()]) this.dismiss(uid);
  }

  /** A run that was seen going may have logs that exist nowhere else, so one that was only browsed goes first. */
  private leastNeeded(): WatchedRun {
    const entries = [...this.entries.values()];
    const spare = entries.find(({ sawItRun }) => !sawItRun) ?? entries.find(({ watched }) => watched.settled);
    return (spare ?? entries[0]!).watched;
  }

  private update(entry: Entry): void {
    const { watched } = entry;
    const { store, uid } = watched;
    if (!store.loaded) return;
    const latest = store.get(uid);
    const deleted = entry.seen && !latest;
    entry.seen ||= !!latest;

    const stale = deleted ? 'The run has been deleted.' : store.staleness(watched.run.object)?.message;
    if ((latest && latest !== watched.run) || stale !== watched.stale) {
      Object.assign(watched, { run: latest ?? watched.run, stale });
      this.fire('changed', watched);
    }

    const over = (): boolean => isFinished(watched.run.object) && !allTasks(watched.run.state.tasks).some(isActive);
    if (!deleted && (stale || !over())) return;
    entry.timer ??= setTimeout(() => {
      watched.settled = true;
      entry.release();
      this.fire('settled', watched);
    }, SETTLE_MS);
  }

  private fire(type: WatchedEvent['type'], watched: WatchedRun): void {
    for (const listener of [...this.listeners]) listener({ type, watched });
  }
}
