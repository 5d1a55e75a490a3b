/** What a mapping surely has and surely lacks, whatever a template renders. */
import { asScalar, entryOf, get, type Entry, type Mapping, type Node, type Span } from './node';

/** Go cannot tell an empty string or list from a field that is left out. */
const isEmpty = (node: Node): boolean =>
  node.kind === 'scalar' ? node.text === '' : node.kind === 'sequence' && !node.open && !node.items.length;

/** The entry, if it surely has a value. */
export function written(owner: Node | undefined, name: string): Entry | undefined {
  const entry = entryOf(owner, name);
  return entry && entry.value.kind !== 'unknown' && !entry.value.conditional && !isEmpty(entry.value)
    ? entry
    : undefined;
}

export const allWritten = (owner: Node | undefined, ...names: string[]): Entry[] =>
  names.map((name) => written(owner, name)).filter((entry) => entry !== undefined);

function isNothingAt(owner: Node | undefined, path: string[], orEmpty: boolean): boolean {
  let node = owner;
  for (const name of path) {
    if (node?.kind !== 'mapping') return !node;
    const inner = get(node, name);
    if (!inner) return !node.open;
    node = inner;
  }
  return !node || (orEmpty && isEmpty(node));
}

export const lacks = (owner: Node | undefined, ...path: string[]): boolean => isNothingAt(owner, path, true);

/** For a field whose empty value means something, such as a parameter's `value`. */
export const lacksKey = (owner: Node | undefined, ...path: string[]): boolean => isNothingAt(owner, path, false);

/** Where to say something about a mapping as a whole. */
export const headOf = (owner: Mapping): Span =>
  asScalar(get(owner, 'name'))?.span ?? owner.entries.values().next().value?.key ?? owner.span;
