// The peaks and throttling of past pods, from cAdvisor's series. It reads raw samples: one query can then serve pods of
// different times, and `increase` would lose what a short-lived container counted before its first scrape.
import { groupBy, objectOf, objectsOf, textOf } from '../../core/base';
import type { PastPod, PodUsage } from '../../core/history';
import { SETTLING, tellsCache, usageOf, withoutCache, type Tally } from '../runs';
import { Prometheus, TooMuch } from './prometheus-api';

/** Not `container_memory_max_usage_bytes`: it counts file cache, so writing one large file takes it to the limit. */
const METRICS = {
  workingSet: 'container_memory_working_set_bytes',
  activeFile: 'container_memory_total_active_file_bytes',
  anonymous: 'container_memory_rss',
  periods: 'container_cpu_cfs_periods_total',
  throttledPeriods: 'container_cpu_cfs_throttled_periods_total',
  started: 'container_start_time_seconds',
};
const LABELS = ['namespace', 'pod', 'container'];

type Measure = keyof typeof METRICS;

/** One container's life, as one scraper saw it. */
interface Life {
  pod: string;
  container: string;
  /** Several, if the label that tells one life from the next was dropped. */
  starts: Set<number>;
  /** By time. The metrics of one scrape share theirs. */
  readings: Map<number, Partial<Record<Measure, number>>>;
}

const HOUR = 3_600_000;
/** A start time is stamped with the time of the scrape, which can be after the reading and the pod's end. */
const LATE_SECONDS = 30;
const BATCH = { pods: 500, span: 7 * 24 * HOUR, podTime: 100 * HOUR };

/** A pod that has no samples is absent. */
export async function usageFromPrometheus(
  url: string,
  pods: PastPod[],
  signal: AbortSignal,
): Promise<Map<PastPod, PodUsage>> {
  const prometheus = new Prometheus(url, signal);
  const found = new Map<PastPod, PodUsage>();
  const read = async (batch: PastPod[]): Promise<void> => {
    try {
      const lives = groupBy(await livesOf(prometheus, batch), ({ pod }) => pod);
      for (const pod of batch) {
        const usage = usageWithin(pod, lives.get(pod.name) ?? []);
        if (usage) found.set(pod, usage);
      }
    } catch (error) {
      if (!(error instanceof TooMuch) || batch.length === 1) throw error;
      await read(batch.slice(0, batch.length >> 1));
      await read(batch.slice(batch.length >> 1));
    }
  };
  try {
    const timed = pods.filter(({ start, end }) => Number.isFinite(end - start) && start <= end);
    for (const batch of batchesOf(timed)) await read(batch);
    if (!found.size) await requireCadvisor(prometheus, timed);
    return found;
  } finally {
    await prometheus.close();
  }
}

/** Pods of one namespace that ran at about the same time, and are few and short enough for a small answer. */
function* batchesOf(pods: PastPod[]): Iterable<PastPod[]> {
  for (const own of groupBy(pods, ({ namespace }) => namespace).values()) {
    let [batch, podTime]: [PastPod[], number] = [[], 0];
    for (const pod of own.sort((a, b) => a.start - b.start)) {
      const length = pod.end - pod.start;
      const [first] = batch;
      if (
        first &&
        (batch.length >= BATCH.pods || pod.end - first.start > BATCH.span || podTime + length > BATCH.podTime)
      ) {
        yield batch;
        [batch, podTime] = [[], 0];
      }
      batch.push(pod);
      podTime += length;
    }
    yield batch;
  }
}

