/** What past runs say about how long some work takes, and how much memory. */
import { groupBy, type Nanos } from '../base';
import { compare } from './amount';
import { isKnownLimit, type Limit } from './work';

export interface Sample {
  /** The run that it belongs to. */
  run: string;
  length: Nanos;
  /** The part of it that was spent Pending. */
  pending?: Nanos;
  /** A limit ended it, so `length` is a lower bound and not a duration. */
  isCut: boolean;
}

/** All that was seen of one piece of work. */
export interface Sightings {
  /** Where, and when the first and the last ended, in RFC 3339. */
  source: { namespace: string; oldest: string; newest: string };
  samples: Sample[];
  /** How long attempts waited for their pod. */
  pending: Nanos[];
  /** How often it ran, and how many of those times it was retried. */
  times: number;
  retried: number;
}

/** One container in one attempt. Amounts are bytes. */
export interface ContainerSighting {
  run: string;
  name: string;
  peak?: number;
  throttled?: number;
  oomKilled?: boolean;
  /** The limit under which it was killed. With `unlimited`, the run itself set none. */
  limit?: number;
  unlimited?: boolean;
}

export interface ObservedContainer {
  /** The highest sampled working set, and the number of attempts that were sampled. */
  peak?: number;
  peaks: number;
  /** The median share of CPU periods in which it was throttled. */
  throttled?: number;
  kills: ContainerSighting[];
}

export interface Figure {
  amount: Nanos;
  /** Attempts were cut off before this could be seen. */
  isLowerBound: boolean;
}

export interface Observed extends Omit<Sightings, 'pending'> {
  /** Absent when every attempt failed, since a failure says nothing about how long success takes. */
  figures?: { median: Figure; p95: Figure; longest: Figure };
  /** The 95th percentiles of the samples' two parts. */
  apart?: { running: Figure; pending: Nanos };
  medianPending?: Nanos;
  /** By their names in the pod. */
  containers: Map<string, ObservedContainer>;
  /** The 95th percentile, if there are enough samples to conclude anything. */
  usual?: Nanos;
}

export const ENOUGH_SAMPLES = 5;

/** Past runs leave 10% or less of the limit to spare. */
export const isTight = (limit: Limit | undefined, observed: Observed | undefined): boolean =>
  observed?.usual !== undefined && isKnownLimit(limit) && observed.usual * 10n >= limit.amount * 9n;

const inOrder = (samples: Sample[]): Sample[] =>
  samples.toSorted((a, b) => compare(a.length, b.length) || Number(a.isCut) - Number(b.isCut));

const rank = <T>(sorted: T[], share: number): T | undefined => sorted[Math.ceil(sorted.length * share) - 1];

export function observe({ pending, ...seen }: Sightings, containers: ContainerSighting[]): Observed {
  const { samples } = seen;
  const sorted = inOrder(samples);
  const longest = { amount: sorted.at(-1)?.length ?? 0n, isLowerBound: sorted.some(({ isCut }) => isCut) };
  const figures = sorted.length
    ? { median: percentile(sorted, 0.5), p95: percentile(sorted, 0.95), longest }
    : undefined;
  const running = samples.map(({ run, length, pending = 0n, isCut }) => ({ run, length: length - pending, isCut }));
  const waits = samples.map((sample) => sample.pending ?? 0n).sort(compare);
  return {
    ...seen,
    figures,
    apart: figures && { running: percentile(inOrder(running), 0.95), pending: rank(waits, 0.95)! },
    medianPending: rank(pending.toSorted(compare), 0.5),
    usual: samples.length >= ENOUGH_SAMPLES ? figures?.p95.amount : undefined,
    containers: new Map([...groupBy(containers, ({ name }) => name)].map(([name, own]) => [name, observeOne(own)])),
  };
}

function observeOne(sightings: ContainerSighting[]): ObservedContainer {
  const ascending = (key: 'peak' | 'throttled'): number[] =>
    sightings.flatMap((one) => one[key] ?? []).sort((a, b) => a - b);
  const peaks = ascending('peak');
  return {
    peak: peaks.at(-1),
    peaks: peaks.length,
    throttled: rank(ascending('throttled'), 0.5),
    kills: sightings.filter(({ oomKilled }) => oomKilled),
  };
}

/**
 * The Kaplan–Meier estimate: an attempt that was cut off counts as still running up to that time, and says nothing
 * after it. With none cut off, this is the nearest rank.
 */
function percentile(sorted: Sample[], share: number): Figure {
  let stillRunning = 1;
  for (const [index, { length, isCut }] of sorted.entries()) {
    if (!isCut) stillRunning *= 1 - 1 / (sorted.length - index);
    if (stillRunning <= 1 - share + 1e-9) return { amount: length, isLowerBound: false };
  }
  return { amount: sorted.at(-1)!.length, isLowerBound: true };
}
