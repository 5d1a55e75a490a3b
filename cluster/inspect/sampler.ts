// Takes a pod's readings from the best sources that are both allowed and safe.
import type { ExecPolicy } from '../../core/arguments';
import type { Connection } from '../kube';
import { SETTLING } from '../runs';
import { situationOf, type ContainerEvidence, type Evidence, type Subject } from './evidence';
import { ExecSampler } from './exec-sampler';
import { holdOn } from './guard';
import { readCadvisor, readCgroupVersion, readMetrics, readSummary, type Samples } from './kubelet-stats';
import { readsCgroups } from './pns';
import { record, type Reading, type Sample, type Source } from './reading';
import type { Request, Schedule } from './schedule';

const KUBELET = '`get` on `nodes/proxy`';
export const CADVISOR: Request = { gives: "No figures from the kubelet's cAdvisor", right: KUBELET, everyMs: 4000 };
const SUMMARY: Request = { gives: "No figures from the kubelet's summary", right: KUBELET, everyMs: 1500 };
const VERSION: Request = { gives: 'No cgroup version from the kubelet', right: KUBELET, everyMs: Infinity };
const METRICS: Request = {
  gives: 'No figures from the metrics API',
  right: '`get` on `pods` in the group `metrics.k8s.io`',
  everyMs: 10_000,
};
/** How far behind a source can be. More than that is a difference between the clocks. */
const OLDEST = 60_000;

export class Sampler {
  private readonly execSamplers = new Map<string, ExecSampler>();

  constructor(
    private readonly connection: Connection,
    private readonly evidence: Evidence,
    private readonly schedule: Schedule,
  ) {}

  /** The sources that cost the container nothing. They come first, because they say whether an exec is safe. */
  async fromKubelet(signal: AbortSignal): Promise<void> {
    const { connection, evidence, schedule } = this;
    const { pod } = evidence;
    if (!this.running().length) return;

    await schedule.attempt(CADVISOR, signal, async () => {
      evidence.podCgroup = undefined;
      const found = await readCadvisor(connection, pod, signal);
      evidence.podCgroup = found.pod;
      if (found.pod)
        evidence.podHistory = withSample(evidence.podHistory ?? [], pod.metadata.uid, 'cadvisor', found.pod);
      for (const container of this.running()) {
        const sample = found.containers.get(container.id!);
        if (!sample) continue;
        this.of(container).hostPath = sample.path;
        this.add(container, 'cadvisor', sample);
      }
    });
    // cAdvisor's first reading is from the moment of the start, and stands for up to 20 s. The summary's is live.
    if (this.lacks(['cadvisor']) && !schedule.forbidden(CADVISOR)) {
      await schedule.attempt(SUMMARY, signal, async () =>
        this.addAll('summary', await readSummary(connection, pod, signal)),
      );
    } else schedule.forget(SUMMARY);

    if (this.lacks(['cadvisor', 'summary']) && schedule.failed(CADVISOR)) {
      await schedule.attempt(METRICS, signal, async () => {
        const samples = await readMetrics(connection, pod, signal);
        if (!samples) throw new Error('the cluster has none.');
        this.addAll('metrics', samples);
      });
    } else schedule.forget(METRICS);
  }

  async fromExec(policy: ExecPolicy, signal: AbortSignal): Promise<void> {
    const { executor, containers, podCgroup, shared } = situationOf(this.evidence);
    const pod =
      shared.memoryLimit < Infinity
        ? { ...podCgroup, workingSet: shared.figures.workingSet, memoryLimit: shared.memoryLimit }
        : podCgroup;
    for (const id of this.execSamplers.keys())
      if (!containers.some((container) => container.id === id)) this.execSamplers.delete(id);
    // Up to 2.x, pns files a process under its own container's id, so one in `wait` cannot mislead it.
    const searched = ({ role }: Subject): boolean =>
      executor?.name === 'pns' && !(role === 'executor' && executor.release && readsCgroups(executor.release));

    await Promise.all(
      this.running().map(async (container) => {
        const own = this.of(container);
        const now = Date.now();
        const exec = this.execSamplerOf(container);
        const hold = holdOn({
          container,
          history: own.history,
          since: container.since ?? 0,
          now,
          pod,
          pns: searched(container),
        });
        const wanted = policy !== 'never' && !container.queued;
        const blind = hold?.kind === 'unmeasured' && this.schedule.failed(CADVISOR);
        if (wanted && blind) await exec.checkRight(signal);
        // With the kubelet to ask, a figure is only moments away.
        const waived = blind && policy === 'unmeasured';
        own.hold = wanted && !waived && !exec.ended ? hold : undefined;
        const sample = wanted && !own.hold ? await exec.read(container, signal) : undefined;
        if (sample) this.add(container, 'exec', sample);
        own.cgroupText = exec.cgroupText;
        own.execFailure = exec.failure;
        own.direct = wanted && !own.hold && !exec.failure && (!!sample || !!own.direct);
      }),
    );
  }

  /** Asks the kubelet for the cgroup version, when no exec will show it. */
  async cgroupVersion(signal: AbortSignal): Promise<void> {
    const { connection, evidence, schedule } = this;
    if (schedule.failed(CADVISOR) || this.running().every(({ cgroup }) => cgroup.version)) return;
    await schedule.attempt(VERSION, signal, async () => {
      evidence.cgroupVersion = await readCgroupVersion(connection, evidence.pod, signal);
    });
  }

  private running(): Subject[] {
    return situationOf(this.evidence).containers.filter(({ id, state }) => id && state.running);
  }

  /** Whether a working container has no reading from these sources since its work settled. */
  private lacks(sources: Source[]): boolean {
    return this.running().some(({ id, queued, direct, since = 0, history }) => {
      const last = history.findLast(({ source, containerId }) => sources.includes(source) && containerId === id);
      return !queued && !direct && (!last || last.at < since + SETTLING || Date.now() - last.at > OLDEST);
    });
  }

  private of({ name, id }: Subject): ContainerEvidence {
    const known = this.evidence.containers.get(name);
    const own = known && known.id === id ? known : { id, history: known?.history ?? [] };
    this.evidence.containers.set(name, own);
    return own;
  }

  private execSamplerOf({ name, id = '' }: Subject): ExecSampler {
    const { namespace = '', name: pod } = this.evidence.pod.metadata;
    const exec = this.execSamplers.get(id) ?? new ExecSampler(this.connection, { namespace, pod, container: name });
    this.execSamplers.set(id, exec);
    return exec;
  }

  private addAll(source: Source, samples: Samples): void {
    for (const container of this.running()) {
      const sample = samples.get(container.name);
      // These sources give no container id, so a reading from before the start is an earlier life's.
      const started = Date.parse(container.state.running?.startedAt ?? '');
      if (sample && !(sample.clock < started)) this.add(container, source, sample);
    }
  }

  private add(container: Subject, source: Source, sample: Sample): void {
    const own = this.of(container);
    own.history = withSample(own.history, container.id!, source, sample);
  }
}

function withSample(history: Reading[], containerId: string, source: Source, sample: Sample): Reading[] {
  const now = Date.now();
  if (Number.isNaN(sample.clock)) {
    // With no time from the kubelet, only a changed counter shows that the reading is a new one.
    const last = history.findLast((reading) => reading.source === source);
    sample = { ...sample, clock: last && last.cpuSeconds === sample.cpuSeconds ? last.clock : now };
  }
  const at = source === 'exec' ? now : Math.min(now, Math.max(sample.clock, now - OLDEST));
  return record(history, { ...sample, source, containerId, at });
}
