// Empties one cordoned node: follows its pods, starts an eviction for each, and decides when it is over.
import { controllerOf, hasEnded, type Pod } from '../../core/base';
import { runOfPod } from '../../core/engines';
import type { RunRef } from '../../core/run';
import { ClusterError, deadline, find, fullName, isProblem, list, watch } from '../kube';
import type { WatchEvent } from '../kube';
import { requestStop } from '../runs';
import { followBudgets } from './follow-disruption-budgets';
import { nodeTarget, podsOn, type Node } from './objects';
import type { Operation } from './operation';
import type { DrainOptions } from './options';
import { runKey } from './pipeline';
import { planDrain, type Plan } from './plan';
import { PodEviction, reportOf, type EvictionContext, type PodReport } from './pod-eviction';
import type { GonePod } from './results';
import { listNodePods, readFacts, type NodeSnapshot } from './snapshot';
import { pacer, Wakeup } from './waiting';

/** `held`: pods remain that this drain can do no more about. */
export type Ending = 'drained' | 'blocked' | 'held' | 'uncordoned';

const TICK = 1000;
/** A watch can die in silence, so the pods are also listed this often. */
const RESYNC = 15_000;
const SILENCE = 8000;
/** The pods that were there, and one lot of replacements. */
const MOST_WAVES = 2;

/** What a pod has in common with its replacement. */
const lineageOf = (pod: Pod): string => controllerOf(pod)?.uid ?? fullName(pod.metadata);

export const untouched = ({ pods }: Plan): PodReport[] =>
  pods.map((pod) => reportOf(pod, pod.action === 'skip' ? 'skipped' : pod.action === 'block' ? 'held' : 'queued'));

export class NodeDrain {
  /** The runs that it has asked to stop, by `runKey`. */
  readonly stopped = new Map<string, RunRef>();
  private node: Node;
  private readonly name: string;
  private readonly evictions = new Map<string, PodEviction>();
  /** Every pod that has been judged, also those that the selector leaves out. */
  private readonly known = new Set<string>();
  /** The watch's last word on each pod, for one that changes while it is being judged. */
  private readonly heard = new Map<string, Pod | 'deleted'>();
  /** In how many lists each lineage has had a new pod. */
  private readonly waves = new Map<string, number>();
  private readonly stops = new Map<string, Promise<unknown>>();
  private readonly wakeup = new Wakeup();
  private readonly pace = pacer(24, 1000);
  /** Whether the pods that leave last have their turn. */
  private isFinal = false;
  private watching = false;
  private reviewDue = false;
  private reviewedAt = 0;
  /** When the last step ended, and what went wrong in it. */
  private contact: { at: number; fault?: string } = { at: Date.now() };
  private fault?: { error: unknown };

  constructor(
    private operation: Operation,
    private readonly snapshot: NodeSnapshot,
    private plan: Plan,
    private readonly options: DrainOptions,
  ) {
    this.node = snapshot.node;
    this.name = snapshot.node.metadata.name;
  }

  /** Why the reports may be out of date. */
  get stale(): string | undefined {
    const silent = Date.now() - this.contact.at > SILENCE;
    return (
      this.contact.fault ?? (silent ? `Context "${this.operation.connection.context}" is not answering.` : undefined)
    );
  }

  reports(): PodReport[] {
    const now = Date.now();
    return this.reviewedAt ? [...this.evictions.values()].map((one) => one.report(now)) : untouched(this.plan);
  }

  /** The pods that `run` has left for `finish`. */
  get queued(): Pod[] {
    return [...this.evictions.values()].flatMap(({ stage, pod }) => (stage === 'queued' ? pod : []));
  }

  /** The pipeline pods that went before their results were seen to be recorded. */
  get unrecorded(): GonePod[] {
    return [...this.evictions.values()].flatMap(({ pod, goneAt }) => (goneAt && runOfPod(pod) ? { pod, goneAt } : []));
  }

  /** Says what the queued pods are waiting for, or with `held` why they stay. */
  explainQueued(stage: 'queued' | 'held', note: string): void {
    for (const { metadata } of this.queued) this.evictions.get(metadata.uid)!.settle(stage, note);
  }

  /** Like `run`, for the pods that leave last. */
  finish(operation: Operation): Promise<Ending> {
    [this.operation, this.isFinal, this.contact] = [operation, true, { at: Date.now() }];
    return this.run();
  }

  /** Rejects with the signal's reason. Nothing is left running either way. */
  async run(): Promise<Ending> {
    const life = deadline(Infinity, this.operation.signal);
    const { connection, signal } = (this.operation = { ...this.operation, signal: life.signal });
    try {
      this.background(watch<Pod>(connection, podsOn(this.name), signal, (event) => this.hear(event)));
      this.background(followBudgets(this.operation, () => [...this.evictions.values()]));
      for (;;) {
        const ending = await this.step();
        if (this.fault) throw this.fault.error;
        if (ending) return ending;
        await this.wakeup.wait(TICK, signal);
      }
    } finally {
      life.end();
    }
  }

