// Follows one pod. It samples only when called, so whoever stops calling it stops all sampling.
import type { ExecPolicy } from '../../core/arguments';
import { messageOf, statusesOf, type KubeObject, type Pod } from '../../core/base';
import { executorOf, worksFor } from '../../core/engines';
import type { RunObject, RunRef } from '../../core/run';
import { core, find, isProblem, list, PODS, podTarget, sleep, targetOf, watch, type Connection } from '../kube';
import { readRunsOfPods, Run, SETTLING } from '../runs';
import { situationOf, type Evidence, type Situation, type Subject } from './evidence';
import { loggedMisreading, parseExecutorLog, showsSuccess } from './executor-log';
import { worstFirst, type Finding } from './finding';
import { TIME_LIMIT } from './kubelet-stats';
import { CADVISOR, Sampler } from './sampler';
import { Schedule, type Request } from './schedule';
import { stopOf } from './stop';
import { UsageKeeper } from './usage';
import { carriedOver, isOver, judge, outlastingEnd } from './verdicts';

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

interface Event extends KubeObject {
  message?: string;
  lastTimestamp?: string | null;
}

const OWNER: Request = {
  gives: "The run's time limits and stop request are unknown",
  right: '`get` on its `pipelineruns` and `taskruns`, or its `workflows`',
  everyMs: 5000,
};
const LOG: Request = { gives: "The executor's log was not read", right: '`get` on `pods/log`', everyMs: 10_000 };
const EVENTS: Request = { gives: "The pod's events were not read", right: '`list` on `events`', everyMs: 10_000 };
const LOG_BYTES = 2 ** 20;
/** The kubelet takes a new reading every 10 to 20 s. */
const TWO_READINGS = 45_000;

export class Inspector {
  private readonly evidence: Evidence;
  private readonly schedule = new Schedule();
  private readonly sampler: Sampler;
  private readonly usage = new UsageKeeper();
  /** Those of the last state in which the pod was neither ended nor being deleted. */
  private whileAlive: Finding[] = [];
  private logIsFinal = false;
  private gone = false;

  constructor(
    private readonly connection: Connection,
    pod: Pod,
    /** Anything but `never` is only for as long as a person is inspecting this pod. */
    public exec: ExecPolicy,
  ) {
    this.evidence = { pod, now: Date.now(), containers: new Map() };
    this.sampler = new Sampler(connection, this.evidence, this.schedule);
    this.see(pod);
  }

  /** What is known, without asking anything. */
  current(stale?: string): Inspection {
    const { connection, schedule, gone } = this;
    const situation = situationOf(this.evidence);
    const findings = judge(situation);
    const blind = schedule.failed(CADVISOR);
    const earlier = isOver(situation.pod) ? carriedOver(this.whileAlive, findings, situation.pod) : [];
    return {
      ...situation,
      context: connection.context,
      findings: worstFirst([...findings, ...earlier]),
      gaps: schedule.gaps(),
      blind,
      gone,
      stale,
    };
  }

  /** Reads the pod again, and whatever else is due. Only an abort rejects. */
  async refresh(signal: AbortSignal): Promise<Inspection> {
    const { uid } = this.evidence.pod.metadata;
    let pod: Pod | undefined;
    try {
      pod = await find<Pod>(this.connection, podTarget(this.evidence.pod), { signal, timeoutMs: TIME_LIMIT });
    } catch (error) {
      signal.throwIfAborted();
      return this.current(messageOf(error));
    }
    this.gone = pod?.metadata.uid !== uid;
    return pod && !this.gone ? this.observe(pod, undefined, signal) : this.current();
  }

  /** Judges a state that a watch has delivered. It may be gone before the next sample. */
  see(pod: Pod, run = this.evidence.run): void {
    const { evidence } = this;
    // A watch and a read can overtake each other, but a pod never comes back.
    if (isOver(pod) || !isOver(evidence.pod)) Object.assign(evidence, { pod, run, now: Date.now() });
    if (!isOver(pod)) this.whileAlive = judge(situationOf({ ...evidence, pod }));
    else if (!pod.metadata.deletionTimestamp) this.whileAlive = outlastingEnd(this.whileAlive, pod);
  }

  /** Sees every state of the pod until the returned function is called. Without the right to watch, the samples have to do. */
  follow(): () => void {
    const { namespace, name, uid } = this.evidence.pod.metadata;
    const stopped = new AbortController();
    const selection = { resource: PODS, namespace, fieldSelector: `metadata.name=${name}` };
    void watch<Pod>(this.connection, selection, stopped.signal, (event) => {
      if (event.type === 'stale') return isProblem(event.error, 'forbidden', 'login') ? stopped.abort() : undefined;
      for (const pod of event.type === 'listed' ? event.items : [event.item])
        if (pod.metadata.uid === uid) this.see(pod);
    });
    return () => stopped.abort();
  }

