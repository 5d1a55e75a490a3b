import { asMapping, isNull, type Entry, type Mapping, type Node, type Span } from './node';
import { readYaml } from './read';
import { typeOfPlain } from './scalar';

/** A change to a file, by meaning. `owner` is the span of a mapping, and `path` leads from it to a key. */
export type Edit =
  /** With an empty path, `owner` is the value itself, inside a string. */
  | { op: 'set'; owner: Span; path: string[]; value: string | number }
  | { op: 'remove'; owner: Span; path: string[] }
  /** Adds an item at the top of a list, which need not exist yet. */
  | { op: 'prepend'; owner: Span; path: string[]; item: Record<string, string | number> }
  /** Replaces a key's name, or any other exact piece of text. */
  | { op: 'replace'; span: Span; text: string };

export interface TextEdit {
  start: number;
  end: number;
  text: string;
}

export interface RenderedEdits {
  edits: TextEdit[];
  /** An edit lies under an anchor, so it may change other places too. */
  shared: boolean;
}

export const fileOfEdit = (edit: Edit): string => (edit.op === 'replace' ? edit.span : edit.owner).file;

type Addition = Map<string, Added>;
type Added = Addition | [Addition] | string | number;

/**
 * The smallest text edits that make the changes, in the file's own quoting, flow style and line ends.
 * Undefined when a change has no such edit, as when a template or a merge key supplies the value.
 */
export function renderEdits(text: string, changes: Edit[]): RenderedEdits | undefined {
  const { documents } = readYaml('', text);
  const rendered: RenderedEdits = { edits: [], shared: false };
  const additions = new Map<Mapping, Addition>();
  const removed = new Set<Entry>();

  for (const change of changes) {
    if (change.op === 'replace') {
      rendered.edits.push({ start: change.span.start, end: change.span.end, text: change.text });
      continue;
    }
    if (change.op === 'set' && !change.path.length) {
      rendered.edits.push({ start: change.owner.start, end: change.owner.end, text: String(change.value) });
      continue;
    }
    const owner = findMapping(documents, change.owner.start);
    if (!owner) return undefined;
    const { mapping, path, entry } = descend(owner, change.path);
    rendered.shared ||= mapping.shared || entry?.value.shared === true;

    if (change.op === 'remove') {
      if (!entry || entry.merged || path.length > 1) return undefined;
      rendered.edits.push(removal(text, mapping, entry));
      removed.add(entry);
    } else if (change.op === 'prepend') {
      const item: Addition = new Map(Object.entries(change.item));
      const edit = entry && path.length === 1 ? firstItem(text, entry, item, isJson(text, mapping)) : undefined;
      if (edit) rendered.edits.push(edit);
      else if (entry) return undefined;
      else additions.set(mapping, withValue(additions.get(mapping) ?? (new Map() as Addition), path, [item]));
    } else if (!entry || (entry.merged && path.length === 1)) {
      additions.set(mapping, withValue(additions.get(mapping) ?? (new Map() as Addition), path, change.value));
    } else if (path.length === 1 && entry.value.kind === 'scalar') {
      rendered.edits.push(replacement(text, entry.value.span, change.value, isJson(text, mapping)));
    } else return undefined;
  }

  for (const [mapping, addition] of additions) rendered.edits.push(insertion(text, mapping, addition, removed));
  rendered.edits.sort((a, b) => a.start - b.start || a.end - b.end);
  const overlaps = rendered.edits.some((edit, index) => edit.start < (rendered.edits[index - 1]?.end ?? 0));
  return overlaps ? undefined : rendered;
}

/** `edits` must be in order and must not overlap. */
export const applyEdits = (text: string, edits: TextEdit[]): string =>
  edits.reduceRight((result, edit) => result.slice(0, edit.start) + edit.text + result.slice(edit.end), text);

