// What a container used over its life, by the same rules whether Headroom or Prometheus took the readings.
import type { Usage } from '../../core/history';

export interface Memory {
  workingSet?: number;
  activeFile?: number;
  anonymous?: number;
}

/** Unlike a share, these can be merged. The counters are of one reading, and began at zero with the container. */
export interface Tally {
  peak?: number;
  periods?: number;
  throttledPeriods?: number;
}

/** Five seconds of work. Under a small quota, merely starting is throttled for a few periods. */
const ENOUGH_PERIODS = 50;

/**
 * The working set without its file cache. A build that reads its files twice fills any limit with cache, which the
 * kernel drops before it kills. A source that does not give the cache may give the processes' own memory.
 */
export function withoutCache({ workingSet, activeFile, anonymous }: Memory): number | undefined {
  if (workingSet === undefined) return undefined;
  return activeFile === undefined ? Math.min(workingSet, anonymous ?? Infinity) : Math.max(0, workingSet - activeFile);
}

/** Nothing is added up, so a reading that comes twice does no harm. */
export function mergeTallies(a: Tally = {}, b: Tally = {}): Tally {
  const counted = ({ periods = 0, throttledPeriods }: Tally): number => (throttledPeriods === undefined ? 0 : periods);
  const { periods, throttledPeriods } = counted(b) > counted(a) ? b : a;
  return { peak: Math.max(a.peak ?? 0, b.peak ?? 0) || undefined, periods, throttledPeriods };
}

/** By container. Undefined if nothing is known of any. */
export function usageOf(tallies: Iterable<[string, Tally]>): Record<string, Usage> | undefined {
  const known = [...tallies].flatMap(([name, { peak, periods = 0, throttledPeriods }]): [string, Usage][] => {
    const rated = periods >= ENOUGH_PERIODS && throttledPeriods !== undefined;
    const usage = { ...(peak && { peak }), ...(rated && { throttled: Math.min(1, throttledPeriods / periods) }) };
    return peak || rated ? [[name, usage]] : [];
  });
  return known.length ? Object.fromEntries(known) : undefined;
}