  /** For a caller that has the pod already, and perhaps its run. */
  async observe(pod: Pod, run: Run | undefined, signal: AbortSignal): Promise<Inspection> {
    const { evidence, sampler } = this;
    this.see(pod, run);
    const sample = async (): Promise<void> => {
      await sampler.fromKubelet(signal);
      await sampler.fromExec(this.exec, signal);
    };
    await Promise.all([sample(), this.readRun(run, signal), this.readLog(signal), this.readEvents(signal)]);
    // Only a person's inspection shows it.
    if (!run) await sampler.cgroupVersion(signal);
    evidence.now = Date.now();
    const inspection = this.current();
    if (!isOver(inspection.pod)) this.whileAlive = inspection.findings;
    this.usage.keep(inspection);
    return inspection;
  }

  /** For a caller that wants no verdicts, only the usage kept. It asks for no log and no events, and never execs. */
  async measure(pod: Pod, run: Run, signal: AbortSignal): Promise<Situation> {
    this.see(pod, run);
    await this.sampler.fromKubelet(signal);
    const situation = situationOf(this.evidence);
    this.usage.keep(situation);
    return situation;
  }

  /** For a caller whose watch has the pod's final state. */
  deleted(pod: Pod): Inspection {
    [this.evidence.pod, this.gone] = [pod, true];
    return this.current();
  }

  /** Samples until there are rates, which take two readings, or until it is clear that none will come. */
  async settle(signal: AbortSignal): Promise<Inspection> {
    const [began, unfollow] = [Date.now(), this.follow()];
    try {
      for (;;) {
        const inspection = await this.refresh(signal);
        if (inspection.stale && !this.evidence.containers.size) throw new Error(inspection.stale);
        const awaited = inspection.containers.some((container) => awaitsReading(container, inspection));
        if (!awaited || inspection.gone || Date.now() - began > TWO_READINGS) return inspection;
        await sleep(1000, signal);
      }
    } finally {
      unfollow();
    }
  }

  private async readRun(given: Run | undefined, signal: AbortSignal): Promise<void> {
    const { connection, evidence, schedule } = this;
    const { pod } = evidence;
    if (given) evidence.run = given;
    else {
      await schedule.attempt(OWNER, signal, async () => {
        // Not `get`, which drops the record of when each field was set.
        const read = (ref: RunRef): Promise<RunObject> =>
          connection.json(targetOf(ref), { signal, timeoutMs: TIME_LIMIT });
        const { run, unavailable } = (await readRunsOfPods([pod], read)).get(pod.metadata.uid)!;
        evidence.run = run && worksFor(pod, run.state) ? run : undefined;
        if (isProblem(unavailable, 'forbidden', 'refused')) throw unavailable;
      });
    }
    const stop = stopOf(pod, evidence.run);
    evidence.stop = stop && { ...stop, since: stop.since ?? evidence.stop?.since ?? Date.now() };
  }

  /** For a version that the image does not tell, what pns made of the cgroups, and whether a kill was noticed. */
  private async readLog(signal: AbortSignal): Promise<void> {
    const { connection, evidence, schedule } = this;
    const { pod, log } = evidence;
    const executor = executorOf(pod, log);
    const wait = executor?.logContainer;
    if (!executor || !(wait?.state.running ?? wait?.state.terminated)) return;
    const outlives = wait.state.running && statusesOf(pod).some(({ state }) => state?.terminated?.exitCode === 137);
    const unknown = !this.logIsFinal && (!executor.release || executor.name === 'pns');
    if (!unknown && !(outlives && log?.mainEnd !== 'seen')) return;

    await schedule.attempt(LOG, signal, async () => {
      const query = { container: wait.name, limitBytes: LOG_BYTES };
      const text = await connection.text(
        { ...podTarget(pod), subresource: 'log' },
        { signal, query, timeoutMs: TIME_LIMIT },
      );
      const cut = Buffer.byteLength(text) >= LOG_BYTES;
      const read = (evidence.log = { ...parseExecutorLog(text), ...((cut || !outlives) && { mainEnd: undefined }) });
      const decided =
        executorOf(pod, read)?.name === 'pns' ? showsSuccess(read) || (read.lost && loggedMisreading(read)) : text;
      this.logIsFinal = !!wait.state.terminated || !!decided || cut;
    });
  }

  /** A volume that will not mount shows nowhere in the pod's status. */
  private async readEvents(signal: AbortSignal): Promise<void> {
    const { connection, evidence, schedule } = this;
    const { metadata, spec, status } = evidence.pod;
    const creating = statusesOf(evidence.pod).every(({ state }) =>
      /^(ContainerCreating|PodInitializing)$/.test(state?.waiting?.reason ?? ''),
    );
    if (status?.phase !== 'Pending' || !spec.nodeName || !creating) {
      evidence.warning = undefined;
      return schedule.forget(EVENTS);
    }
    await schedule.attempt(EVENTS, signal, async () => {
      const fieldSelector = `involvedObject.uid=${metadata.uid},type=Warning,reason!=FailedScheduling`;
      const selection = { resource: core('events'), namespace: metadata.namespace, fieldSelector };
      const { items } = await list<Event>(connection, selection, { signal, timeoutMs: TIME_LIMIT });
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
