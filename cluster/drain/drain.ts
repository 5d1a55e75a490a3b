// Drains nodes in turn: plan them all, wait for the runs that are tied to them, cordon them all, then empty each.
import { formatList, messageOf, type Pod } from '../../core/base';
import { engineOf, runOfPod, serviceOf } from '../../core/engines';
import { ClusterError, deadline, isProblem, type Connection, type Deadline } from '../kube';
import { NodeDrain, untouched, type Ending } from './node-drain';
import type { Operation } from './operation';
import type { DrainOptions } from './options';
import { runName } from './pipeline';
import { blockersOf, planDrains, runsIn, type Plan } from './plan';
import type { PodReport } from './pod-eviction';
import { awaitResults } from './results';
import { isAwaited } from './run-plan';
import { pauseAfter, RunWait, type RunReport } from './run-wait';
import { snapshotNodes, type NodeSnapshot } from './snapshot';
import { summarise, type DrainResult } from './summary';
import { cordon, uncordon } from './update';

export interface DrainState {
  /** The node whose turn it is. */
  node?: string;
  /** The cordon is waiting for `runs`. */
  beforeCordon?: boolean;
  pods: PodReport[];
  runs: RunReport[];
  /** Why this may be out of date. */
  stale?: string;
}

export interface DrainHooks {
  signal?: AbortSignal;
  onProgress?: (state: DrainState) => void;
}

const PROGRESS_INTERVAL = 400;

/**
 * Rejects only while nothing has been changed. After that it resolves whatever happens, because the caller must learn
 * what state the nodes are in.
 */
export async function drain(
  connection: Connection,
  nodes: string[],
  options: DrainOptions,
  { signal, onProgress }: DrainHooks = {},
): Promise<DrainResult> {
  const job = new Drain(connection, nodes, options, signal);
  const ticker = onProgress && setInterval(() => onProgress(job.state()), PROGRESS_INTERVAL);
  try {
    return await job.run();
  } finally {
    clearInterval(ticker);
  }
}

class Drain {
  private readonly cordoned = new Set<string>();
  private readonly emptied: string[] = [];
  private readonly turns: NodeDrain[] = [];
  private readonly wait: RunWait;
  private snapshots: NodeSnapshot[] = [];
  private plans: Plan[] = [];
  private current?: number;
  private beforeCordon = false;
  /** Why the last look before the cordon failed. */
  private fault?: string;
  /** A node whose cordon may or may not have been written. */
  private doubtful?: string;
  private limit: Deadline;

  constructor(
    private readonly connection: Connection,
    private readonly nodes: string[],
    private readonly options: DrainOptions,
    private readonly signal?: AbortSignal,
  ) {
    this.wait = new RunWait(connection);
    this.limit = deadline(options.timeoutSeconds * 1000, signal);
  }

  state(): DrainState {
    const { nodes, plans, turns, beforeCordon, current = -1 } = this;
    const pods = plans.flatMap((plan, index) => turns[index]?.reports() ?? untouched(plan));
    const stale = this.fault ?? turns[current]?.stale;
    return { node: nodes[current], beforeCordon, pods, runs: this.wait.reports(), stale };
  }

  async run(): Promise<DrainResult> {
    try {
      const ending = (await this.cordonWhenSafe()) ?? (await this.emptyAll());
      return await this.result(ending);
    } catch (error) {
      if (this.limit.signal.aborted) return await this.result(this.limit.expired() ? 'timeout' : 'cancelled');
      const tainted = await this.wait.tidy();
      if (!this.cordoned.size && !this.doubtful && !this.wait.hasStopped && !tainted.length) throw error;
      return await this.result('failed', messageOf(error));
    } finally {
      this.limit.end();
    }
  }

  private get operation(): Operation {
    return { connection: this.connection, signal: this.limit.signal };
  }

  private restartClock(): void {
    this.limit.end();
    this.limit = deadline(this.options.timeoutSeconds * 1000, this.signal);
  }

  /** `asBefore` judges the nodes as they were at the last look, before this drain cordoned them. */
  private async look(asBefore = false): Promise<void> {
    const fresh = await snapshotNodes(this.operation, this.nodes, this.options.podSelector);
    for (const { node } of fresh) this.cordoned[node.spec.unschedulable ? 'add' : 'delete'](node.metadata.name);
    this.snapshots = asBefore ? fresh.map((one, index) => ({ ...one, node: this.snapshots[index]!.node })) : fresh;
    this.plans = planDrains(this.snapshots, this.options);
    await this.wait.note(runsIn(this.plans), fresh, this.limit.signal);
  }

  /** Goes on trying while the cluster cannot be reached. */
  private async patiently<T>(step: () => Promise<T>): Promise<T> {
    for (;;) {
      try {
        const answer = await step();
        this.fault = undefined;
        return answer;
      } catch (error) {
        if (!(error instanceof ClusterError) || isProblem(error, 'forbidden', 'not-found', 'login', 'config'))
          throw error;
        this.fault = error.message;
        await pauseAfter(0, this.limit.signal);
      }
    }
  }

  private get isBlocked(): boolean {
    return blockersOf(this.plans).length > 0;
  }

  private get hasRunsToAwait(): boolean {
    return runsIn(this.plans).some(isAwaited);
  }