  private background(work: Promise<void>): void {
    const { signal } = this.operation;
    work.then(
      () => this.settled && this.wakeup.wake(),
      (error: unknown) => {
        if (!signal.aborted) this.fault ??= { error };
        this.wakeup.wake();
      },
    );
  }

  private get settled(): boolean {
    for (const eviction of this.evictions.values()) if (!eviction.settled) return false;
    return true;
  }

  private async step(): Promise<Ending | undefined> {
    const { connection, signal } = this.operation;
    try {
      // A node that has been deleted takes no more pods either.
      const node = await find<Node>(connection, nodeTarget(this.name), { signal });
      if (node && !node.spec.unschedulable) return 'uncordoned';
      this.node = node ?? this.node;

      let ending: Ending | undefined;
      if (this.settled || this.reviewDue || Date.now() - this.reviewedAt > RESYNC) ending = await this.review();
      else if (!this.watching) this.observe((await list<Pod>(connection, podsOn(this.name), { signal })).items);
      this.contact = { at: Date.now() };
      return ending;
    } catch (error) {
      if (!(error instanceof ClusterError) || isProblem(error, 'forbidden', 'login', 'config')) throw error;
      this.contact = { at: Date.now(), fault: error.message };
      return undefined;
    }
  }

  /** Lists the pods afresh. The drain ends only on a list that was asked for after every pod had settled. */
  private async review(): Promise<Ending | undefined> {
    const [first, wasSettled] = [!this.reviewedAt, this.settled];
    this.reviewDue = false;
    const selected = await listNodePods(this.operation, this.name, this.options.podSelector);
    const all = [...selected.pods, ...selected.unselected];
    this.observe(all);
    const pods = selected.pods.filter(({ metadata }) => {
      const stage = this.evictions.get(metadata.uid)?.stage;
      return !stage || (this.isFinal && stage === 'queued');
    });
    const facts = await readFacts(this.operation, pods);
    const plan = planDrain({ ...this.snapshot, node: this.node, pods, facts, now: Date.now() }, this.options);
    if (first && plan.pods.some(({ action }) => action === 'block')) {
      this.plan = plan;
      return 'blocked';
    }

    this.reviewedAt = Date.now();
    for (const { metadata } of all) this.known.add(metadata.uid);
    const arrivals = pods.filter(({ metadata }) => !this.evictions.has(metadata.uid));
    for (const lineage of new Set(arrivals.map(lineageOf))) this.waves.set(lineage, (this.waves.get(lineage) ?? 0) + 1);
    const { operation, options, pace } = this;
    const context: EvictionContext = { operation, options, pace, node: () => this.node, stop: (run) => this.stop(run) };
    pods.forEach((pod, index) => this.admit(new PodEviction(pod, plan.pods[index]!, context)));

    if (!wasSettled || !this.settled) return undefined;
    return [...this.evictions.values()].some(({ stage }) => stage === 'held') ? 'held' : 'drained';
  }

  private admit(eviction: PodEviction): void {
    const { pod, planned } = eviction;
    this.evictions.set(planned.uid, eviction);
    // One replacement can slip past a new cordon. A second shows that evicting them would go on for ever.
    if (planned.action === 'evict' && !hasEnded(pod) && this.waves.get(lineageOf(pod))! > MOST_WAVES) {
      const cause = 'Remove the nodeName, or the toleration of the cordon, from its template.';
      eviction.settle('held', `It replaces an evicted pod, and was put on the node despite the cordon. ${cause}`);
    }
    if (planned.last && planned.action === 'evict' && !this.isFinal) eviction.settle('queued');
    this.tell(planned.uid);
    this.background(eviction.run());
  }

  private tell(uid: string): void {
    const [eviction, latest] = [this.evictions.get(uid), this.heard.get(uid)];
    if (latest === 'deleted') eviction?.settle('gone');
    else if (latest) eviction?.update(latest);
  }

  /** Takes a list that was asked for after every eviction began, so that a pod missing from it is gone. */
  private observe(pods: readonly Pod[]): void {
    const listed = new Map(pods.map((pod) => [pod.metadata.uid, pod]));
    for (const [uid, eviction] of this.evictions) {
      const pod = listed.get(uid);
      if (pod) eviction.update(pod);
      else eviction.settle('gone');
    }
  }

  private hear(event: WatchEvent<Pod>): void {
    // Without the right to watch, or while the watch recovers, each step lists the pods instead.
    this.watching = event.type !== 'stale';
    if (event.type === 'stale') return;
    if (event.type === 'listed') {
      this.reviewDue = true;
      return;
    }
    const { uid } = event.item.metadata;
    this.heard.set(uid, event.type === 'deleted' ? 'deleted' : event.item);
    this.reviewDue ||= !this.known.has(uid);
    this.tell(uid);
  }

  /** One request serves all the pods of a run. */
  private async stop(run: RunRef): Promise<void> {
    const key = runKey(run);
    const request =
      this.stops.get(key) ??
      requestStop(this.operation.connection, run, { mode: 'cleanup', signal: this.operation.signal });
    this.stops.set(key, request);
    await request.finally(() => this.stops.delete(key));
    this.stopped.set(key, run);
  }
}
