import * as yaml from 'yaml';
import { MAX_ALIASED_VALUES, MAX_DEPTH, TOO_DEEP, TOO_MANY_ALIASES, Unreadable } from './limits';
import type { Entry, Mapping, Node, Scalar, Sequence, Span } from './node';
import { typeOfPlain } from './scalar';
import { blockAt, firstFrom, hasHole, MASKED_PLACEHOLDER, PLACEHOLDER_START, type Masked } from './template';

/** An entry that a later one with the same key replaces. */
export interface Duplicate {
  dropped: Entry;
  kept: Entry;
}

export interface Source {
  file: string;
  original: string;
  masked: Masked;
  /** Whether lines were joined before parsing, so that quoted strings must be read from the unjoined text. */
  joined: boolean;
}

interface Conversion extends Source {
  anchors: Map<string, { node: Node; values: number; height: number }>;
  duplicates: Duplicate[];
  values: number;
  aliasedValues: number;
  deepest: number;
}

interface Position {
  depth: number;
  shared: boolean;
  /** Where the node's key or dash ends, and where whatever follows the node begins. */
  from: number;
  to: number;
}

const STYLES = {
  PLAIN: 'plain',
  QUOTE_SINGLE: 'single',
  QUOTE_DOUBLE: 'double',
  BLOCK_FOLDED: 'block',
  BLOCK_LITERAL: 'block',
} as const;

// The quick parser's nodes are plain objects.
const isScalar = (node: yaml.ParsedNode): node is yaml.Scalar.Parsed => !('items' in node) && !yaml.isAlias(node);
const isMap = (node: yaml.ParsedNode): node is yaml.YAMLMap.Parsed =>
  'isMap' in node ? !!node.isMap : yaml.isMap(node);

/** Turns the library's tree into ours, with aliases and merge keys resolved and the last duplicate kept. */
export function convertDocument(
  source: Source,
  root: yaml.ParsedNode,
  end: number,
): { root: Node; duplicates: Duplicate[] } {
  const state: Conversion = { ...source, anchors: new Map(), duplicates: [], values: 0, aliasedValues: 0, deepest: 0 };
  const node = convert(state, root, { depth: 0, shared: false, from: root.range[0], to: end });
  return { root: node, duplicates: state.duplicates };
}

function convert(state: Conversion, node: yaml.ParsedNode | null, position: Position): Node {
  if (yaml.isAlias(node)) return expandAlias(state, node, position.depth);
  if (!node?.anchor) return convertValue(state, node, position);

  const { values, deepest } = state;
  state.deepest = position.depth;
  const converted = convertValue(state, node, { ...position, shared: true });
  state.anchors.set(node.anchor, {
    node: converted,
    values: state.values - values,
    height: state.deepest - position.depth,
  });
  state.deepest = Math.max(deepest, state.deepest);
  return converted;
}

function convertValue(state: Conversion, node: Exclude<yaml.ParsedNode, yaml.Alias> | null, position: Position): Node {
  state.values++;
  if (!node || isScalar(node)) return convertScalar(state, node, position);
  reachDepth(state, position.depth + 1, node.range[0]);
  return isMap(node) ? convertMapping(state, node, position) : convertSequence(state, node, position);
}

function reachDepth(state: Conversion, depth: number, offset: number): void {
  if (depth > MAX_DEPTH) throw new Unreadable(TOO_DEEP, offset);
  state.deepest = Math.max(state.deepest, depth);
}

function expandAlias(state: Conversion, alias: yaml.Alias.Parsed, depth: number): Node {
  const [start, end] = alias.range;
  const anchor = state.anchors.get(alias.source);
  if (!anchor) throw new Unreadable('an alias comes before its anchor, inside it, or has none', start);
  state.values += anchor.values;
  state.aliasedValues += anchor.values;
  if (state.aliasedValues > MAX_ALIASED_VALUES) throw new Unreadable(TOO_MANY_ALIASES, start);
  reachDepth(state, depth + anchor.height, start);
  // A wrong scalar is reported, and mended, where it is used.
  return anchor.node.kind === 'scalar'
    ? { ...anchor.node, span: { file: state.file, start, end }, shared: false }
    : anchor.node;
}

