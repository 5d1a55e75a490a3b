/** Prints each step's log as it comes, until the run has ended. Meanwhile its pods are measured, for its history. */
import colors from 'picocolors';
import { RunMonitor } from '../../cluster/inspect';
import { abortable, deadline, sleep, type Connection } from '../../cluster/kube';
import { Log, type LogSource } from '../../cluster/logs/log';
import { ownLines } from '../../cluster/logs/text';
import { Run, RunStore, WatchedRuns, type WatchedRun } from '../../cluster/runs';
import { compact, formatElapsed, formatList } from '../../core/base';
import {
  allTasks,
  deadlinesOf,
  formatWait,
  isActive,
  mainContainerOf,
  secondsLeft,
  secondsUsed,
  subjectOf,
} from '../../core/run';
import { inert } from '../terminal';
import { progress, say } from './output';

const PAINTS = [colors.cyan, colors.magenta, colors.green, colors.yellow, colors.blue];
/** For the logs of the last steps to be read to their end. */
const LAST_WORDS_MS = 10_000;
const TICK_MS = 250;

export class Follower {
  private readonly runs = new WatchedRuns();
  private readonly watched: WatchedRun;
  private readonly monitor: RunMonitor;
  private readonly closed = new AbortController();
  /** By pod and container. */
  private readonly logs = new Map<string, Promise<void>>();

  constructor(
    private readonly connection: Connection,
    run: Run,
    private readonly print: (...lines: string[]) => void,
  ) {
    this.watched = this.runs.add(new RunStore(connection, run.state.namespace), run);
    this.monitor = new RunMonitor(this.watched);
    this.runs.onDidChange(() => this.openLogs(this.watched.run, ''));
  }

  get run(): Run {
    return this.watched.run;
  }

  /** Resolves to false if the run was deleted before it ended. */
  async untilEnded(signal: AbortSignal): Promise<boolean> {
    const { watched } = this;
    while (!watched.settled) {
      const refusal = watched.store.staleness(watched.run.object);
      if (refusal?.problem === 'forbidden') throw new Error(`${refusal.message} The run goes on unwatched.`);
      this.showProgress();
      await sleep(TICK_MS, signal);
    }
    progress('');
    const limit = deadline(LAST_WORDS_MS, signal);
    await abortable(Promise.all(this.logs.values()), limit.signal).catch(() => signal.throwIfAborted());
    limit.end();
    return !isActive(watched.run.state);
  }

  close(): void {
    this.closed.abort();
    this.monitor.dispose();
    this.runs.dispose();
  }

  private showProgress(): void {
    const { run, stale } = this.watched;
    const now = Date.now();
    const going = allTasks(run.state.tasks).flatMap(({ label, attempts }) => {
      const last = attempts.at(-1);
      if (!last || !isActive(last) || last.tasks.length) return [];
      return last.wait ? `${label} is pending: ${formatWait(last.wait)}` : `${label} is running`;
    });
    const state = stale
      ? `Stale, reconnecting. ${stale}`
      : run.state.wait && !going.length
        ? `Pending: ${formatWait(run.state.wait)}`
        : formatList(going, 3);
    const [used, left] = [secondsUsed(run.state, now), secondsLeft(deadlinesOf(run, subjectOf(run)), now)];
    const clock =
      !stale &&
      used !== undefined &&
      `${formatElapsed(used)}${left === undefined ? '' : `, ${formatElapsed(left)} left`}`;
    progress(compact(clock && `[${clock}]`, state).join(' '), state);
  }

  private openLogs(run: Run, within: string): void {
    for (const task of allTasks(run.state.tasks)) {
      const child = run.children.find(({ kind, metadata }) => kind === run.state.kind && metadata.name === task.id);
      if (child) this.openLogs(this.watched.store.get(child.metadata.uid) ?? new Run(child), `${within}${task.label}/`);
      for (const attempt of task.attempts) {
        for (const { name, container, phase } of attempt.steps) {
          const key = `${attempt.pod}/${container}`;
          if (!attempt.pod || attempt.cutWhile || phase === 'pending' || phase === 'skipped' || this.logs.has(key))
            continue;
          const label = compact(
            within + task.label,
            !mainContainerOf(attempt) && name,
            attempt.number > 1 && `attempt ${attempt.number}`,
          ).join(' : ');
          this.logs.set(key, this.stream({ namespace: run.state.namespace, pod: attempt.pod, container }, label));
        }
      }
    }
  }

  private async stream(source: LogSource, label: string): Promise<void> {
    const prefix = PAINTS[this.logs.size % PAINTS.length]!(inert(`[${label}]`));
    // The steps of one pod follow each other, and so must their lines.
    const earlier = [...this.logs].flatMap(([key, done]) => (key.startsWith(`${source.pod}/`) ? done : []));
    await Promise.race([Promise.all(earlier), sleep(LAST_WORDS_MS / 5)]);
    const show = (text: string): void => {
      if (text) this.print(...ownLines(this.run.state.kind, text).map((line) => `${prefix} ${inert(line, '\t')}`));
    };
    const log: Log = new Log(
      this.connection,
      source,
      () => show(log.buffer.take()),
      () => false,
    );
    await log.follow(this.closed.signal);
    show(log.buffer.text);
    if (log.state === 'refused') say(`The log of ${label} cannot be read. ${log.problem}`);
  }
}
