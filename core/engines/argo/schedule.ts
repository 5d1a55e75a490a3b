/**
 * A CronWorkflow's schedule. Argo's dialect is narrower than any library's here (no `L`, `#` or Sunday as 7) and wider
 * too (`@every`, any step), so the fields are spelt out first, and `croner` does the calendar.
 */
import { Cron } from 'croner';
import { code, parseGoDuration, plural, SECOND, type Nanos } from '../../base';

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
