// Holds logs in memory, because Tekton deletes the pod of a timed-out or cancelled attempt and its logs with it.
import { allTasks, isActive, type RunState } from '../../core/run';
import { abortable, deadline, type Connection } from '../kube';
import { Log, type LogSource } from './log';

const MAX_KEPT_CHARACTERS = 64 * 2 ** 20;
const MAX_STREAMS = 32;
const CATCH_UP_MS = 5000;

export interface Limits {
  characters: number;
  streams: number;
}

interface Entry {
  key: string;
  log: Log;
  /** The uid of its run. */
  run: string;
  /** Whether it is wanted for its run's sake, and not only by a reader. */
  kept: boolean;
  readers: Set<() => void>;
  reading?: { stop: AbortController; caughtUp: Promise<void> };
}

export class LogKeeper {
  /** Oldest first. */
  private readonly entries = new Map<string, Entry>();
  /** The pods that were seen alive, by run. */
  private readonly live = new Map<string, Set<string>>();
  /** The runs that may yet make pods. */
  private readonly going = new Map<string, RunState>();
  private trimming?: NodeJS.Immediate;

  constructor(private readonly limits: Limits = { characters: MAX_KEPT_CHARACTERS, streams: MAX_STREAMS }) {}

  /** Starts on each step that has begun in an attempt that is, or was seen to be, under way. Call it at each change. */
  keep(connection: Connection, run: RunState): void {
    const live = this.live.get(run.uid) ?? new Set<string>();
    this.live.set(run.uid, live);
    this.going.set(run.uid, run);
    for (const attempt of allTasks(run.tasks).flatMap(({ attempts }) => attempts)) {
      const { pod } = attempt;
      if (!pod || !(isActive(attempt) || live.has(pod))) continue;
      live.add(pod);
      for (const { phase, container } of attempt.steps) {
        const source = { namespace: run.namespace, pod, container };
        const seen = `${pod}/${container}`;
        // Once only, so that a log dropped for room is not fetched over and over.
        if (phase === 'pending' || phase === 'skipped' || live.has(seen)) continue;
        live.add(seen);
        this.entry(connection, run.uid, source).kept = true;
      }
    }
    this.schedule();
  }

  /** Resolves when the run's logs have been read up to now, or after five seconds: a stop must not wait on them. */
  async catchUp(connection: Connection, run: RunState, signal?: AbortSignal): Promise<void> {
    this.keep(connection, run);
    const limit = deadline(CATCH_UP_MS, signal);
    const unfinished = [...this.entries.values()].filter((entry) => entry.run === run.uid && !entry.log.finished);
    const reads = unfinished.map((entry) => (entry.reading ?? this.start(entry, false)).caughtUp);
    await abortable(Promise.all(reads), limit.signal).catch(() => undefined);
    limit.end();
  }

  /** Follows a log for a reader, whatever the limits, until `close`. */
  open(connection: Connection, run: string, source: LogSource, onChange: () => void): { log: Log; close(): void } {
    const entry = this.entry(connection, run, source);
    entry.readers.add(onChange);
    if (!entry.reading && (!entry.log.finished || entry.log.state === 'refused')) this.start(entry, true);
    return {
      log: entry.log,
      close: () => {
        entry.readers.delete(onChange);
        if (!entry.kept && !entry.readers.size) this.drop(entry);
      },
    };
  }

  /** The run has been deleted, so no pod of it is to be waited for. */
  abandon(run: string): void {
    this.going.delete(run);
  }

  /** Lets go of a run's logs, except those being read. */
  forget(run: string): void {
    this.live.delete(run);
    this.abandon(run);
    for (const entry of this.entries.values()) {
      if (entry.run !== run) continue;
      entry.kept = false;
      if (!entry.readers.size) this.drop(entry);
    }
  }

  dispose(): void {
    for (const entry of this.entries.values()) this.drop(entry);
  }

  private entry(connection: Connection, run: string, source: LogSource): Entry {
    const key = [run, source.pod, source.container].join('/');
    const readers = new Set<() => void>();
    const onChange = (): void => {
      readers.forEach((reader) => reader());
      this.trimming ??= setImmediate(() => this.trim());
    };
    const entry = this.entries.get(key) ?? {
      key,
      run,
      kept: false,
      readers,
      log: new Log(connection, source, onChange, () => mayYetMake(this.going.get(run), source.pod)),
    };
    this.entries.set(key, entry);
    return entry;
  }

  private schedule(): void {
    const all = [...this.entries.values()];
    let free = this.limits.streams - all.filter(({ reading }) => reading).length;
    for (const entry of all) {
      if (!entry.reading && !entry.log.finished && (entry.readers.size || free-- > 0)) this.start(entry, true);
    }
  }

  private start(entry: Entry, follow: boolean): NonNullable<Entry['reading']> {
    const stop = new AbortController();
    const caughtUp = entry.log.catchUp(stop.signal);
    void caughtUp
      .then(() => (follow && !entry.log.finished ? entry.log.follow(stop.signal) : undefined))
      .then(() => {
        entry.reading = undefined;
        this.schedule();
      });
    return (entry.reading = { stop, caughtUp });
  }

  /** Drops first what can be read again, and last what is lost for good or still growing. */
  private trim(): void {
    this.trimming = undefined;
    const all = [...this.entries.values()];
    let excess = all.reduce((sum, { log }) => sum + log.buffer.size, 0) - this.limits.characters;
    if (excess <= 0) return;
    const worth = ({ log }: Entry): number => (log.state === 'complete' ? 0 : log.finished ? 1 : 2);
    for (const entry of all.filter(({ readers }) => !readers.size).sort((a, b) => worth(a) - worth(b))) {
      if (excess <= 0) return;
      excess -= entry.log.buffer.size;
      this.drop(entry);
    }
  }

  private drop(entry: Entry): void {
    entry.reading?.stop.abort();
    this.entries.delete(entry.key);
  }
}

/** A status can name a pod before it exists, as Argo's does behind a lock, or only afterwards. */
const mayYetMake = (run: RunState | undefined, pod: string): boolean =>
  run !== undefined &&
  isActive(run) &&
  allTasks(run.tasks).every(({ attempts }) => attempts.every((one) => one.pod !== pod || one.phase === 'pending'));
