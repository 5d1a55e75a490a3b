/** The pieces that messages are made of. */
import { formatDuration, MAX_DURATION } from '../base/duration';
import {
  lengthOfSeries,
  totalWait,
  waitBefore,
  type Amount,
  type Backoff,
  type Figure,
  type Limit,
  type Series,
} from '../budget';

const LONGEST_QUOTE = 80;

/** Text from a file, on one line and without the characters that could end the quotation or drive a terminal. */
export function code(text: string): string {
  const short = text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text;
  return `\`${
    short
      .replaceAll('\n', '\\n')
      .replaceAll('`', "'")
      .replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, '\ufffd') || '""'
  }\``;
}

export function time(amount: Amount): string {
  if (typeof amount !== 'bigint') return amount;
  return amount >= MAX_DURATION ? 'over 292 years' : formatDuration(amount);
}

export const number = (count: number): string => (count < 1e15 ? count.toLocaleString('en-US') : 'over 10^15');

export const plural = (count: number, one: string, many = `${one}s`): string =>
  `${number(count)} ${count === 1 ? one : many}`;

export const capitalise = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** "a", "a and b", "a, b and c", "a, b, c and 4 more". */
export function list(items: string[], most = 3): string {
  const shown = items.length > most + 1 ? [...items.slice(0, most), `${items.length - most} more`] : items;
  return shown.length > 1 ? `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}` : shown.join('');
}

/** "a + b + c", with the middle of a long sum left out. */
export const terms = (items: string[]): string =>
  (items.length > 6 ? [...items.slice(0, 3), '…', ...items.slice(-2)] : items).join(' + ');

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
