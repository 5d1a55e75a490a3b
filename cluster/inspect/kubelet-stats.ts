// The sources that look at a container from outside, and so cost it nothing.
import { cgroupUid, parseQuantity, timeOf, type Pod } from '../../core/base';
import { abortable, ignoring, NODES, type Connection } from '../kube';
import { parseCadvisor, type CadvisorPod } from './cadvisor';
import type { CgroupVersion } from './cgroup';
import type { Sample } from './reading';

/** By container name. */
export type Samples = Map<string, Sample>;

interface Summary {
  pods?: {
    podRef?: { uid?: string };
    containers?: {
      name: string;
      cpu?: { usageNanoCores?: number };
      memory?: { time?: string; workingSetBytes?: number; rssBytes?: number };
    }[];
  }[];
}

interface PodMetrics {
  timestamp?: string;
  containers?: { name: string; usage?: { cpu?: string; memory?: string } }[];
}

export const TIME_LIMIT = 10_000;
const SHARED_FOR = 1000;
const METRICS = 'metrics.k8s.io';
const pages = new WeakMap<Connection, Map<string, Promise<string>>>();

/** A kubelet's page covers its whole node, so pods that are sampled together share one request. */
function kubeletPage(connection: Connection, pod: Pod, page: string, signal: AbortSignal): Promise<string> {
  const cache = pages.get(connection) ?? new Map<string, Promise<string>>();
  pages.set(connection, cache);
  const key = `${pod.spec.nodeName}/${page}`;
  let text = cache.get(key);
  if (!text) {
    text = connection.text(
      { resource: NODES, name: pod.spec.nodeName, subresource: `proxy/${page}` },
      { timeoutMs: TIME_LIMIT },
    );
    cache.set(key, text);
    const forget = (): void => void setTimeout(() => cache.delete(key), SHARED_FOR).unref();
    text.then(forget, forget);
  }
  return abortable(text, signal);
}

export const readCadvisor = async (connection: Connection, pod: Pod, signal: AbortSignal): Promise<CadvisorPod> =>
  parseCadvisor(await kubeletPage(connection, pod, 'metrics/cadvisor', signal), cgroupUid(pod));

/** Kubelets tell it from 1.31 on. */
export async function readCgroupVersion(
  connection: Connection,
  pod: Pod,
  signal: AbortSignal,
): Promise<CgroupVersion | null> {
  const version = /^kubelet_cgroup_version ([12])$/m.exec(await kubeletPage(connection, pod, 'metrics', signal))?.[1];
  return version ? (`v${version}` as CgroupVersion) : null;
}

export async function readSummary(connection: Connection, pod: Pod, signal: AbortSignal): Promise<Samples> {
  const { pods } = JSON.parse(
    await kubeletPage(connection, pod, 'stats/summary?only_cpu_and_memory=true', signal),
  ) as Summary;
  const containers = pods?.find(({ podRef }) => podRef?.uid === cgroupUid(pod))?.containers ?? [];
  return new Map(
    containers.flatMap(({ name, cpu, memory }) => {
      const clock = timeOf(memory?.time);
      // Its times are whole seconds, too coarse for a rate of our own.
      const cores = cpu?.usageNanoCores && cpu.usageNanoCores / 1e9;
      return clock ? [[name, { clock, workingSet: memory?.workingSetBytes, anonymous: memory?.rssBytes, cores }]] : [];
    }),
  );
}

/** Undefined when the cluster has no metrics API. */
export async function readMetrics(connection: Connection, pod: Pod, signal: AbortSignal): Promise<Samples | undefined> {
  const call = { signal, timeoutMs: TIME_LIMIT };
  const absent = ignoring('not-found', 'not-installed');
  const group = await connection
    .json<{ preferredVersion: { version: string } }>(`/apis/${METRICS}`, call)
    .catch(absent);
  if (!group) return undefined;
  const resource = { group: METRICS, version: group.preferredVersion.version, plural: 'pods' };
  const { namespace, name } = pod.metadata;
  // A new pod is not there yet.
  const found = await connection.json<PodMetrics>({ resource, namespace, name }, call).catch(absent);
  const clock = timeOf(found?.timestamp);
  if (!clock) return new Map();
  return new Map(
    found?.containers?.map(({ name, usage }) => [
      name,
      { clock, workingSet: parseQuantity(usage?.memory), cores: parseQuantity(usage?.cpu) },
    ]),
  );
}
