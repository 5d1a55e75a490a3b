// What a container used over its life, by the same rules whether Headroom or Prometheus took the readings.
import { groupBy } from '../../core/base';
import type { PodUsage, Usage } from '../../core/history';

export interface Memory {
  workingSet?: number;
  activeFile?: number;
  anonymous?: number;
}

/** Unlike a share, these can be merged. The counters are of one reading, and began at zero with the container. */
export interface Tally {
  container: string;
  peak?: number;
  /** It was near its limit, by a source that cannot tell whether that was file cache. Neither figure is its peak. */
  doubted?: boolean;
  periods?: number;
  throttledPeriods?: number;
}

/** A reading from the first moments of the work says nothing about what it is about to allocate. */
export const SETTLING = 3000;
/** Five seconds of work. Under a small quota, merely starting is throttled for a few periods. */
const ENOUGH_PERIODS = 50;

export const tellsCache = ({ activeFile, anonymous }: Memory): boolean => (activeFile ?? anonymous) !== undefined;

/**
 * The working set without its file cache. A build that reads its files twice fills any limit with cache, which the
 * kernel drops before it kills. A source that does not give the cache may give the processes' own memory.
 */
export function withoutCache({ workingSet, activeFile, anonymous }: Memory): number | undefined {
  if (workingSet === undefined) return undefined;
  return activeFile === undefined ? Math.min(workingSet, anonymous ?? Infinity) : Math.max(0, workingSet - activeFile);
}

/** Nothing is added up, so a reading that comes twice does no harm. */
export function mergeTallies(a: Tally, b: Tally): Tally {
  const counted = ({ periods = 0, throttledPeriods }: Tally): number => (throttledPeriods === undefined ? 0 : periods);
  const { container, periods, throttledPeriods } = counted(b) > counted(a) ? b : a;
  const peak = Math.max(a.peak ?? 0, b.peak ?? 0) || undefined;
  return { container, peak, doubted: a.doubted || b.doubted, periods, throttledPeriods };
}

/** Undefined if nothing is known of any container. */
export function usageOf(tallies: Tally[] = []): PodUsage | undefined {
  const known = [...groupBy(tallies, ({ container }) => container)].flatMap(([name, own]): [string, Usage][] => {
    const { peak, doubted, periods = 0, throttledPeriods } = own.reduce(mergeTallies);
    const usage: Usage = {};
    if (peak && !doubted) usage.peak = peak;
    if (periods >= ENOUGH_PERIODS && throttledPeriods !== undefined)
      usage.throttled = Math.min(1, throttledPeriods / periods);
    return Object.keys(usage).length ? [[name, usage]] : [];
  });
  return known.length ? Object.fromEntries(known) : undefined;
}
