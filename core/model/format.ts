/** Limits and sums, as messages give them. */
import { code, number, time } from '../base';
import { lengthOfSeries, totalWait, waitBefore } from '../budget';
import type { Backoff, Figure, Limit, Observed, Series } from '../budget';

/** "a + b + c", with the middle of a long sum left out. */
export const terms = (items: string[], operator = '+'): string =>
  (items.length > 6 ? [...items.slice(0, 3), '…', ...items.slice(-2)] : items).join(` ${operator} `);

/** "`timeouts.tasks` is 38m", "the tasks budget is 20s (…)". */
export const stateLimit = ({ label, amount, detail }: Limit): string =>
  `${label} is ${time(amount)}${detail ? ` (${detail})` : ''}`;

/** "1m + 2m + 4m = 7m", "3 × 10s = 30s". */
export function backoffSum(backoff: Backoff, retries: number): string {
  const wait = (retry: number): string => time(waitBefore(backoff, retry));
  const total = time(totalWait(backoff, retries));
  if (retries === 1) return total;
  if (wait(1) === wait(retries)) return `${number(retries)} × ${wait(1)} = ${total}`;
  const shown =
    retries > 5
      ? [wait(1), wait(2), wait(3), '…', wait(retries)]
      : Array.from({ length: retries }, (_, index) => wait(index + 1));
  return `${shown.join(' + ')} = ${total}`;
}

/** "4 × 15m = 1h", "4 × 1m + 1m10s of backoff = 5m10s". */
export function seriesSum(series: Series): string {
  const waits = totalWait(series.backoff, series.retries);
  const backoff = waits ? ` + ${time(waits)} of backoff` : '';
  return `${number(series.retries + 1)} × ${time(series.attempt)}${backoff} = ${time(lengthOfSeries(series))}`;
}

export const figure = ({ amount, isLowerBound }: Figure): string => `${isLowerBound ? 'at least ' : ''}${time(amount)}`;

/** " in namespace `ci`", or nothing for runs that were saved without one. */
export const inNamespace = ({ source: { namespace } }: Observed): string =>
  namespace ? ` in namespace ${code(namespace)}` : '';

export const SAMPLED = 'A sampled peak can miss a spike.';
