// The wait before the cordon, for the runs that a cordon would harm. The nodes stay open and nothing is evicted.
import { messageOf, type TaintChange } from '../../core/base';
import { isFinished, readRun } from '../../core/engines';
import { ClusterError, deadline, isProblem, orWhyNot, sleep, type Connection } from '../kube';
import { getRun, requestStop } from '../runs';
import { evictionErrorOf } from './eviction';
import { runKey } from './pipeline';
import { formatTies, harmOf, isAwaited, isDrawn, type PlannedRun } from './run-plan';
import type { NodeSnapshot } from './snapshot';
import { taint } from './update';

export interface RunReport extends Pick<PlannedRun, 'kind' | 'namespace' | 'name' | 'reasons'> {
  /** `released` no longer needs the nodes. `held` could not be stopped. */
  stage: 'waiting' | 'stopping' | 'held' | 'released' | 'at-risk';
  /** Whether waiting alone will not release it. */
  stuck: boolean;
  /** Whether this drain asked it to stop. */
  stopped: boolean;
}

/** Without it, new runs would go on starting on the node, and in a busy cluster the wait would never end. */
export const WAITING_TAINT = { key: 'pipeline-headroom/draining', effect: 'PreferNoSchedule' } as const;

const ADD: TaintChange = { action: 'add', value: '', ...WAITING_TAINT };
const REMOVE: TaintChange = { action: 'remove', ...WAITING_TAINT };

/** For taking the taint off, which must also follow a Cancel. */
const TIDYING = 3000;

export class RunWait {
  private readonly runs = new Map<string, { planned: PlannedRun; report: RunReport }>();
  private readonly stopped = new Set<string>();
  /** The nodes that have, or may have, the taint. */
  private readonly tainted = new Set<string>();
  private mayTaint = true;

  constructor(private readonly connection: Connection) {}

  reports(): RunReport[] {
    return [...this.runs.values()].map(({ report }) => report);
  }

  get hasStopped(): boolean {
    return this.stopped.size > 0;
  }

  /** Takes the runs that are tied now. */
  async note(planned: PlannedRun[], snapshots: NodeSnapshot[], signal: AbortSignal): Promise<void> {
    // One may be left from a drain whose editor was closed.
    for (const { node } of snapshots)
      if (node.spec.taints?.some(({ key }) => key === WAITING_TAINT.key)) this.tainted.add(node.metadata.name);
    for (const run of planned) {
      if (run.action === 'risk')
        this.report(run, 'at-risk', [`Before the drain: ${formatTies(run.ties).join(' ')}`, harmOf(run.ties)]);
      else if (this.stopped.has(runKey(run))) this.report(run, 'stopping', [STOPPING, ...formatTies(run.ties)]);
      else this.report(run, 'waiting', run.reasons, !!run.stuck);
    }
    const tied = new Set(planned.map(runKey));
    for (const [key, { planned: run, report }] of this.runs) {
      if (tied.has(key) || report.stage === 'released') continue;
      this.report(run, 'released', [await this.whyReleased(run, signal)]);
    }
  }

  /** Does what the plan says for the runs. False if one of them cannot be stopped. */
  async act(planned: PlannedRun[], signal: AbortSignal): Promise<boolean> {
    const awaited = planned.filter(isAwaited);
    // It would also steer away the pods of a run that only luck or a preference brings back to its data.
    const loose = new Set(awaited.flatMap((run) => (isDrawn(run.ties) ? [] : run.ties.map(({ node }) => node))));
    for (const node of new Set(awaited.flatMap(({ ties }) => ties.map((tie) => tie.node)))) {
      if (loose.has(node)) await this.untaint(node, signal);
      else await this.steerAwayFrom(node, signal);
    }
    for (const run of awaited)
      if (run.action === 'stop' && !this.stopped.has(runKey(run))) await this.stop(run, signal);
    return !this.reports().some(({ stage }) => stage === 'held');
  }

  /** Resolves to the nodes that may still have the taint. */
  async tidy(): Promise<string[]> {
    const limit = deadline(TIDYING);
    await Promise.allSettled([...this.tainted].map((node) => this.untaint(node, limit.signal)));
    limit.end();
    return [...this.tainted];
  }

  private report(planned: PlannedRun, stage: RunReport['stage'], reasons: string[], stuck = stage === 'held'): void {
    const { kind, namespace, name } = planned;
    this.runs.set(runKey(planned), {
      planned,
      report: { kind, namespace, name, stage, reasons, stuck, stopped: this.stopped.has(runKey(planned)) },
    });
  }

  private async whyReleased(run: PlannedRun, signal: AbortSignal): Promise<string> {
    const object = await orWhyNot(getRun(this.connection, run, signal));
    if (isProblem(object, 'not-found')) return 'It has been deleted.';
    if (object instanceof ClusterError)
      return 'No pod of it is left alive there, and the run itself could not be read.';
    if (!isFinished(object)) return 'It had no more pods to start that need the node.';
    const { reason, phase } = readRun(object);
    return `It has ended: ${reason ?? phase}.`;
  }

  private async stop(run: PlannedRun, signal: AbortSignal): Promise<void> {
    try {
      await requestStop(this.connection, run, { mode: 'cleanup', signal });
      this.stopped.add(runKey(run));
      this.report(run, 'stopping', [STOPPING, ...formatTies(run.ties)]);
    } catch (error) {
      const { kind, reason } = evictionErrorOf(error);
      this.report(run, kind === 'fatal' ? 'held' : 'stopping', [`It could not be stopped. ${reason}`], true);
    }
  }

  private async steerAwayFrom(node: string, signal: AbortSignal): Promise<void> {
    if (!this.mayTaint || this.tainted.has(node)) return;
    this.tainted.add(node);
    await taint(this.connection, node, [ADD], signal).catch((error: unknown) => {
      if (!(error instanceof ClusterError) || (error.status ?? 500) >= 500) throw error;
      this.tainted.delete(node);
      this.mayTaint = false;
      // The cordon takes the same right, and it is better to learn so before the wait than after it.
      if (isProblem(error, 'forbidden'))
        throw new Error(`Could not cordon ${node}, so nothing was evicted. ${messageOf(error)}`, { cause: error });
    });
  }

  private async untaint(node: string, signal: AbortSignal): Promise<void> {
    if (!this.tainted.has(node)) return;
    await taint(this.connection, node, [REMOVE], signal);
    this.tainted.delete(node);
  }
}

const STOPPING = 'It was asked to stop, and has yet to end.';

/** The longer that a look at the cluster takes, the less often it is taken. */
export const pauseAfter = (tookMs: number, signal: AbortSignal): Promise<void> =>
  sleep(Math.min(Math.max(1000, 5 * tookMs), 30_000), signal);
