// Readings of a container's cgroup, and the figures that follow from them. Undefined is unavailable, never zero.

/** From most to least detail. */
export const SOURCES = ['exec', 'cadvisor', 'summary', 'metrics', 'status'] as const;
export type Source = (typeof SOURCES)[number];

/** Limits are Infinity where the source says that there is none. */
export interface Measures {
  workingSet?: number;
  /** The part of the working set that is file cache, which the kernel drops before it kills. */
  activeFile?: number;
  /** The part that is surely not cache. It is all that a kubelet up to 1.31 tells of the make-up. */
  anonymous?: number;
  memoryPeak?: number;
  memoryLimit?: number;
  oomKills?: number;
  cpuLimit?: number;
  /** For a source that gives a rate instead of a counter. */
  cores?: number;
  cpuSeconds?: number;
  periods?: number;
  throttledPeriods?: number;
  /** Threads count, as they do for the limit. */
  tasks?: number;
  taskLimit?: number;
  /** Seconds in which some task waited for the resource. */
  cpuStall?: number;
  memoryStall?: number;
  ioStall?: number;
}

export interface Sample extends Measures {
  /** Milliseconds on the source's own clock, so that neither a cache nor the network distorts a rate. */
  clock: number;
}

export interface Reading extends Sample {
  source: Source;
  containerId: string;
  /** When it was taken, on our clock. */
  at: number;
}

export interface Rates {
  cores?: number;
  /** The share of the periods in which it ran that used up the quota. */
  throttledRatio?: number;
  periods?: number;
  cpuPressure?: number;
  memoryPressure?: number;
  ioPressure?: number;
}

export interface Figures extends Omit<Measures, 'cpuSeconds' | 'throttledPeriods' | `${string}Stall`>, Rates {
  /** Those that gave a figure, the most detailed first. */
  sources: Source[];
  memoryAt?: number;
  ratesAt?: number;
  /** The time that the rates cover. */
  windowMs?: number;
}

export interface Point extends Rates {
  at: number;
  workingSet?: number;
  tasks?: number;
}

/** The CPU time that starting one exec charges to the container: twice the most seen with runc. */
export const EXEC_CPU_SECONDS = 0.01;
/** An older reading is no longer taken for the present. The metrics API can be a minute behind. */
export const FRESH = 90_000;
const WINDOW = 10_000;
const KEPT = 600;
const COUNTERS = ['cpuSeconds', 'periods', 'throttledPeriods', 'cpuStall', 'memoryStall', 'ioStall'] as const;

/** Adds a reading in order of time, unless the source has only repeated its last one. */
export function record(history: Reading[], reading: Reading): Reading[] {
  const last = history.findLast(({ source }) => source === reading.source);
  if (last?.clock === reading.clock && last.containerId === reading.containerId) return history;
  return [...history, reading].sort((a, b) => a.at - b.at).slice(-KEPT);
}

/** A restart makes a new cgroup, whose counters begin again. And a rate across a long pause or a resize describes no moment. */
const continues = (from: Reading, to: Reading): boolean =>
  from.containerId === to.containerId &&
  from.cpuLimit === to.cpuLimit &&
  from.clock < to.clock &&
  to.clock - from.clock <= FRESH &&
  !COUNTERS.some((counter) => (to[counter] ?? Infinity) < (from[counter] ?? 0));

/** `series` is unbroken, and from one source. */
function ratesOver(series: Reading[]): Rates {
  const [from, to] = [series[0]!, series.at(-1)!];
  if (from === to) return { cores: to.cores };
  const change = (counter: (typeof COUNTERS)[number]): number | undefined =>
    from[counter] === undefined || to[counter] === undefined ? undefined : to[counter] - from[counter];
  const share = (seconds?: number): number | undefined => seconds && (seconds * 1000) / (to.clock - from.clock);
  const [used, periods, throttled] = [change('cpuSeconds'), change('periods'), change('throttledPeriods')];
  // Under a small quota an exec is itself throttled, which says nothing about a container that did no more than that.
  const ours =
    to.source === 'exec' && throttled && used !== undefined && used <= EXEC_CPU_SECONDS * (series.length - 1);
  return {
    cores: share(used) ?? to.cores,
    periods,
    throttledRatio: periods && throttled !== undefined && !ours ? Math.min(1, throttled / periods) : undefined,
    cpuPressure: share(change('cpuStall')),
    memoryPressure: share(change('memoryStall')),
    ioPressure: share(change('ioStall')),
  };
}

/** The readings that lead up to `last` without a break: those of the last few seconds, or else the one before. */
function leadingTo(history: Reading[], last: Reading, windowMs: number): Reading[] {
  const series = [last];
  for (let index = history.lastIndexOf(last) - 1; index >= 0; index--) {
    const earlier = history[index]!;
    if (earlier.source !== last.source) continue;
    if (!continues(earlier, series[0]!) || (series.length > 1 && last.clock - earlier.clock > windowMs)) break;
    series.unshift(earlier);
  }
  return series;
}

/** The newest of each figure for the container's latest life. With `only`, that source alone is used. */
export function figuresOf(history: Reading[], only?: Source): Figures {
  const life = history.filter(({ containerId }) => containerId === history.at(-1)?.containerId);
  const latest = SOURCES.filter((source) => !only || source === only)
    .flatMap((source) => life.findLast((reading) => reading.source === source) ?? [])
    // The summary repeats cAdvisor's readings, with the time rounded down.
    .sort((a, b) => (Math.abs(a.at - b.at) < 1000 ? 0 : b.at - a.at));
  const rated = latest.map((last) => {
    const series = leadingTo(life, last, WINDOW);
    return { last, rates: ratesOver(series), windowMs: last.clock - series[0]!.clock };
  });
  const memory = latest.find(({ workingSet }) => workingSet !== undefined);
  const cpu =
    rated.find(({ rates }) => rates.periods !== undefined) ?? rated.find(({ rates }) => rates.cores !== undefined);
  const detailed = latest.find(({ source }) => source === 'exec' || source === 'cadvisor');
  const highest = (measure: 'memoryPeak' | 'oomKills'): number | undefined => {
    const values = life.flatMap((reading) => reading[measure] ?? []);
    return values.length ? Math.max(...values) : undefined;
  };
  return {
    ...cpu?.rates,
    sources: SOURCES.filter((source) => [memory, cpu?.last, detailed].some((reading) => reading?.source === source)),
    memoryAt: memory?.at,
    ratesAt: cpu?.last.at,
    windowMs: cpu?.windowMs,
    workingSet: memory?.workingSet,
    activeFile: memory?.activeFile,
    anonymous: memory?.anonymous,
    memoryPeak: highest('memoryPeak'),
    memoryLimit: detailed?.memoryLimit,
    cpuLimit: detailed?.cpuLimit,
    tasks: detailed?.tasks,
    taskLimit: detailed?.taskLimit,
    oomKills: highest('oomKills'),
  };
}

/** A point for each reading, except where exec has covered the same moment more finely. */
export function pointsOf(history: Reading[]): Point[] {
  const direct = history.filter(({ source }) => source === 'exec');
  return history
    .filter(({ source, at }) => source === 'exec' || !direct.some((other) => Math.abs(other.at - at) < WINDOW / 2))
    .map((reading) => {
      const { at, workingSet, tasks } = reading;
      return { at, workingSet, tasks, ...ratesOver(leadingTo(history, reading, 0)) };
    });
}
