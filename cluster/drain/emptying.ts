// Empties one cordoned node: follows its pods, starts a departure for each, and decides when it is over.
import { find, list } from '../kube/api';
import { ClusterError, isProblem } from '../kube/errors';
import { deadline, type Deadline } from '../kube/time';
import { watch, type WatchEvent } from '../kube/watch';
import type { RunRef } from '../runs/kinds';
import { requestStop } from '../runs/stop';
import { followBudgets } from './budget-follower';
import { Departure, reportOf, type PodReport, type Surroundings } from './departure';
import { controllerOf, isFinished, nodeTarget, podsOn, type Node, type Pod } from './objects';
import { planDrain, type DrainOptions, type Plan } from './plan';
import { readFacts, readResidents, type Reach, type Survey } from './survey';
import { Bell, pacer } from './waiting';
import { fullName } from './words';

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

export class Emptying {
  private node: Node;
  private readonly name: string;
  private readonly departures = new Map<string, Departure>();
  /** Every pod that has been judged, also those that the selector leaves out. */
  private readonly known = new Set<string>();
  /** The watch's last word on each pod, for one that changes while it is being judged. */
  private readonly heard = new Map<string, Pod | 'deleted'>();
  /** In how many lists each lineage has had a new pod. */
  private readonly waves = new Map<string, number>();
  private readonly stops = new Map<string, Promise<unknown>>();
  private readonly bell = new Bell();
  private readonly life: Deadline;
  private readonly reach: Reach;
  private readonly around: Surroundings;
  private watching = false;
  private reviewDue = false;
  private reviewedAt = 0;
  /** When the last step ended, and what went wrong in it. */
  private contact: { at: number; fault?: string } = { at: Date.now() };
  private fault?: { error: unknown };

  constructor(
    reach: Reach,
    private readonly survey: Survey,
    private plan: Plan,
    private readonly options: DrainOptions,
  ) {
    this.node = survey.node;
    this.name = survey.node.metadata.name;
    this.life = deadline(Infinity, reach.signal);
    this.reach = { ...reach, signal: this.life.signal };
    this.around = {
      reach: this.reach,
      options,
      pace: pacer(24, 1000),
      node: () => this.node,
      stop: (run) => this.stop(run),
    };
  }

  /** Why the reports may be out of date. */
  get stale(): string | undefined {
    const silent = Date.now() - this.contact.at > SILENCE;
    return this.contact.fault ?? (silent ? `Context "${this.reach.to.context}" is not answering.` : undefined);
  }

  reports(): PodReport[] {
    const now = Date.now();
    return this.reviewedAt ? [...this.departures.values()].map((one) => one.report(now)) : untouched(this.plan);
  }

  /** Rejects with the signal's reason. Nothing is left running either way. */
  async run(): Promise<Ending> {
    const { to, signal } = this.reach;
    try {
      this.background(watch<Pod>(to, podsOn(this.name), signal, (event) => this.hear(event)));
      this.background(followBudgets(this.reach, () => [...this.departures.values()]));
      for (;;) {
        const ending = await this.step();
        if (this.fault) throw this.fault.error;
        if (ending) return ending;
        await this.bell.wait(TICK, signal);
      }
    } finally {
      this.life.end();
    }
  }

  private background(work: Promise<void>): void {
    work.then(
      () => this.settled && this.bell.ring(),
      (error: unknown) => {
        if (!this.life.signal.aborted) this.fault ??= { error };
        this.bell.ring();
      },
    );
  }

  private get settled(): boolean {
    for (const departure of this.departures.values()) if (!departure.settled) return false;
    return true;
  }

  private async step(): Promise<Ending | undefined> {
    const { to, signal } = this.reach;
    try {
      // A node that has been deleted takes no more pods either.
      const node = await find<Node>(to, nodeTarget(this.name), { signal });
      if (node && !node.spec.unschedulable) return 'uncordoned';
      this.node = node ?? this.node;

      let ending: Ending | undefined;
      if (this.settled || this.reviewDue || Date.now() - this.reviewedAt > RESYNC) ending = await this.review();
      else if (!this.watching) this.observe((await list<Pod>(to, podsOn(this.name), { signal })).items);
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
    const residents = await readResidents(this.reach, this.name, this.options.podSelector);
    const all = [...residents.pods, ...residents.unselected];
    this.observe(all);
    const pods = residents.pods.filter(({ metadata }) => !this.departures.has(metadata.uid));
    const facts = await readFacts(this.reach, pods);
    const plan = planDrain({ ...this.survey, node: this.node, pods, facts, now: Date.now() }, this.options);
    if (first && plan.pods.some(({ action }) => action === 'block')) {
      this.plan = plan;
      return 'blocked';
    }

    this.reviewedAt = Date.now();
    for (const { metadata } of all) this.known.add(metadata.uid);
    for (const lineage of new Set(pods.map(lineageOf))) this.waves.set(lineage, (this.waves.get(lineage) ?? 0) + 1);
    pods.forEach((pod, index) => this.admit(new Departure(pod, plan.pods[index]!, this.around)));

    if (!wasSettled || !this.settled) return undefined;
    return [...this.departures.values()].some(({ stage }) => stage === 'held') ? 'held' : 'drained';
  }

  private admit(departure: Departure): void {
    const { pod, planned } = departure;
    this.departures.set(planned.uid, departure);
    // One replacement can slip past a new cordon. A second shows that evicting them would go on for ever.
    if (planned.action === 'evict' && !isFinished(pod) && this.waves.get(lineageOf(pod))! > MOST_WAVES) {
      const cause = 'Remove the nodeName, or the toleration of the cordon, from its template.';
      departure.settle('held', `It replaces an evicted pod, and was put on the node despite the cordon. ${cause}`);
    }
    this.tell(planned.uid);
    this.background(departure.run());
  }

  private tell(uid: string): void {
    const [departure, latest] = [this.departures.get(uid), this.heard.get(uid)];
    if (latest === 'deleted') departure?.settle('gone');
    else if (latest) departure?.update(latest);
  }

  /** Takes a list that was asked for after every departure began, so that a pod missing from it is gone. */
  private observe(pods: readonly Pod[]): void {
    const listed = new Map(pods.map((pod) => [pod.metadata.uid, pod]));
    for (const [uid, departure] of this.departures) {
      const pod = listed.get(uid);
      if (pod) departure.update(pod);
      else departure.settle('gone');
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
    const key = JSON.stringify(run);
    const request =
      this.stops.get(key) ?? requestStop(this.reach.to, run, { mode: 'cleanup', signal: this.reach.signal });
    this.stops.set(key, request);
    await request.finally(() => this.stops.delete(key));
  }
}