export function findMapping(nodes: Node[], start: number): Mapping | undefined {
  for (const node of nodes) {
    if (start < node.span.start || start > node.span.end) continue;
    if (node.kind === 'mapping' && node.span.start === start) return node;
    const children =
      node.kind === 'sequence' ? node.items : [...(asMapping(node)?.entries.values() ?? [])].map(({ value }) => value);
    const found = findMapping(children, start);
    if (found) return found;
  }
  return undefined;
}

/** Follows `path` as far as mappings exist. */
function descend(mapping: Mapping, path: string[]): { mapping: Mapping; path: string[]; entry?: Entry } {
  const entry = mapping.entries.get(path[0] ?? '');
  const inner = path.length > 1 ? asMapping(entry?.value) : undefined;
  return inner ? descend(inner, path.slice(1)) : { mapping, path, entry };
}

function withValue(addition: Addition, [name = '', ...rest]: string[], value: Added): Addition {
  const inner = addition.get(name);
  return addition.set(
    name,
    rest.length ? withValue(inner instanceof Map ? inner : (new Map() as Addition), rest, value) : value,
  );
}

const isJson = (text: string, mapping: Mapping): boolean =>
  mapping.flow && /^\{\s*["}]/.test(text.slice(mapping.span.start, mapping.span.start + 200)) && /^\s*[{[]/.test(text);

function spell(value: string | number, quote: string): string {
  if (typeof value === 'number') return String(value);
  const mark = quote || (typeOfPlain(value).type === 'string' ? '' : '"');
  return mark + value + mark;
}

function replacement(text: string, { start, end }: Span, value: string | number, json: boolean): TextEdit {
  const quote = json ? '"' : (/["']/.exec(text[start] ?? '')?.[0] ?? '');
  const padding = start === end && text[start - 1] === ':' ? ' ' : '';
  return { start, end, text: padding + spell(value, start === end && !json ? '' : quote) };
}

const lineStart = (text: string, offset: number): number => text.lastIndexOf('\n', offset - 1) + 1;
const column = (text: string, offset: number): number => offset - lineStart(text, offset);
const lineEnd = (text: string, offset: number): number => offset + (/^.*/.exec(text.slice(offset))?.[0].length ?? 0);
export const lineBreakOf = (text: string): string => /\r?\n/.exec(text)?.[0] ?? '\n';

const ownEntries = (mapping: Mapping): Entry[] =>
  [...mapping.entries.values()].filter(({ merged }) => !merged).sort((a, b) => a.key.start - b.key.start);

/** An aliased collection lies elsewhere, so its entry ends with the alias. */
function entryEnd(text: string, { key, value }: Entry): number {
  if (value.span.start >= key.end) return value.span.end;
  return key.end + (/^[^*]*\*[^\s,\]}]+/.exec(text.slice(key.end))?.[0].length ?? 0);
}

function insertion(text: string, mapping: Mapping, addition: Addition, removed: Set<Entry>): TextEdit {
  const at = (offset: number, inserted: string): TextEdit => ({ start: offset, end: offset, text: inserted });
  const entries = ownEntries(mapping);
  const replaced = entries.find((entry) => removed.has(entry));

  if (mapping.flow) {
    const written = flowEntries(addition, isJson(text, mapping) ? '"' : '');
    const closing = text.slice(0, mapping.span.end - 1).trimEnd().length;
    const last = entries.findLast((entry) => !removed.has(entry));
    if (last && !hasMerge(mapping)) return at(entryEnd(text, last), `, ${written}`);
    return at(closing, (hasMerge(mapping) ? ', ' : '') + written);
  }

  const indent = column(text, mapping.span.start);
  const eol = lineBreakOf(text);
  const lines = blockEntries(addition, indent, indentStep(text));
  if (replaced && startsItsLine(text, replaced)) return at(lineStart(text, replaced.key.start), lines.join(eol) + eol);
  // Near the top of a long mapping, where a reader sees it; but below a merge key, which would overwrite it.
  const name = entries.find((entry) => entry.name === 'name' && !isNull(entry.value));
  const isShort = entries.every(({ value }) => value.kind === 'scalar');
  if (!name && !isShort && !hasMerge(mapping) && entries[0] && startsItsLine(text, entries[0])) {
    return at(lineStart(text, aboveComments(text, entries[0].key.start)), lines.join(eol) + eol);
  }
  const after = name && !hasMerge(mapping) ? name.value.span.end : mapping.span.end;
  return at(lineEnd(text, after), eol + lines.join(eol));
}

function firstItem(text: string, { key, value }: Entry, item: Addition, json: boolean): TextEdit | undefined {
  const { start } = value.span;
  // An aliased list lies elsewhere.
  if (value.kind !== 'sequence' || start < key.end) return undefined;
  if (text[start] === '[') {
    const written = `{${flowEntries(item, json ? '"' : '')}}${value.items.length ? ', ' : ''}`;
    return { start: start + 1, end: start + 1, text: written };
  }
  if (text[start] !== '-') return undefined;
  const [at, eol] = [lineStart(text, aboveComments(text, start)), lineBreakOf(text)];
  return { start: at, end: at, text: blockItem(item, column(text, start), indentStep(text)).join(eol) + eol };
}

const hasMerge = (mapping: Mapping): boolean => [...mapping.entries.values()].some(({ merged }) => merged);

const startsItsLine = (text: string, { key }: Entry): boolean =>
  !text.slice(lineStart(text, key.start), key.start).trim();

/** A comment belongs to the key below it, so nothing is put between them. */
function aboveComments(text: string, offset: number): number {
  const previous = lineStart(text, Math.max(0, lineStart(text, offset) - 1));
  return previous < lineStart(text, offset) && /^\s*#/.test(text.slice(previous, offset))
    ? aboveComments(text, previous)
    : offset;
}

const indentStep = (text: string): number => /^\w+:\r?\n( +)\w/m.exec(text)?.[1]?.length ?? 2;

function flowEntries(addition: Addition, quote: string): string {
  const spellAny = (value: Added): string =>
    Array.isArray(value)
      ? `[${spellAny(value[0])}]`
      : value instanceof Map
        ? `{${flowEntries(value, quote)}}`
        : spell(value, quote);
  return [...addition].map(([name, value]) => `${quote}${name}${quote}: ${spellAny(value)}`).join(', ');
}

function blockEntries(addition: Addition, indent: number, step: number): string[] {
  return [...addition].flatMap(([name, value]) => {
    const key = `${' '.repeat(indent)}${name}:`;
    if (Array.isArray(value)) return [key, ...blockItem(value[0], indent + step, step)];
    return value instanceof Map ? [key, ...blockEntries(value, indent + step, step)] : [`${key} ${spell(value, '')}`];
  });
}

const blockItem = (item: Addition, indent: number, step: number): string[] =>
  blockEntries(item, indent + 2, step).map((line, index) => (index ? line : `${' '.repeat(indent)}- ${line.trim()}`));

function removal(text: string, mapping: Mapping, entry: Entry): TextEdit {
  const entries = ownEntries(mapping);
  const index = entries.indexOf(entry);
  const [previous, next] = [entries[index - 1], entries[index + 1]];
  const end = entryEnd(text, entry);

  const hasComment = (from: number, to: number): boolean => text.slice(from, to).includes('#');

  if (mapping.flow) {
    if (previous && !hasComment(entryEnd(text, previous), entry.key.start))
      return { start: entryEnd(text, previous), end, text: '' };
    return { start: entry.key.start, end: end + (/^\s*, */.exec(text.slice(end))?.[0].length ?? 0), text: '' };
  }
  // The first key of a list item shares its line with the dash.
  if (!startsItsLine(text, entry))
    return {
      start: entry.key.start,
      end: next && !hasComment(end, next.key.start) ? next.key.start : end,
      text: next ? '' : '{}',
    };
  const comment = text.slice(end, lineEnd(text, end)).trim();
  if (comment) return { start: entry.key.start, end: text.indexOf(comment, end), text: '' };
  return {
    start: lineStart(text, entry.key.start),
    end: Math.min(text.length, lineEnd(text, end) + lineBreakOf(text).length),
    text: '',
  };
}
