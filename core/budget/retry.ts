/** The arithmetic of a series of attempts. None of it loops over the attempts: a limit may be in the millions. */
import { MAX_DURATION, type Nanos } from '../base';
import { isKnown, longer, min, plus, tighter, times, type Amount } from './amount';
import type { Backoff, Retry } from './work';

/** The waits up to the first that every later one equals. Any factor above 1 reaches the longest duration in 63 steps. */
function growingWaits({ first, factor, cap = MAX_DURATION }: Backoff): Nanos[] {
  const waits = [min(first, cap)];
  while (factor > 1 && first > 0n && waits.at(-1)! < cap) waits.push(min(waits.at(-1)! * BigInt(factor), cap));
  return waits;
}

/** The wait before retry `retry`, counted from 1. */
export function waitBefore(backoff: Retry['backoff'], retry: number): Nanos {
  const waits = backoff && backoff !== 'unknown' ? growingWaits(backoff) : [0n];
  return waits[Math.min(retry, waits.length) - 1]!;
}

export function totalWait(backoff: Backoff | undefined, retries: number): Nanos {
  const waits = backoff ? growingWaits(backoff) : [0n];
  const growing = waits.slice(0, retries).reduce((sum, wait) => sum + wait, 0n);
  return growing + BigInt(Math.max(0, retries - waits.length)) * waits.at(-1)!;
}

/** A number of retries, each attempt taking the same time. */
export interface Series {
  retries: number;
  attempt: Nanos;
  backoff?: Backoff;
}

/** When retry `retry` starts, from the start of the first attempt. Retry 0 is that attempt. */
export const startOfRetry = ({ attempt, backoff }: Series, retry: number): Nanos =>
  BigInt(retry) * attempt + totalWait(backoff, retry);

export const lengthOfSeries = (series: Series): Nanos => startOfRetry(series, series.retries) + series.attempt;

export interface Fit {
  /** How many retries start before the time is up. */
  started: number;
  /** How many of them also get their whole time. */
  completed: number;
  /** How long the last one that starts can run, if that is less than its whole time. */
  cutAfter?: Nanos;
}

export function fitSeries(series: Series, available: Nanos): Fit {
  let [started, most] = [0, series.retries];
  while (started < most) {
    const middle = started + Math.ceil((most - started) / 2);
    if (startOfRetry(series, middle) < available) started = middle;
    else most = middle - 1;
  }
  const left = available - startOfRetry(series, started);
  return left < series.attempt
    ? { started, completed: Math.max(0, started - 1), cutAfter: left }
    : { started, completed: started };
}

/** The series when its count is known. Waits that are unknown are left out, so its length is then a lower bound. */
export function seriesOf(retry: Retry | undefined, attempt: Nanos): Series | undefined {
  if (typeof retry?.count !== 'number') return undefined;
  return { retries: retry.count, attempt, backoff: retry.backoff === 'unknown' ? undefined : retry.backoff };
}

/** The longest that all attempts and waits can take together. */
export function ceilingOfRetries(retry: Retry | undefined, attempt: Amount): Amount {
  if (!retry) return attempt;
  const { count, backoff, window, windowCuts } = retry;
  const all =
    typeof count === 'number'
      ? plus(times(attempt, count + 1), backoff === 'unknown' ? backoff : totalWait(backoff, count))
      : plus(attempt, count);
  if (!window) return all;
  // The window never ends the first attempt.
  const bound = windowCuts ? longer(attempt, window.amount) : plus(attempt, window.amount);
  return isKnown(bound) || !isKnown(all) ? tighter(all, bound) : all;
}

/** The longest attempt with which the whole series fits. */
export const roomPerAttempt = ({ backoff, retries }: Omit<Series, 'attempt'>, available: Nanos): Nanos =>
  (available - totalWait(backoff, retries)) / BigInt(retries + 1);
