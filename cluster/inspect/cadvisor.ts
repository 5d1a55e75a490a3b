// One pod's part of the kubelet's /metrics/cadvisor, which is Prometheus text for the whole node.
import { parsePath } from './cgroup';
import type { Sample } from './reading';

export interface CadvisorSample extends Sample {
  /** The cgroup's path on the node. */
  path: string;
}

export interface CadvisorPod {
  /** By container id, because the series of a container that has restarted linger under the same name. */
  containers: Map<string, CadvisorSample>;
  /** The pod's own cgroup, where the kubelet sets its process limit. */
  pod?: CadvisorSample;
}

interface Series {
  clock?: number;
  values: Map<string, number>;
}

const LINE = /^container_(\w+)\{(.*)\} (\S+)(?: (\d+))?\r?$/;
const LABEL = /(\w+)="((?:[^"\\]|\\.)*)"/g;

export function parseCadvisor(text: string, podUid: string): CadvisorPod {
  const found: CadvisorPod = { containers: new Map() };
  // Outer cgroups come last, and so replace the child cgroups that some runtimes add.
  for (const [path, series] of [...seriesOf(text, podUid)].sort(([a], [b]) => b.length - a.length)) {
    const { containerId, podUid: owner } = parsePath(path);
    if (owner !== podUid || !series.values.has('memory_working_set_bytes')) continue;
    if (containerId) found.containers.set(containerId, sampleOf(path, series));
    else if (parsePath(path.slice(path.lastIndexOf('/'))).podUid) found.pod = sampleOf(path, series);
  }
  return found;
}

function seriesOf(text: string, podUid: string): Map<string, Series> {
  const byPath = new Map<string, Series>();
  for (const line of [...new Set([podUid, podUid.replaceAll('-', '_')])].flatMap((uid) =>
    linesWith(text, `pod${uid}`),
  )) {
    const [, metric, labelText = '', value, stamp] = LINE.exec(line) ?? [];
    const labels = new Map([...labelText.matchAll(LABEL)].map(([, name, text]) => [name, text]));
    const path = labels.get('id');
    if (!metric || !path || !Number.isFinite(Number(value))) continue;
    const series = byPath.get(path) ?? { values: new Map<string, number>() };
    byPath.set(path, series);
    // Old kubelets give the CPU time once for each processor.
    const earlier = /^cpu\d+$/.test(labels.get('cpu') ?? '') ? (series.values.get(metric) ?? 0) : 0;
    series.values.set(metric, earlier + Number(value));
    if (metric === 'memory_working_set_bytes' && stamp) series.clock = Number(stamp);
  }
  return byPath;
}

/** Without splitting the text, which has megabytes about other pods. */
function linesWith(text: string, word: string): string[] {
  const lines: string[] = [];
  for (let at = text.indexOf(word); at >= 0;) {
    const end = text.indexOf('\n', at);
    lines.push(text.slice(text.lastIndexOf('\n', at) + 1, end < 0 ? undefined : end));
    at = end < 0 ? -1 : text.indexOf(word, end);
  }
  return lines;
}

function sampleOf(path: string, { clock, values }: Series): CadvisorSample {
  const limit = (metric: string): number | undefined => (values.get(metric) === 0 ? Infinity : values.get(metric));
  const [quota, period] = [values.get('spec_cpu_quota'), values.get('spec_cpu_period')];
  const stalls = ['cpu', 'memory', 'io'].map((resource) => values.get(`pressure_${resource}_waiting_seconds_total`));
  // On v1 these are all zero however hard the container is pressed.
  const [cpuStall, memoryStall, ioStall] = stalls.some(Boolean) ? stalls : [];
  return {
    path,
    // NaN when the kubelet is too old to say when it looked.
    clock: clock ?? NaN,
    workingSet: values.get('memory_working_set_bytes'),
    activeFile: values.get('memory_total_active_file_bytes'),
    anonymous: values.get('memory_rss'),
    memoryPeak: values.get('memory_max_usage_bytes') || undefined,
    memoryLimit: limit('spec_memory_limit_bytes'),
    // It counts lines of the kernel's log, and says 0 when it has missed them or cannot read that log.
    oomKills: values.get('oom_events_total') || undefined,
    cpuLimit: period ? (quota ? quota / period : Infinity) : undefined,
    cpuSeconds: values.get('cpu_usage_seconds_total'),
    periods: values.get('cpu_cfs_periods_total'),
    throttledPeriods: values.get('cpu_cfs_throttled_periods_total'),
    tasks: values.get('threads') || undefined,
    taskLimit: limit('threads_max'),
    cpuStall,
    memoryStall,
    ioStall,
  };
}
