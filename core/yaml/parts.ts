/** A file of many documents in parts, each of which ends with its `---` line, so that an edit costs only its own. */
import { isTooLarge } from './limits';
import type { Node, Span } from './node';

const DIVIDER = /\n---[ \t]*(?=\r?\n)/g;
/** A part grows by up to this many characters before those after it have to move. */
const SLOT = 512;
/** Fewer are quick enough to read again. */
const MANY_PARTS = 8;

/**
 * With spaces after each `---`, up to a round offset. Typing in one part then leaves the offsets in the others as they
 * are. Every line and column is the same as in `text`.
 */
export function padded(text: string): string {
  let [added, count] = [0, 0];
  const result = text.replace(DIVIDER, (divider: string, index: number) => {
    const room = SLOT - 1 - ((index + added + divider.length) % SLOT);
    added += room;
    count++;
    return divider + ' '.repeat(room);
  });
  return count < MANY_PARTS || isTooLarge(result) ? text : result;
}

/** The same for a text and its `padded` form. */
export const unpadded = (text: string): string => text.replace(DIVIDER, '\n---');

/** A directive reaches past a `---`, and so may a template's comment or a statement that is still open. */
export const mayJoinParts = (text: string): boolean =>
  /^%|\{\{(?:-\s|-?\s*(?:\/\*|(?:if|range|with|include|\$\w+ :?=)\s))/m.test(text);

export function partsOf(text: string): Pick<Span, 'start' | 'end'>[] {
  const ends = [...text.matchAll(DIVIDER)].map(({ index }) => text.indexOf('\n', index + 1) + 1);
  return [0, ...ends].map((start, index) => ({ start, end: ends[index] ?? Infinity }));
}

/** The parts outside of which both texts have the same at the same offsets. An `end` of Infinity takes all the rest. */
export function changedParts(before: string, after: string): Pick<Span, 'start' | 'end'> {
  const { length } = after;
  const isSame = (from: number, to: number): boolean => before.slice(from, to) === after.slice(from, to);
  const lineStart = (at: number): number => (at > 0 ? after.lastIndexOf('\n', at - 1) + 1 : 0);
  let start = lineStart(longest(length, isSame));
  while (start && !followsDivider(after, start)) start = lineStart(start - 1);
  if (before.length !== length) return { start, end: Infinity };

  let end = length - longest(length, (from, to) => isSame(length - to, length - from));
  while (end && !(followsDivider(before, end) && followsDivider(after, end))) end = after.indexOf('\n', end) + 1;
  return { start, end: end || Infinity };
}

const followsDivider = (text: string, at: number): boolean =>
  text[at - 1] === '\n' && text.slice(text.lastIndexOf('\n', at - 2), at).search(DIVIDER) === 0;

/** How far a test holds from 0, found by halving: whole stretches compare far faster than single characters. */
function longest(most: number, holds: (from: number, to: number) => boolean): number {
  let found = 0;
  for (let step = 2 ** 24; step >= 1; step /= 2) if (found + step <= most && holds(found, found + step)) found += step;
  return found;
}

/** Changes the offsets in trees that were read from a part into those of its file. */
export function moveBy(offset: number, roots: Node[], keys: Span[]): void {
  // Aliases and merge keys share nodes and spans.
  const [nodes, spans] = [new Set(roots), new Set(keys)];
  for (const node of nodes) {
    spans.add(node.span);
    if (node.kind === 'scalar') node.sourceStart += offset;
    if (node.kind === 'sequence') for (const item of node.items) nodes.add(item);
    if (node.kind !== 'mapping') continue;
    for (const { key, value } of node.entries.values()) {
      spans.add(key);
      nodes.add(value);
    }
  }
  for (const span of spans) {
    span.start += offset;
    span.end += offset;
  }
}
