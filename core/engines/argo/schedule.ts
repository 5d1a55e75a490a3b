/**
 * A CronWorkflow's schedule. Argo's dialect is narrower than any library's here (no `L`, `#` or Sunday as 7) and wider
 * too (`@every`, any step), so the fields are spelt out first, and `croner` does the calendar.
 */
import { Cron } from 'croner';
import { code, groupBy, MINUTE, parseGoDuration, plural, SECOND, type Nanos } from '../../base';

/** `pattern` has five fields, each `*` or a list of numbers. */
export type Schedule = { every: Nanos } | { pattern: string; timezone?: string };

/** `reason` is a clause: "it has 6 fields, not 5". */
export interface Refusal {
  reason: string;
}

const DESCRIPTORS = new Map([
  ['@yearly', '0 0 1 1 *'],
  ['@annually', '0 0 1 1 *'],
  ['@monthly', '0 0 1 * *'],
  ['@weekly', '0 0 * * 0'],
  ['@daily', '0 0 * * *'],
  ['@midnight', '0 0 * * *'],
  ['@hourly', '0 * * * *'],
]);

interface CronField {
  what: string;
  min: number;
  max: number;
  names?: string[];
}

const FIELDS: CronField[] = [
  { what: 'a minute', min: 0, max: 59 },
  { what: 'an hour', min: 0, max: 23 },
  { what: 'a day of the month', min: 1, max: 31 },
  { what: 'a month', min: 1, max: 12, names: 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ') },
  { what: 'a day of the week', min: 0, max: 6, names: 'sun mon tue wed thu fri sat'.split(' ') },
];

const numberOf = (text: string): number => (/^\+?\d+$/.test(text) ? Number(text) : NaN);

function expand(text: string, { what, min, max, names = [] }: CronField): string | Refusal {
  const valueOf = (word: string): number =>
    names.includes(word.toLowerCase()) ? min + names.indexOf(word.toLowerCase()) : numberOf(word);
  const values = new Set<number>();
  let isAny = false;
  for (const part of text.split(',').filter(Boolean)) {
    const [range = '', by, ...slashes] = part.split('/');
    const [low = '', high, ...hyphens] = range.split('-');
    const isStar = low === '*' || low === '?';
    const start = isStar ? min : valueOf(low);
    const end = isStar ? max : high !== undefined ? valueOf(high) : by === undefined ? start : max;
    const step = by === undefined ? 1 : numberOf(by);
    if (!(start >= min && end <= max && start <= max) || slashes.length > 0 || (!isStar && hyphens.length > 0))
      return { reason: `${code(part)} is not ${what} from ${min} to ${max}` };
    if (start > end) return { reason: `the range ${code(part)} runs backwards` };
    if (!(step > 0)) return { reason: `the step in ${code(part)} is not a positive number` };
    isAny ||= isStar && step === 1;
    for (let value = start; value <= end; value += step) values.add(value);
  }
  return isAny ? '*' : [...values].sort((a, b) => a - b).join(',');
}

/** Whether Go's `time.LoadLocation` knows it. `Intl` also takes offsets, any case and abbreviations such as `PST`. */
export function isTimezone(name: string): boolean {
  if (/^(|Local|Factory|UTC|UCT|GMT|[CEMW]ET|[EHM]ST|PRC|RO[CK])$/.test(name)) return true;
  if (/^[A-Z]{3}$|^[^A-Z]|\/[a-z]/.test(name)) return false;
  try {
    const { timeZone } = new Intl.DateTimeFormat('en-US', { timeZone: name }).resolvedOptions();
    return timeZone === name || timeZone.toLowerCase() !== name.toLowerCase();
  } catch {
    return false;
  }
}

/** Accepts what Argo accepts: the standard parser of `robfig/cron`. */
export function parseSchedule(written: string): Schedule | Refusal {
  const [prefix = '', timezone] = /^(?:CRON_)?TZ=([^ ]*) /.exec(written) ?? [];
  if (timezone !== undefined && !isTimezone(timezone)) return { reason: `${code(timezone)} is not a time zone` };
  const text = prefix ? written.slice(prefix.length).trim() : written;

  if (text.startsWith('@every ')) {
    const every = parseGoDuration(text.slice('@every '.length));
    if (typeof every !== 'bigint') return { reason: '`@every` takes a duration such as `90s` or `1h30m`' };
    return { every: every < SECOND ? SECOND : every - (every % SECOND) };
  }
  const spelt = text.startsWith('@') ? DESCRIPTORS.get(text) : text;
  if (spelt === undefined)
    return { reason: 'the descriptors are `@hourly`, `@daily`, `@weekly`, `@monthly`, `@yearly` and `@every`' };

  const words = spelt.split(/\s+/).filter(Boolean);
  if (words.length !== FIELDS.length) return { reason: `it has ${plural(words.length, 'field')}, not 5` };
  const fields = FIELDS.map((field, index) => expand(words[index] ?? '', field));
  const refusal = fields.find((field) => typeof field !== 'string');
  return refusal ?? { pattern: (fields as string[]).join(' '), timezone };
}

/** The next starts after `from`. There are fewer than `count` for a date that never comes. */
export function startsOf(pattern: string, from: Date, count: number, timezone = 'UTC'): Date[] {
  // A field of commas alone is accepted, and matches nothing.
  return pattern.split(' ').includes('') ? [] : new Cron(pattern, { timezone }).nextRuns(count, from);
}

const MOST_SCHEDULES = 50;
const DAY = 24 * 60;
/** The calendar repeats after 28 years, so no gap depends on today's date. */
const [FIRST_DAY, DAYS_IN_CYCLE] = [Date.UTC(2001, 0, 1), 28 * 365 + 7];

/** The days with a start, counted from `FIRST_DAY`. */
function daysOf(calendar: string, days: number): number[] {
  const cron = new Cron(`0 0 ${calendar}`, { utcOffset: 0 });
  const found: number[] = [];
  for (let next = cron.nextRun(new Date(FIRST_DAY - 1000)); next; next = cron.nextRun(next)) {
    const day = (next.getTime() - FIRST_DAY) / (DAY * 60_000);
    if (day > days) break;
    found.push(day);
  }
  return found;
}

/** The minutes of such a day that have one. */
function minutesOf([minutes = '', hours = '']: string[]): number[] {
  const listed = (field: string, length: number): number[] =>
    field === '*' ? Array.from({ length }, (_, index) => index) : field.split(',').map(Number);
  return listed(hours, 24).flatMap((hour) => listed(minutes, 60).map((minute) => hour * 60 + minute));
}

/**
 * The least and the most time between two starts of any of the schedules, leaving aside changes to summer time.
 * Undefined where they keep different clocks, as `@every` does, which counts from when the controller started.
 */
export function gapsOf(written: string[]): { shortest: Nanos; longest: Nanos } | undefined {
  const all = [...new Set(written)].map(parseSchedule);
  const [first] = all;
  if (first && 'every' in first && all.length === 1) return { shortest: first.every, longest: first.every };
  const timed = all.filter((one) => 'pattern' in one);
  const patterns = timed.map(({ pattern }) => pattern.split(' '));
  if (timed.length < all.length || all.length > MOST_SCHEDULES || patterns.flat().includes('')) return undefined;
  if (new Set(timed.map(({ timezone }) => timezone)).size !== 1) return undefined;

  const length = patterns.every(([, , day, month]) => day === '*' && month === '*') ? 14 : DAYS_IN_CYCLE;
  const starts = patterns.flatMap((fields, index) =>
    daysOf(fields.slice(2).join(' '), length).map((day) => ({ day, index })),
  );
  const [gaps, byActive] = [new Set<number>(), new Map<string, number[]>()];
  let last: number | undefined;
  for (const [day, active] of groupBy(
    starts.sort((a, b) => a.day - b.day),
    (start) => start.day,
  )) {
    const key = active.map(({ index }) => index).join();
    if (!byActive.has(key)) {
      const minutes = [...new Set(active.flatMap(({ index }) => minutesOf(patterns[index]!)))].sort((a, b) => a - b);
      minutes.slice(1).forEach((minute, index) => gaps.add(minute - minutes[index]!));
      byActive.set(key, minutes);
    }
    const minutes = byActive.get(key)!;
    if (last !== undefined) gaps.add(day * DAY + minutes[0]! - last);
    last = day * DAY + minutes.at(-1)!;
  }
  return gaps.size
    ? { shortest: BigInt(Math.min(...gaps)) * MINUTE, longest: BigInt(Math.max(...gaps)) * MINUTE }
    : undefined;
}
