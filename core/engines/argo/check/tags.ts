/** The variables in a string: `{{inputs.parameters.a}}`, and the plain ones of an expression. */
import { mentionsIn, nearMissOf, type Mention } from '../../../model';
import type { Scalar } from '../../../yaml';

export interface Tag {
  path: Mention[];
  /** The segments from `index` on as one name, for a key that may have dots. */
  rest(index: number): Mention;
  /** `unclosed` has something else where its `}}` should be. What is `computed` is not validated. */
  form: 'plain' | 'unclosed' | 'computed';
  /** An expression with no `}}` after it. The tag is its `{{=`. */
  isCutOff?: boolean;
  /** It is where the string starts, with no space inside its braces. */
  isFirst?: boolean;
  /** No space follows its `{{`. */
  isTight?: boolean;
  /** It is a variable of an expression. */
  inExpression?: boolean;
  /** Its last segment and what follows, where an expression takes the `-` in a name for a minus. */
  hyphenated?: Mention;
}

/** Argo validates the tags that start with one of these, and leaves any other alone. */
export const ROOTS = ['inputs', 'outputs', 'workflow', 'steps', 'tasks', 'item', 'pod'];

export const meantRoot = (word: string): string | undefined =>
  ROOTS.includes(word) ? undefined : nearMissOf(word, ROOTS);

type Range = [start: number, end: number];

function tagOf(at: ReturnType<typeof mentionsIn>, ranges: Range[], form: Tag['form']): Tag {
  const path = ranges.map((range) => at(...range));
  const rest = (index: number): Mention =>
    form === 'computed' ? path[index]! : at(ranges[index]![0], ranges.at(-1)![1]);
  return { path, rest, form, isFirst: ranges[0]![0] === 2 };
}

const ROOT = /(?<![\w.'"])(?:inputs|outputs|workflow|steps|tasks|item)(?=[.[])/g;
const MEMBER = /\??\.(\w*)|\[ *(['"])([^'"\]]*)(?:\2 *\])?/dy;

const HYPHENATED = /\w+(-\w+)+/y;

function variablesIn(at: ReturnType<typeof mentionsIn>, text: string, offset: number): Tag[] {
  return [...text.matchAll(ROOT)].map(({ 0: root, index }) => {
    const ranges: Range[] = [[index, index + root.length]];
    MEMBER.lastIndex = index + root.length;
    for (let member; (member = MEMBER.exec(text));) ranges.push((member.indices![1] ?? member.indices![3])!);
    const tag = tagOf(
      at,
      ranges.map(([start, end]) => [start + offset, end + offset]),
      'computed',
    );
    const [last] = ranges.at(-1)!;
    HYPHENATED.lastIndex = last;
    const isName = /^((steps|tasks)|.*\.(parameters|artifacts))$/.test(
      tag.path
        .slice(0, -1)
        .map(({ name }) => name)
        .join('.'),
    );
    const length = isName && text[last - 1] === '.' ? HYPHENATED.exec(text)?.[0].length : undefined;
    return { ...tag, inExpression: true, hyphenated: length ? at(offset + last, offset + last + length) : undefined };
  });
}

/** For a field that is an expression as a whole. */
export const tagsOfExpression = (scalar: Scalar): Tag[] => variablesIn(mentionsIn(scalar), scalar.text, 0);

const PATH = /( *)([^\s{}"'`]*) */y;

/** As Argo reads them, a tag runs from `{{` to the next `}}`. One inside another is a chart's, or part of a name. */
export function tagsOf(scalar: Scalar): Tag[] {
  const { text } = scalar;
  if (!text.includes('{{')) return [];
  const at = mentionsIn(scalar);
  const tags: Tag[] = [];
  let close = -1;
  for (let open = text.indexOf('{{'); open >= 0; open = text.indexOf('{{', open + 2)) {
    const isInner = open < close;
    if (!isInner) close = (text.indexOf('}}', open + 2) + 1 || text.length + 1) - 1;
    if (text[open + 2] === '=') {
      if (close === text.length && !isInner)
        tags.push({ ...tagOf(at, [[open, open + 3]], 'computed'), isCutOff: true });
      const inner = text.indexOf('{{', open + 2);
      for (const tag of variablesIn(at, text.slice(open, inner < 0 ? close : Math.min(inner, close)), open))
        tags.push(tag);
      continue;
    }

    PATH.lastIndex = open + 2;
    const [, spaces = '', path = ''] = PATH.exec(text) ?? [];
    let start = open + 2 + spaces.length;
    const ranges = path.split('.').map(({ length }): Range => [start, (start += length + 1) - 1]);
    const isClosed = text.startsWith('}}', PATH.lastIndex);
    const isComputed = isInner || text.startsWith('{{', open + 2 + spaces.length + path.length) || path.includes('$');
    tags.push({ ...tagOf(at, ranges, isComputed ? 'computed' : isClosed ? 'plain' : 'unclosed'), isTight: !spaces });
  }
  return tags;
}
