/** The pieces that messages are made of. */
import { formatDuration, MAX_DURATION, MILLISECOND, SECOND, type Nanos } from './duration';

const LONGEST_QUOTE = 80;

/** Text from a file, on one line and without the characters that could end the quotation or drive a terminal. */
export function code(text: string): string {
  // Most are names, and are quoted for a message that is never shown.
  if (text.length <= LONGEST_QUOTE && /^[ -_a-~]+$/.test(text)) return `\`${text}\``;
  const short = text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text;
  return `\`${
    short
      .replaceAll('\n', '\\n')
      .replaceAll('`', "'")
      .replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, '\ufffd') || '""'
  }\``;
}

export function time(amount: Nanos | 'unlimited' | 'unknown'): string {
  if (typeof amount !== 'bigint') return amount;
  return amount >= MAX_DURATION ? 'over 292 years' : formatDuration(amount);
}

export const formatSeconds = (seconds: number): string =>
  time(
    seconds < 10 ? BigInt(Math.round(Math.max(0, seconds) * 1000)) * MILLISECOND : BigInt(Math.round(seconds)) * SECOND,
  );

/** For a clock that is running. Beside many minutes, seconds are noise and would redraw a row each time. */
export const formatElapsed = (seconds: number): string =>
  formatSeconds(seconds < 600 ? Math.round(seconds) : Math.floor(seconds / 60) * 60);

export function number(count: number): string {
  // Loading the locale's data is a tenth of a short `lint`.
  if (Number.isInteger(count) && Math.abs(count) < 1000) return String(count);
  return count < 1e15 ? count.toLocaleString('en-US') : 'over 10^15';
}

export const plural = (count: number, one: string, many = `${one}s`): string =>
  `${number(count)} ${count === 1 ? one : many}`;

/** "attempt 2", "attempts 2 and 3", "attempts 2 to 5". */
export const formatAttempts = (first: number, last: number): string =>
  first === last
    ? `attempt ${number(first)}`
    : `attempts ${number(first)} ${last - first > 1 ? 'to' : 'and'} ${number(last)}`;

export const capitalise = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** "a", "a and b", "a, b and c", "a, b, c and 4 more". */
export function formatList(items: string[], most = 4, word = 'and'): string {
  const shown = items.length > most ? [...items.slice(0, most - 1), `${items.length - most + 1} more`] : items;
  return shown.length > 1 ? `${shown.slice(0, -1).join(', ')} ${word} ${shown.at(-1)}` : shown.join('');
}

export const quoted = (names: string[]): string => formatList(names.map(code));

/** For a place that does not show names as code. */
export const unquoted = (text: string): string => text.replaceAll('`', '');

/** One line of bounded length, from text that another program wrote. */
export function brief(text: string, limit = 600): string {
  const line = text.replace(/\s+/g, ' ').trim();
  return line.length > limit ? `${line.slice(0, limit)}…` : line;
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
