/** What past runs say about how long some work takes. */
import type { Nanos } from '../base';
import { compare, max } from './amount';

export interface Sample {
  /** The run that it belongs to. */
  run: string;
  length: Nanos;
  /** A limit ended it, so `length` is a lower bound and not a duration. */
  isCut: boolean;
}

/** All that was seen of one piece of work. */
export interface Sightings {
  samples: Sample[];
  /** How long attempts waited for their pod. */
  pending: Nanos[];
  /** How often it ran, and how many of those times it was retried. */
  times: number;
  retried: number;
}

export interface Figure {
  amount: Nanos;
  /** Attempts were cut off before this could be seen. */
  isLowerBound: boolean;
}

export interface Observed extends Omit<Sightings, 'pending'> {
  /** Absent when every attempt failed, since a failure says nothing about how long success takes. */
  figures?: { median: Figure; p95: Figure; longest: Figure };
  medianPending?: Nanos;
  /** The 95th percentile, if there are enough samples to conclude anything. */
  usual?: Nanos;
}

export const ENOUGH_SAMPLES = 5;

export function observe({ samples, pending, times, retried }: Sightings): Observed {
  const sorted = samples.toSorted((a, b) => compare(a.length, b.length) || Number(a.isCut) - Number(b.isCut));
  const longest = {
    amount: sorted.reduce((most, { length }) => max(most, length), 0n),
    isLowerBound: sorted.some(({ isCut }) => isCut),
  };
  const figures = sorted.length
    ? { median: percentile(sorted, 0.5), p95: percentile(sorted, 0.95), longest }
    : undefined;
  return {
    samples,
    times,
    retried,
    figures,
    medianPending: pending.toSorted(compare)[Math.ceil(pending.length / 2) - 1],
    usual: samples.length >= ENOUGH_SAMPLES ? figures?.p95.amount : undefined,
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
