/** Nanoseconds. Tekton compares budgets exactly, so durations are never floats. */
export type Nanos = bigint;

export const MILLISECOND: Nanos = 1_000_000n;
export const SECOND: Nanos = 1000n * MILLISECOND;
export const MINUTE: Nanos = 60n * SECOND;
export const HOUR: Nanos = 60n * MINUTE;
export const DAY: Nanos = 24n * HOUR;
/** The longest duration that Go can hold, about 292 years. */
export const MAX_DURATION: Nanos = 2n ** 63n - 1n;

const GO_UNITS = new Map<string, Nanos>([
  ['ns', 1n],
  ['us', 1000n],
  ['\u00b5s', 1000n],
  ['\u03bcs', 1000n],
  ['ms', MILLISECOND],
  ['s', SECOND],
  ['m', MINUTE],
  ['h', HOUR],
]);

export type DurationError = 'syntax' | 'no-unit' | 'unknown-unit' | 'too-long';

/** `decimal` units, where `decimal` is digits with an optional point. What is below a nanosecond is dropped. */
export function scale(decimal: string, unit: Nanos): Nanos {
  const [whole = '', written = ''] = decimal.split('.');
  const fraction = written.slice(0, 18);
  const digits = whole.replace(/^0+/, '');
  if (digits.length > 20) return MAX_DURATION * 2n;
  return BigInt(digits) * unit + (BigInt(fraction) * unit) / 10n ** BigInt(fraction.length);
}

/** Accepts exactly what Go's `time.ParseDuration` accepts. */
export function parseGoDuration(text: string): Nanos | DurationError {
  const negative = text.startsWith('-');
  const body = text.replace(/^[+-]/, '');
  if (body === '0') return 0n;
  if (body === '') return 'syntax';

  const term = /(\d+\.?\d*|\.\d+)([^\d.]*)/y;
  let total = 0n;
  while (term.lastIndex < body.length) {
    const [, number, name] = term.exec(body) ?? [];
    if (number === undefined) return 'syntax';
    if (!name) return 'no-unit';
    const unit = GO_UNITS.get(name);
    if (unit === undefined) return 'unknown-unit';
    total += scale(number, unit);
  }
  if (total > MAX_DURATION + (negative ? 1n : 0n)) return 'too-long';
  return negative ? -total : total;
}

/** The shortest exact Go spelling: `1h30m`, `1.5s`, `250ms`. */
export function formatDuration(duration: Nanos): string {
  if (duration < 0n) return `-${formatDuration(-duration)}`;
  if (duration === 0n) return '0s';
  const [hours, minutes, rest] = [duration / HOUR, (duration % HOUR) / MINUTE, duration % MINUTE];
  return (hours ? `${hours}h` : '') + (minutes ? `${minutes}m` : '') + (rest ? formatBelowMinute(rest) : '');
}

function formatBelowMinute(duration: Nanos): string {
  if (duration < SECOND) return duration % MILLISECOND ? `${duration}ns` : `${duration / MILLISECOND}ms`;
  const fraction = String(duration % SECOND)
    .padStart(9, '0')
    .replace(/0+$/, '');
  return `${duration / SECOND}${fraction && `.${fraction}`}s`;
}

const SPOKEN_UNITS: [RegExp, Nanos][] = [
  [/^(w|wks?|weeks?)$/i, 7n * DAY],
  [/^(d|days?)$/i, DAY],
  [/^(h|hrs?|hours?)$/i, HOUR],
  // A capital M alone could mean months.
  [/^(m|[mM](ins?|inutes?|INS?))$/, MINUTE],
  [/^(s|secs?|seconds?)$/i, SECOND],
  [/^ms$/i, MILLISECOND],
];

/** What a person meant by `1d`, `10 min` or `1h 30m`, when there is only one reading. */
export function guessDuration(text: string): Nanos | undefined {
  const term = /\s*(\d+(?:\.\d+)?)\s*([a-z]+)\s*/iy;
  let total: Nanos | undefined;
  while (term.lastIndex < text.length) {
    const [, number, name = ''] = term.exec(text) ?? [];
    const unit = SPOKEN_UNITS.find(([spelling]) => spelling.test(name))?.[1];
    if (number === undefined || unit === undefined) return undefined;
    total = (total ?? 0n) + scale(number, unit);
  }
  return total !== undefined && total <= MAX_DURATION ? total : undefined;
}

/** The next value that a person would write: whole seconds below two minutes, then minutes, then five minutes. */
export function roundUp(duration: Nanos): Nanos {
  const step = duration <= 2n * MINUTE ? SECOND : duration <= 2n * HOUR ? MINUTE : 5n * MINUTE;
  return ((duration + step - 1n) / step) * step;
}

export function roundDown(duration: Nanos): Nanos {
  const step = duration <= 2n * MINUTE ? SECOND : MINUTE;
  return (duration / step) * step;
}

export const toSeconds = (duration: Nanos): number => Number(duration) / Number(SECOND);

/** A Go duration in seconds. */
export function secondsOf(duration?: string): number | undefined {
  const parsed = duration === undefined ? undefined : parseGoDuration(String(duration));
  return typeof parsed === 'bigint' ? toSeconds(parsed) : undefined;
}
