/** Reading timing fields, for both engines. */
import { code, formatDuration, guessDuration, parseGoDuration, type DurationError, type Nanos } from '../base';
import type { ParseShell } from '../script';
import { entryOf, isNull, type Entry, type Mapping, type Node, type Span } from '../yaml';
import { finding, type Fix } from './finding';
import type { Listener } from './names';

/** A value that the file states. It is unknown if a template decides it, or if it was reported as invalid. */
export interface Field<T> {
  value: T | 'unknown';
  span: Span;
  /** The key and the value. Absent when a template may or may not write the key. */
  whole?: Span;
  key?: Span;
}

/** What a timing field means, for a hover. */
export interface FieldNote {
  span: Span;
  name: string;
  meaning: string;
}

/** A mapping that can take timing fields, for completion. */
export interface Site {
  span: Span;
  kind: string;
  keys: string[];
}

export interface Reader extends Listener {
  parseShell: ParseShell;
  explain(note: FieldNote): void;
  offer(mapping: Mapping, kind: string): void;
  /** Inside a TriggerTemplate, where `$(tt.params.x)` is replaced before Tekton sees it. */
  inTrigger?: boolean;
  /** Why the engine's own variable cannot stand for a quantity, if the text holds one. */
  whyNoVariable?: (text: string) => string | undefined;
}

/** A longer parameter is unknown. One that is passed on twice at each level would otherwise double without end. */
export const LONGEST_VALUE = 10_000;

export const isPlaceholder = (text: string, inTrigger = false): boolean =>
  /\{\{[^]*\}\}|\$\{[^}]+\}|^\$[A-Z_]+$/.test(text) || (inTrigger && /\$\((tt\.params\.|uid\))/.test(text));

export const isUndecided = (reader: Reader, node: Node): boolean =>
  node.kind === 'unknown' || (node.kind === 'scalar' && isPlaceholder(node.text, reader.inTrigger));

export const wholeEntry = ({ key, value }: Entry): Span => ({ ...key, end: Math.max(key.end, value.span.end) });

export const knownValue = <T>(field: Field<T> | undefined): T | undefined =>
  field?.value === 'unknown' ? undefined : field?.value;

export const spansOf = (...fields: ({ whole?: Span } | undefined)[]): Span[] =>
  fields.flatMap((field) => field?.whole ?? []);

export function readField<T>(
  reader: Reader,
  owner: Mapping,
  name: string,
  meaning: string,
  parse: (entry: Entry) => T | 'unknown',
): Field<T> | undefined {
  const entry = entryOf(owner, name);
  if (!entry) return owner.open ? { value: 'unknown', span: owner.span } : undefined;
  const whole = wholeEntry(entry);
  reader.explain({ span: whole, name, meaning });
  return { value: parse(entry), span: entry.value.span, whole, key: entry.key };
}

/** The value as a message quotes it. */
export const quoteNode = (node: Node): string =>
  node.kind !== 'scalar'
    ? `a ${node.kind === 'sequence' ? 'list' : 'mapping'}`
    : code(node.style === 'block' ? node.text : node.source);

const DURATION_ERRORS: Record<DurationError, string> = {
  syntax: 'write numbers with units, such as `1h30m`',
  'no-unit': 'every number needs a unit, such as `90s` or `1h30m`',
  'unknown-unit': 'the only units are `h`, `m`, `s`, `ms`, `us` and `ns`, in lower case and without spaces',
  'too-long': 'the longest is `2562047h`',
};

export const explainDurationError = (text: string, error: DurationError): string =>
  /^\d+(\.\d+)?d/.test(text) ? 'there is no unit for days' : DURATION_ERRORS[error];

export function rewrite(owner: Span, name: string, value: string | number, safe: boolean): Fix {
  const shown = typeof value === 'string' && /^\d+$/.test(value) ? `"${value}"` : String(value);
  return { title: `Change to ${shown}`, edits: [{ op: 'set', owner, path: [name], value }], safe };
}

/** Spellings of what a refused duration may have meant. A bare number has no unit, so neither reading is safe. */
export function respellDuration(owner: Span, name: string, text: string): Fix[] {
  const meant = guessDuration(text);
  if (meant !== undefined) return [rewrite(owner, name, formatDuration(meant), true)];
  if (/^[-+]?0+(\.0*)?$/.test(text)) return [rewrite(owner, name, '0', true)];
  const readings = text.startsWith('-') ? [text.slice(1)] : [`${text}s`, `${text}m`];
  return readings
    .filter((reading) => isPositive(parseGoDuration(reading)))
    .map((reading) => rewrite(owner, name, reading, false));
}

const isPositive = (parsed: Nanos | DurationError): boolean => typeof parsed === 'bigint' && parsed > 0n;

export const removeField = (owner: Span, name: string, safe = false): Fix => ({
  title: `Remove ${name}`,
  edits: [{ op: 'remove', owner, path: [name] }],
  safe,
});

export const renameField = ({ key, name }: Pick<Entry, 'key' | 'name'>, to: string, safe = false): Fix => {
  const quotes = (key.end - key.start - name.length) / 2;
  return {
    title: `Rename to ${to}`,
    edits: [{ op: 'replace', span: { ...key, start: key.start + quotes, end: key.end - quotes }, text: to }],
    safe,
  };
};

const TIMING_NAME =
  /^(timeouts?|timeoutSeconds|pendingTimeout|retr(y|ies)|retryStrategy|backoff|activeDeadlineSeconds|deadline)$/i;

/** Whether a key reads as a timing field of either engine. */
export const soundsLikeTiming = (name: string): boolean => TIMING_NAME.test(name);

export interface Place {
  /** "a step", "a v1 PipelineRun". */
  title: string;
  allowed: string[];
  /** Every key here is about timing, so any other is a mistake. */
  closed?: boolean;
  /** Where such a field belongs. */
  advice: (name: string) => string;
  /** Mends other than renaming or removing the field. */
  move?: (owner: Mapping, entry: Entry) => Fix[];
}

export const placeOf = (title: string, allowed: string[], timeoutAdvice: string, retryAdvice: string): Place => ({
  title,
  allowed,
  advice: (name) => (/retr|backoff/i.test(name) ? retryAdvice : timeoutAdvice),
});

export function reportMisplaced(reader: Reader, owner: Mapping | undefined, place: Place): void {
  for (const entry of owner?.entries.values() ?? []) {
    const { name, key, value } = entry;
    if (!owner || place.allowed.includes(name) || !(place.closed || soundsLikeTiming(name))) continue;
    // A null removes a field in a patch, and a name with a control character is a template's.
    if (isNull(value) || /\p{Cc}/u.test(name)) continue;

    const stem = (text: string): string => text.toLowerCase().replace(/ies$/, 'y').replace(/s$/, '');
    const meant =
      value.kind === 'mapping'
        ? undefined
        : place.allowed.find((known) => stem(known) === stem(name) && !owner.entries.has(known));
    const moves = place.move?.(owner, entry) ?? [];
    const rename = meant && !moves.length ? [renameField(entry, meant, true)] : [];
    const fixes = [...moves, ...rename, removeField(owner.span, name)];
    const advice = rename.length ? `Did you mean ${code(meant ?? '')}?` : place.advice(name);
    const message = `${code(name)} is not a field of ${place.title}, so it is refused or silently dropped. ${advice}`;
    reader.report(finding('misplaced-field', key, message, { fixes: () => fixes }));
  }
}