  /** Undefined once every node is cordoned. */
  private async cordonWhenSafe(): Promise<Ending | undefined> {
    await this.look();
    if (this.isBlocked) return 'blocked';
    for (;;) {
      if (!(await this.awaitRuns())) return 'held';
      if (this.isBlocked) return 'blocked';
      const open = this.nodes.filter((node) => !this.cordoned.has(node));
      // All of them first, so that no pod is moved to a node that it must leave again.
      for (const node of this.nodes) await this.cordon(node);
      if (!open.length || this.options.pipelinePods === 'evict' || this.options.waitForRuns === false) break;
      // A run may have come to a node since the last look, and now none can.
      await this.patiently(() => this.look(true));
      if (!this.hasRunsToAwait) break;
      for (const node of open) {
        await uncordon(this.connection, node, this.limit.signal);
        this.cordoned.delete(node);
      }
    }
    await this.wait.tidy();
    if (this.beforeCordon) this.restartClock();
    this.beforeCordon = false;
    return undefined;
  }

  /** False if one of them had to be stopped and could not be. */
  private async awaitRuns(): Promise<boolean> {
    for (let took = 0; this.hasRunsToAwait;) {
      this.beforeCordon = true;
      if (!(await this.patiently(() => this.wait.act(runsIn(this.plans), this.limit.signal)))) return false;
      await pauseAfter(took, this.limit.signal);
      const began = Date.now();
      await this.patiently(() => this.look());
      took = Date.now() - began;
    }
    return true;
  }

  private async cordon(node: string): Promise<void> {
    await cordon(this.connection, node, this.limit.signal).catch((error: unknown) => {
      // Only a refusal shows that nothing was written. A server's error may come after the write.
      const refused = error instanceof ClusterError && (error.status ?? 500) < 500;
      if (!this.cordoned.has(node) && !refused) this.doubtful = node;
      throw new Error(`Could not cordon ${node}, so nothing was evicted. ${messageOf(error)}`, { cause: error });
    });
    this.cordoned.add(node);
  }

  private async emptyAll(): Promise<Ending> {
    for (const [index, snapshot] of this.snapshots.entries()) {
      if (index) this.restartClock();
      const turn = new NodeDrain(this.operation, snapshot, this.plans[index]!, this.options);
      this.turns.push(turn);
      const ending = await this.take(index, turn.run());
      // Going on would take more capacity from a cluster that could not absorb this node.
      if (ending !== 'drained') return ending;
    }
    // After every node, because a controller on one records the results of pods on the others.
    if (!(await this.awaitResults())) return 'held';
    for (const [index, turn] of this.turns.entries()) {
      if (this.emptied.includes(this.nodes[index]!)) continue;
      const ending = await this.take(index, turn.finish(this.operation));
      if (ending !== 'drained') return ending;
    }
    return 'drained';
  }

  private async take(index: number, turn: Promise<Ending>): Promise<Ending> {
    this.current = index;
    const [node, ending] = [this.nodes[index]!, await turn];
    if (ending === 'uncordoned') this.cordoned.delete(node);
    if (ending === 'drained' && !this.turns[index]!.queued.length) this.emptied.push(node);
    return ending;
  }

  /** A controller that starts afresh and finds a pod missing runs its task again, or fails it. */
  private async awaitResults(): Promise<boolean> {
    const engines = new Set(this.turns.flatMap(({ queued }) => queued.map((pod) => serviceOf(pod)?.engine)));
    const gone = this.turns
      .flatMap(({ unrecorded }) => unrecorded)
      .filter(({ pod }) => engines.has(engineOf(runOfPod(pod)!.kind)));
    const explain = (stage: 'queued' | 'held', pods: Pod[], say: (what: string) => string): void => {
      const runs = formatList([...new Set(pods.map((pod) => runName(runOfPod(pod)!)))]);
      const what = `the end of ${formatList(pods.map(({ metadata }) => metadata.name))} in ${runs}`;
      for (const turn of this.turns) turn.explainQueued(stage, say(what));
    };
    const open = await awaitResults(this.operation, gone, (pods) =>
      explain('queued', pods, (what) => `It stays until ${what} has been recorded.`),
    );
    if (open.length)
      explain(
        'held',
        open,
        (what) => `It was left in place, because ${what} has not been recorded. Drain again to evict it regardless.`,
      );
    return !open.length;
  }

  private async result(ending: DrainResult['ending'], cause = this.state().stale): Promise<DrainResult> {
    const tainted = await this.wait.tidy();
    const { nodes, options, emptied, doubtful, beforeCordon } = this;
    const { pods, runs, node } = this.state();
    const facts = { drained: ending === 'drained', ending, pods, runs, cordoned: [...this.cordoned], emptied };
    const unselected = this.snapshots.flatMap((snapshot) => snapshot.unselected).length;
    const stopped = [...runs.filter((run) => run.stopped), ...this.turns.flatMap((turn) => [...turn.stopped.values()])];
    const words = summarise(facts, {
      nodes,
      options,
      node,
      cause,
      beforeCordon,
      stopped,
      unselected,
      doubtful,
      tainted,
    });
    return { ...facts, cordoned: [...facts.cordoned, ...(doubtful ? [doubtful] : [])], ...words };
  }
}
