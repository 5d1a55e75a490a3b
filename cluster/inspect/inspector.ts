// Follows one pod. It does nothing between calls, so whoever stops calling it stops all sampling.
import type { Allowance } from '../../core/protocol';
import { find, list } from '../kube/api';
import type { Connection } from '../kube/connection';
import { messageOf } from '../kube/errors';
import { core, PODS, type KubeObject } from '../kube/resources';
import { sleep } from '../kube/time';
import type { RunObject } from '../runs/objects';
import { situationOf, type Evidence, type Situation, type Subject } from './evidence';
import { executorOf, waitContainer } from './executor';
import { loggedMisreading, parseExecutorLog, showsSuccess } from './executor-log';
import { worstFirst, type Finding } from './finding';
import { SETTLING } from './guard';
import { TIME_LIMIT } from './outside';
import { readOwner, stopOf, type Owner } from './owner';
import { hasEnded, type Pod } from './pod';
import { CADVISOR, Sampler, type ExecPolicy } from './sampler';
import { Schedule, type Request } from './schedule';
import { carriedOver, judge } from './verdicts';

export interface Inspection extends Situation {
  context: string;
  findings: Finding[];
  /** Why there is less detail than there could be. */
  gaps: string[];
  /** No source but exec can measure the pod. */
  blind: boolean;
  /** The pod has been deleted. Everything else is as it was last seen. */
  gone: boolean;
  /** Why the last look failed. */
  stale?: string;
}

export interface InspectorOptions {
  /** Anything but `never` is only for as long as a person is inspecting this pod. */
  exec: ExecPolicy;
  /** The budgets of the pod's run. */
  allowanceOf?(run: RunObject): Promise<Allowance | null>;
}

interface Event extends KubeObject {
  message?: string;
  lastTimestamp?: string | null;
}

const OWNER: Request = {
  gives: "The run's time limits and stop request are unknown",
  right: '`get` on its `pipelineruns` and `taskruns`, or its `workflows`',
  everyMs: 5000,
};
const BUDGETS: Request = { gives: "The run's budgets are unknown", everyMs: 60_000 };
const LOG: Request = { gives: "The executor's log was not read", right: '`get` on `pods/log`', everyMs: 10_000 };
const EVENTS: Request = { gives: "The pod's events were not read", right: '`list` on `events`', everyMs: 10_000 };
const LOG_BYTES = 2 ** 20;
/** The kubelet takes a new reading every 10 to 20 s. */
const TWO_READINGS = 45_000;

export class Inspector {
  private readonly evidence: Evidence;
  private readonly schedule = new Schedule();
  private readonly sampler: Sampler;
  private beforeDeletion: Finding[] = [];
  private logIsFinal = false;
  private gone = false;

  constructor(
    private readonly to: Connection,
    pod: Pod,
    readonly options: InspectorOptions,
  ) {
    this.evidence = { pod, now: Date.now(), containers: new Map(), owner: {} };
    this.sampler = new Sampler(to, this.evidence, this.schedule);
  }

  /** What is known, without asking anything. */
  current(stale?: string): Inspection {
    const { to, schedule, gone } = this;
    const situation = situationOf(this.evidence);
    const findings = judge(situation);
    const blind = schedule.failed(CADVISOR);
    const earlier = situation.pod.metadata.deletionTimestamp ? carriedOver(this.beforeDeletion, findings) : [];
    return {
      ...situation,
      context: to.context,
      findings: worstFirst([...findings, ...earlier]),
      gaps: schedule.gaps(),
      blind,
      gone,
      stale,
    };
  }

  /** Reads the pod again, and whatever else is due. Only an abort rejects. */
  async refresh(signal: AbortSignal): Promise<Inspection> {
    const { namespace, name, uid } = this.evidence.pod.metadata;
    let pod: Pod | undefined;
    try {
      pod = await find<Pod>(this.to, { resource: PODS, namespace, name }, { signal, timeoutMs: TIME_LIMIT });
    } catch (error) {
      signal.throwIfAborted();
      return this.current(messageOf(error));
    }
    this.gone = pod?.metadata.uid !== uid;
    return pod && !this.gone ? this.observe(pod, undefined, signal) : this.current();
  }

  /** For a caller that has the pod already, and perhaps its run. */
  async observe(pod: Pod, owner: Owner | undefined, signal: AbortSignal): Promise<Inspection> {
    const { evidence, sampler, options } = this;
    evidence.pod = pod;
    const sample = async (): Promise<void> => {
      await sampler.fromOutside(signal);
      await sampler.fromInside(options.exec, signal);
    };
    await Promise.all([sample(), this.readRun(owner, signal), this.readLog(signal), this.readEvents(signal)]);
    // Only a person's inspection shows it.
    if (!owner) await sampler.cgroupVersion(signal);
    evidence.now = Date.now();
    const inspection = this.current();
    if (!pod.metadata.deletionTimestamp) this.beforeDeletion = inspection.findings;
    return inspection;
  }

