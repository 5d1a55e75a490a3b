/** Offsets into a file's text, in UTF-16 units. */
export interface Span {
  file: string;
  start: number;
  end: number;
  /** For a span inside a string, such as a command in a script: where that string starts. */
  within?: number;
}

interface Positioned {
  span: Span;
  /** Under an anchor, so an edit here may show in other places too. */
  shared: boolean;
  /** Inside a template's `if` or loop that its parent is not in. */
  conditional?: boolean;
}

export interface Scalar extends Positioned {
  kind: 'scalar';
  type: 'string' | 'number' | 'boolean' | 'null';
  text: string;
  number?: number;
  style: 'plain' | 'single' | 'double' | 'block';
  /** The scalar as written, and where. For an alias, `span` is the alias and these are the anchor's. */
  source: string;
  sourceStart: number;
}

export interface Entry {
  name: string;
  key: Span;
  value: Node;
  /** Came through `<<`. */
  merged?: boolean;
}

export interface Mapping extends Positioned {
  kind: 'mapping';
  entries: Map<string, Entry>;
  flow: boolean;
  /** A template may add keys, so one that is absent is unknown. */
  open: boolean;
}

export interface Sequence extends Positioned {
  kind: 'sequence';
  items: Node[];
  /** A template may add items. */
  open: boolean;
}

/** A value that a template decides. */
export interface Unknown extends Positioned {
  kind: 'unknown';
}

export type Node = Scalar | Mapping | Sequence | Unknown;

export const asMapping = (node: Node | undefined): Mapping | undefined => (node?.kind === 'mapping' ? node : undefined);

export const asScalar = (node: Node | undefined): Scalar | undefined => (node?.kind === 'scalar' ? node : undefined);

export const isNull = (node: Node): boolean => node.kind === 'scalar' && node.type === 'null';

/** The entry for `name`. As in Kubernetes, a null value is the same as none. */
export function entryOf(node: Node | undefined, name: string): Entry | undefined {
  const entry = asMapping(node)?.entries.get(name);
  return entry && !isNull(entry.value) ? entry : undefined;
}

export function get(node: Node | undefined, ...path: string[]): Node | undefined {
  let found = node;
  for (const name of path) found = entryOf(found, name)?.value;
  return found;
}

export const textAt = (node: Node | undefined, ...path: string[]): string | undefined =>
  asScalar(get(node, ...path))?.text;

export function itemsAt(node: Node | undefined, ...path: string[]): Node[] {
  const found = get(node, ...path);
  return found?.kind === 'sequence' ? found.items : [];
}

export const mappingsAt = (node: Node | undefined, ...path: string[]): Mapping[] =>
  itemsAt(node, ...path).filter((item) => item.kind === 'mapping');

export const scalarsAt = (node: Node | undefined, ...path: string[]): Scalar[] =>
  itemsAt(node, ...path).filter((item) => item.kind === 'scalar');

/** Every scalar at or below `node`. */
export function scalarsIn(node: Node | undefined): Scalar[] {
  if (node?.kind === 'scalar') return [node];
  if (node?.kind === 'sequence') return node.items.flatMap(scalarsIn);
  return node?.kind === 'mapping' ? [...node.entries.values()].flatMap(({ value }) => scalarsIn(value)) : [];
}

export const contains = (span: Span, file: string, offset: number): boolean =>
  span.file === file && span.start <= offset && offset <= span.end;

export const encloses = (outer: Span, inner: Span): boolean => contains(outer, inner.file, inner.start);

export const spanKey = (span: Span): string => `${span.start}:${span.file}`;
