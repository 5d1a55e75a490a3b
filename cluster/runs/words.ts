import { formatDuration, parseGoDuration, SECOND } from '../../core/base/duration';

export const spell = (seconds: number): string => formatDuration(BigInt(Math.max(0, Math.round(seconds))) * SECOND);

/** A Go duration in seconds. */
export function secondsOf(duration?: string): number | undefined {
  const parsed = duration === undefined ? undefined : parseGoDuration(String(duration));
  return typeof parsed === 'bigint' ? Number(parsed) / Number(SECOND) : undefined;
}

/** `a, b and c`, or `a, b, c and 5 more`. */
export function enumerate(names: string[], most = 4): string {
  const shown = names.length > most ? [...names.slice(0, most - 1), `${names.length - most + 1} more`] : names;
  return shown.length > 1 ? `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}` : shown.join('');
}

export const attemptWords = (number: number, total?: number): string =>
  `attempt ${number}${total && total >= number ? ` of ${total}` : ''}`;
