/** Changed copies of a tree. What is not changed is shared, and every node keeps its place in its file. */
import type { Entry, Mapping, Node, Scalar, Span } from './node';

const unknownAt = (span: Span): Node => ({ kind: 'unknown', span, shared: false });

export const withEntry = (mapping: Mapping, entry: Entry): Mapping => ({
  ...mapping,
  entries: new Map(mapping.entries).set(entry.name, entry),
});

export const withoutEntries = (mapping: Mapping, ...names: string[]): Mapping => ({
  ...mapping,
  entries: new Map([...mapping.entries].filter(([name]) => !names.includes(name))),
});

export function mapScalars(node: Node, change: (scalar: Scalar) => Node): Node {
  if (node.kind === 'scalar') return change(node);
  if (node.kind === 'sequence') return { ...node, items: node.items.map((item) => mapScalars(item, change)) };
  if (node.kind === 'unknown') return node;
  const entries = [...node.entries].map(
    ([name, entry]) => [name, { ...entry, value: mapScalars(entry.value, change) }] as const,
  );
  return { ...node, entries: new Map(entries) };
}

/** Replaces the matches of a global pattern for which `valueOf` has a value. */
export function substitute(scalar: Scalar, pattern: RegExp, valueOf: (match: string) => string | undefined): Scalar {
  const text = scalar.text.replace(pattern, (match) => valueOf(match) ?? match);
  if (text === scalar.text) return scalar;
  // `locator` skips blanks, so with them the rest of a script keeps its place. A single word is quoted in messages.
  const isWord = !/\s/.test(text);
  const source = scalar.source.replace(pattern, (match) => (valueOf(match) ?? match).padEnd(isWord ? 0 : match.length));
  return { ...scalar, text, source };
}

/** For a value that something else writes at `path`. `writer` stands for its key if there is none yet. */
export function withUnknown(node: Node, [step, ...rest]: string[], writer: Span): Node {
  if (step === undefined || node.kind === 'scalar' || node.kind === 'unknown') return unknownAt(node.span);
  if (node.kind === 'sequence') {
    const item = node.items[Number(step)];
    return item
      ? { ...node, items: node.items.with(Number(step), withUnknown(item, rest, writer)) }
      : { ...node, open: true };
  }
  const entry = node.entries.get(step) ?? { name: step, key: writer, value: unknownAt(writer) };
  return withEntry(node, { ...entry, value: withUnknown(entry.value, rest, writer) });
}
