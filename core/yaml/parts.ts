/** A file of many documents in parts, each of which ends with its `---` line, so that an edit costs only its own. */
import { isTooLarge } from './limits';
import type { Node, Span } from './node';

const DIVIDER = /\n---[ \t]*(?=\r?\n)/g;
/** A part grows by up to this many characters before those after it have to move. */
const SLOT = 512;
/** Fewer are quick enough to read again. */
const MANY_PARTS = 8;

function partsOf(text: string): string[] {
  const ends = [...text.matchAll(DIVIDER)].map(({ index }) => text.indexOf('\n', index + 1) + 1);
  return [0, ...ends].map((start, index) => text.slice(start, ends[index]));
}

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

/** The parts outside of which both texts have the same at the same offsets. An `end` of Infinity takes all the rest. */
export function changedParts(before: string, after: string): Pick<Span, 'start' | 'end'> {
  const [old, parts] = [partsOf(before), partsOf(after)];
  let [start, end] = [0, before.length === after.length ? after.length : Infinity];
  let [first, last] = [0, 1];
  const most = Math.min(old.length, parts.length);
  for (; first < most - 1 && old[first] === parts[first]; first++) start += parts[first]!.length;
  for (; first + last < most && old.at(-last) === parts.at(-last); last++) end -= parts.at(-last)!.length;
  return { start, end };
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