function convertScalar(state: Conversion, node: yaml.Scalar.Parsed | null, { shared, from, to }: Position): Node {
  const { file, original, masked } = state;
  const start = node?.range[0] ?? from;
  const source = original.slice(start, node?.range[1] ?? from).trimEnd();
  const span = { file, start, end: start + source.length };
  const style = STYLES[node?.type ?? 'PLAIN'];

  // A template writes into a scalar that it interrupts or continues on the same line, and into an empty one.
  if (masked.holes.length && hasHole(masked, from, source ? endOfText(state, span, style) : to)) {
    return { kind: 'unknown', span, shared };
  }

  let text = node?.source ?? '';
  if (state.joined && (style === 'single' || style === 'double'))
    text = unquote(masked.text.slice(start, span.end), style);
  if (masked.placeholders.length && text.includes(PLACEHOLDER_START)) {
    let next = firstFrom(masked.placeholders, start, (placeholder) => placeholder.start);
    text = text.replace(MASKED_PLACEHOLDER, () => masked.placeholders[next++]?.text ?? '');
  }
  const isTyped = node?.tag ? /:(int|float|bool|null)$/.test(node.tag) : style === 'plain';
  const { type, number } = isTyped ? typeOfPlain(text) : { type: 'string' as const, number: undefined };
  return { kind: 'scalar', span, shared, type, text, number, style, source, sourceStart: start };
}

function endOfText({ original }: Source, span: Span, style: Scalar['style']): number {
  if (style !== 'plain') return span.end;
  const lineEnd = original.indexOf('\n', span.end);
  return lineEnd < 0 ? original.length : lineEnd;
}

function unquote(source: string, style: 'single' | 'double'): string {
  const token = { type: `${style}-quoted-scalar`, source, offset: 0, indent: 0 } as const;
  return yaml.CST.resolveAsScalar(token, false, () => undefined).value;
}

/** Where a node's own text ends. An aliased collection's span is its anchor's, so that cannot tell. */
const writtenEnd = (parsed: yaml.ParsedNode | null, node: Node): number =>
  yaml.isAlias(parsed) ? parsed.range[1] : node.span.end;

function convertSequence(state: Conversion, node: yaml.YAMLSeq.Parsed, position: Position): Sequence {
  const { masked } = state;
  const block = blockAt(masked, position.from);
  const span = { file: state.file, start: node.range[0], end: node.range[1] };
  let open = hasHole(masked, position.from, span.start);

  const items = node.items.map((item, index) => {
    const from = item.range[0];
    const to = node.items[index + 1]?.range[0] ?? position.to;
    const value = convert(state, item, { depth: position.depth + 1, shared: position.shared, from, to });
    const end = writtenEnd(item, value);
    if (!node.flow) span.end = end;
    open ||= hasHole(masked, end, to);
    return blockAt(masked, from) === block ? value : { ...value, conditional: true };
  });
  return { kind: 'sequence', span, shared: position.shared, items, open };
}

function convertMapping(state: Conversion, node: yaml.YAMLMap.Parsed, position: Position): Mapping {
  const { file, masked } = state;
  const block = blockAt(masked, position.from);
  const span = { file, start: node.range[0], end: node.range[1] };
  const mapping: Mapping = {
    kind: 'mapping',
    span,
    shared: position.shared,
    entries: new Map(),
    flow: node.flow === true,
    open: hasHole(masked, position.from, span.start),
  };

  node.items.forEach((pair, index) => {
    const key = { file, start: pair.key.range[0], end: pair.key.range[1] };
    const to = node.items[index + 1]?.key.range[0] ?? position.to;
    const inner = { depth: position.depth + 1, shared: position.shared, from: key.end, to };
    const name = nameOf(state, pair.key, inner);
    const value = convert(state, pair.value, inner);
    const end = Math.max(key.end, writtenEnd(pair.value, value));
    if (!node.flow) span.end = end;
    mapping.open ||= hasHole(masked, end, to) || name.includes(PLACEHOLDER_START);

    if (blockAt(masked, key.start) !== block) {
      mapping.entries.set(name, { name, key, value: { kind: 'unknown', span: value.span, shared: value.shared } });
    } else if (name === '<<') merge(mapping, value);
    else put(state, mapping, { name, key, value });
  });
  return mapping;
}

function nameOf(state: Conversion, key: yaml.ParsedNode, position: Position): string {
  if (isScalar(key) && !key.anchor) return key.source;
  const converted = convert(state, key, { ...position, from: key.range[0] });
  return converted.kind === 'scalar' ? converted.text : '';
}

function put(state: Conversion, mapping: Mapping, entry: Entry): void {
  const dropped = mapping.entries.get(entry.name);
  if (dropped && !dropped.merged && dropped.value.kind !== 'unknown') state.duplicates.push({ dropped, kept: entry });
  mapping.entries.set(entry.name, entry);
}

/** As go-yaml merges: in a list the earlier mapping wins, and the result overwrites keys written above the `<<`. */
function merge(mapping: Mapping, value: Node): void {
  for (const source of value.kind === 'sequence' ? value.items.toReversed() : [value]) {
    mapping.open ||= source.kind !== 'mapping' || source.open;
    if (source.kind !== 'mapping') continue;
    for (const entry of source.entries.values()) mapping.entries.set(entry.name, { ...entry, merged: true });
  }
}