async function livesOf(prometheus: Prometheus, batch: PastPod[]): Promise<Life[]> {
  const names = [...new Set(batch.map(({ name }) => name.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')))].join('|');
  // PromQL reads a string as JSON writes one. The pod's own cgroup has no container, and its sandbox none or "POD".
  const matchers = `namespace=${JSON.stringify(batch[0]!.namespace)},pod=~${JSON.stringify(names)},container!="",container!="POD"`;
  const time = Math.ceil(Math.max(...batch.map(({ end }) => end)) / 1000) + LATE_SECONDS;
  const range = time - Math.floor(batch[0]!.start / 1000) + 1;

  const lives = new Map<string, Life>();
  // A query for each metric, since some services take no pattern for a name.
  const read = async (measure: Measure): Promise<void> => {
    const query = `${METRICS[measure]}{${matchers}}[${range}s]`;
    const { resultType, result } = objectOf(await prometheus.post('query', { query, time: String(time) }));
    if (!resultType) throw prometheus.impostor();
    for (const { metric, values } of objectsOf(result)) {
      const labels = objectOf(metric);
      const [pod, container] = [textOf(labels.pod), textOf(labels.container)];
      if (!pod || !container || !Array.isArray(values)) continue;
      const key = JSON.stringify(Object.entries({ ...labels, __name__: '' }).sort());
      const life: Life = lives.get(key) ?? { pod, container, starts: new Set(), readings: new Map() };
      lives.set(key, life);
      for (const sample of values) {
        const [at, value] = Array.isArray(sample)
          ? [Math.round(Number(sample[0]) * 1000), Number(sample[1])]
          : [0, NaN];
        if (!Number.isFinite(value)) continue;
        if (measure === 'started') life.starts.add(value * 1000);
        else life.readings.set(at, { ...life.readings.get(at), [measure]: value });
      }
    }
  };
  const [first, ...others] = Object.keys(METRICS) as Measure[];
  await read(first!);
  // Most batches of an old history are past the retention.
  if (lives.size) await Promise.all(others.map(read));
  return [...lives.values()];
}

function usageWithin(pod: PastPod, lives: Life[]): PodUsage | undefined {
  const tallies = [...groupBy(lives, ({ container }) => container)].flatMap(([container, own]) => {
    const within = own.map((life) => ({ ...life, readings: [...life.readings].filter(([at]) => isWithin(pod, at)) }));
    const began = Math.max(pod.start, pod.began?.[container] ?? 0);
    // cAdvisor's first reading is of the moment of the start, and is all that a short container ever gets.
    const isAtWork = (starts: Set<number>, at: number): boolean =>
      at >= Math.max(began, ...[...starts].filter((start) => start <= at)) + SETTLING;
    if (!within.some(({ starts, readings }) => readings.some(([at]) => isAtWork(starts, at)))) return [];

    const readings = within.flatMap(({ readings }) => readings.map(([, reading]) => reading));
    // A second job may keep fewer metrics, and its bare working set would bring the cache back in.
    const told = readings.some(tellsCache);
    return readings.map((reading): Tally => {
      return { ...reading, container, peak: told && !tellsCache(reading) ? undefined : withoutCache(reading) };
    });
  });
  return usageOf(tallies);
}

const isWithin = ({ start, end }: PastPod, at: number): boolean => start <= at && at <= end;

/** Tells pods that are too old or too short from a Prometheus that will never know of any. */
async function requireCadvisor(prometheus: Prometheus, pods: PastPod[]): Promise<void> {
  const now = Date.now();
  const since = pods.reduce((earliest, { start }) => Math.min(earliest, start), now - HOUR);
  const form = { 'match[]': METRICS.workingSet, start: String(Math.max(since, now - BATCH.span) / 1000) };
  const answer = await prometheus.post('labels', { ...form, end: String(now / 1000) }).catch((error) => {
    if (error instanceof TooMuch) return LABELS;
    throw error;
  });
  const labels = answer ?? [];
  if (!Array.isArray(labels)) throw prometheus.impostor();
  const lacking = LABELS.filter((label) => !labels.includes(label));
  if (!lacking.length) return;
  const subject = `Prometheus at ${prometheus.address} has`;
  throw new Error(
    labels.length
      ? `${subject} ${METRICS.workingSet} without the label "${lacking[0]}": it must keep the kubelet's own labels.`
      : `${subject} no recent ${METRICS.workingSet}: it must scrape the kubelets' /metrics/cadvisor.`,
  );
}
