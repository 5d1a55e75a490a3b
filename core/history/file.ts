/** The text of the history file. docs/history.md gives its format. */
import { isObject, messageOf, type Json } from '../base';
import type { Series } from './series';

export const HISTORY_FILE = '.headroom-history.json';
export const MAX_HISTORY_BYTES = 64 * 2 ** 20;
const VERSION = 1;

/** Gives the way to the first part that is not as it should be, such as `.work[2].of`. */
type Check = (value: Json | undefined) => string | undefined;

const is =
  (isValid: (value: Json | undefined) => boolean): Check =>
  (value) =>
    isValid(value) ? undefined : '';
const optional =
  (check: Check): Check =>
  (value) =>
    value === undefined ? undefined : check(value);
const text = is((value) => typeof value === 'string');
const amount = is((value) => typeof value === 'number' && value >= 0 && value < 1e18);
const flag = optional(is((value) => value === true));

const listOf =
  (check: Check): Check =>
  (value) => {
    if (!Array.isArray(value)) return '';
    const index = value.findIndex((item) => check(item) !== undefined);
    return index < 0 ? undefined : `[${index}]${check(value[index])}`;
  };

const mappingOf =
  (check: Check): Check =>
  (value) => {
    if (!isObject(value)) return '';
    for (const key in value) if (check(value[key]) !== undefined) return `.${key}${check(value[key])}`;
    return undefined;
  };

const fields =
  (checks: Record<string, Check>): Check =>
  (value) => {
    if (!isObject(value)) return '';
    for (const key in checks) {
      const fault = checks[key]!(value[key]);
      if (fault !== undefined) return `.${key}${fault}`;
    }
    return undefined;
  };

const [maybeText, maybeAmount] = [optional(text), optional(amount)];

const container = fields({
  peak: maybeAmount,
  throttled: maybeAmount,
  oomKilled: flag,
  limit: maybeAmount,
  unlimited: flag,
});
const attempt = fields({
  outcome: is((value) => value === 'succeeded' || value === 'cut' || value === 'other'),
  seconds: amount,
  pending: maybeAmount,
  onNode: maybeAmount,
  scheduling: maybeAmount,
  steps: optional(mappingOf(amount)),
  cutIn: maybeText,
  containers: optional(mappingOf(container)),
});
const ended = is((value) => typeof value === 'string' && Date.parse(value) > 0);
const series = fields({
  of: listOf(text),
  definition: maybeText,
  namespace: text,
  path: listOf(text),
  template: maybeText,
  owner: maybeText,
  samples: listOf(fields({ run: text, name: text, ended, attempts: listOf(attempt) })),
});
const file = fields({ version: is((value) => value === VERSION), work: listOf(series) });

/** Odd input can give a series that would make the whole file unreadable. */
export const isReadable = (one: Series): boolean => series(one as unknown as Json) === undefined;

const MEND = 'Restore it from version control, or delete it to start again.';

/** What it holds, or else a sentence or two on why it cannot be used. */
export function readHistory(source: string): Series[] | string {
  if (!source.trim()) return [];
  let parsed: Json;
  try {
    parsed = JSON.parse(source) as Json;
  } catch (error) {
    return /^<{7} /m.test(source)
      ? 'It has a merge conflict. Keep either side, then run `headroom history` again.'
      : `It is not valid JSON (${messageOf(error)}). ${MEND}`;
  }
  const { version, work } = isObject(parsed) ? parsed : { version: undefined, work: undefined };
  if (typeof version === 'number' && version > VERSION)
    return `It has format version ${version}, and this Headroom reads version ${VERSION}. Upgrade Headroom.`;
  const fault = file(parsed);
  if (fault === undefined) return work as unknown as Series[];
  return `It is damaged: \`${fault.slice(1) || 'version'}\` is missing or not valid. ${MEND}`;
}

/** One line for each sample, so that a new run adds lines and moves none. */
export function formatHistory(all: Series[], lineBreak = '\n'): string {
  const list = (items: string[], indent: string): string =>
    items.length ? `[${items.map((item) => `\n${indent}  ${item}`).join()}\n${indent}]` : '[]';
  const work = all.map(({ samples, ...piece }) => {
    const lines = samples.map((sample) => JSON.stringify(sample));
    return `${JSON.stringify(piece).slice(0, -1)},"samples":${list(lines, '    ')}}`;
  });
  return `{\n  "version": ${VERSION},\n  "work": ${list(work, '  ')}\n}\n`.replaceAll('\n', lineBreak);
}
