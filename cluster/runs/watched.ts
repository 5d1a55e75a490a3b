// The runs that were started, opened or stopped from this window.
import { isFinished } from '../../core/engines';
import { allTasks, isActive, type RunObject } from '../../core/run';
import { isProblem, resourceOf, watch } from '../kube';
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
  /** It is gone from the cluster. What was read of it stays here, for the sake of its logs. */
  deleted: boolean;
}

export type WatchedEvent = { type: 'added' | 'changed' | 'settled' | 'deleted' | 'dismissed'; watched: WatchedRun };

interface Entry {
  watched: WatchedRun;
  release: () => void;
  /** A run that was just created may be newer than the store's list. */
  seen: boolean;
  sawItRun: boolean;
  timer?: NodeJS.Timeout;
  alone?: AbortController;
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
    const watched = { uid, context: store.connection.context, store, uri, run, settled: false, deleted: false };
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
    entry.alone?.abort();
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
    if (!store.loaded || watched.deleted) return;
    const latest = store.get(uid);
    if (entry.seen && !latest) return this.markDeleted(entry);
    entry.seen ||= !!latest;
    if (!latest) this.watchAlone(entry);

    const stale = store.staleness(watched.run.object)?.message;
    if ((latest && latest !== watched.run) || stale !== watched.stale) {
      Object.assign(watched, { run: latest ?? watched.run, stale });
      this.fire('changed', watched);
    }

    const over = (): boolean => isFinished(watched.run.object) && !allTasks(watched.run.state.tasks).some(isActive);
    if (stale || !over()) return;
    entry.timer ??= setTimeout(() => {
      this.watchAlone(entry);
      this.settle(entry);
    }, SETTLE_MS);
  }

  private settle({ watched, release }: Entry): void {
    watched.settled = true;
    release();
    this.fire('settled', watched);
  }

  /** Hears of the deletion of a run that the store does not follow, or has yet to show. */
  private watchAlone(entry: Entry): void {
    if (entry.alone) return;
    const { store, uid, run } = entry.watched;
    const { kind, metadata } = run.object;
    const selection = {
      resource: resourceOf(kind),
      namespace: store.namespace,
      fieldSelector: `metadata.name=${metadata.name}`,
    };
    const stop = (entry.alone = new AbortController());
    void watch<RunObject>(store.connection, selection, stop.signal, (event) => {
      // It is not worth a login that would open a browser, hours after the run ended.
      if (event.type === 'stale') return isProblem(event.error, 'login', 'forbidden') ? stop.abort() : undefined;
      const present = event.type === 'listed' ? event.items : event.type === 'changed' ? [event.item] : [];
      if (!present.some((item) => item.metadata.uid === uid)) this.markDeleted(entry);
    });
  }

  private markDeleted(entry: Entry): void {
    const { watched } = entry;
    clearTimeout(entry.timer);
    entry.alone?.abort();
    Object.assign(watched, { deleted: true, stale: 'The run has been deleted.' });
    if (!watched.settled) this.settle(entry);
    this.fire('deleted', watched);
  }

  private fire(type: WatchedEvent['type'], watched: WatchedRun): void {
    for (const listener of [...this.listeners]) listener({ type, watched });
  }
}