  /** For a caller whose watch has the pod's final state. */
  deleted(pod: Pod): Inspection {
    [this.evidence.pod, this.gone] = [pod, true];
    return this.current();
  }

  /** Samples until there are rates, which take two readings, or until it is clear that none will come. */
  async settle(signal: AbortSignal): Promise<Inspection> {
    const began = Date.now();
    for (;;) {
      const inspection = await this.refresh(signal);
      if (inspection.stale && !this.evidence.containers.size) throw new Error(inspection.stale);
      const awaited = inspection.containers.some((container) => awaitsReading(container, inspection));
      if (!awaited || inspection.gone || Date.now() - began > TWO_READINGS) return inspection;
      await sleep(1000, signal);
    }
  }

  private async readRun(given: Owner | undefined, signal: AbortSignal): Promise<void> {
    const { to, evidence, schedule, options } = this;
    const take = (owner: Owner): void => void Object.assign(evidence.owner, owner);
    if (given) take(given);
    else await schedule.attempt(OWNER, signal, async () => take(await readOwner(to, evidence.pod, signal)));

    const stop = stopOf(evidence.pod, evidence.owner);
    evidence.stop = stop && { ...stop, since: stop.since ?? evidence.stop?.since ?? Date.now() };
    const { run } = evidence.owner;
    if (!run || hasEnded(evidence.pod)) return;
    await schedule.attempt(BUDGETS, signal, async () => {
      evidence.owner.allowance = (await options.allowanceOf?.(run)) ?? undefined;
    });
  }

  /** For a version that the image does not tell, and for what pns made of the cgroups. */
  private async readLog(signal: AbortSignal): Promise<void> {
    const { to, evidence, schedule } = this;
    const { pod, log } = evidence;
    const executor = executorOf(pod, log);
    const wait = waitContainer(pod);
    if (executor?.engine !== 'argo' || !(wait?.state.running ?? wait?.state.terminated) || this.logIsFinal) return;
    if (executor.release && executor.name !== 'pns') return;

    await schedule.attempt(LOG, signal, async () => {
      const { namespace, name } = pod.metadata;
      const query = { container: wait.name, limitBytes: LOG_BYTES };
      const text = await to.text(
        { resource: PODS, namespace, name, subresource: 'log' },
        { signal, query, timeoutMs: TIME_LIMIT },
      );
      const read = (evidence.log = parseExecutorLog(text));
      const decided =
        executorOf(pod, read)?.name === 'pns' ? showsSuccess(read) || (read.lost && loggedMisreading(read)) : text;
      this.logIsFinal = !!wait.state.terminated || !!decided || Buffer.byteLength(text) >= LOG_BYTES;
    });
  }

  /** A volume that will not mount shows nowhere in the pod's status. */
  private async readEvents(signal: AbortSignal): Promise<void> {
    const { to, evidence, schedule } = this;
    const { metadata, spec, status } = evidence.pod;
    const creating = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])].every(
      ({ state }) => /^(ContainerCreating|PodInitializing)$/.test(state?.waiting?.reason ?? ''),
    );
    if (status?.phase !== 'Pending' || !spec.nodeName || !creating) {
      evidence.warning = undefined;
      return schedule.forget(EVENTS);
    }
    await schedule.attempt(EVENTS, signal, async () => {
      const fieldSelector = `involvedObject.uid=${metadata.uid},type=Warning,reason!=FailedScheduling`;
      const selection = { resource: core('events'), namespace: metadata.namespace, fieldSelector };
      const { items } = await list<Event>(to, selection, { signal, timeoutMs: TIME_LIMIT });
      const timeOf = (event: Event): number => Date.parse(event.lastTimestamp ?? event.metadata.creationTimestamp);
      evidence.warning = items.sort((a, b) => timeOf(a) - timeOf(b)).at(-1)?.message;
    });
  }
}

function awaitsReading(container: Subject, { blind, now }: Inspection): boolean {
  const { state, queued, direct, hold, figures, history, hostPath, since = 0 } = container;
  if (!state.running || queued) return false;
  const rated = figures.windowMs !== undefined && figures.windowMs > 0;
  if (direct) return !rated;
  if (hold?.kind === 'starting' && now - since < 5000) return true;
  // cAdvisor knows of every container within moments, unless it runs in a sandbox.
  if (blind || (!hostPath && now - since > 30_000)) return false;
  const settled = history.some(({ source, at }) => source === 'cadvisor' && at >= since + SETTLING);
  return !settled || hold?.kind === 'unmeasured' || (container.cpuLimit < Infinity && figures.periods === undefined);
}
