/** Lists of named items, and the findings that every check makes. */
import { bareSpan, code, finding, formatList, isUndecided, mentionOf, nearMissOf, version } from '../../../model';
import type { FindingDetails, Listener, Mention, Names, Reader } from '../../../model';
import { allWritten, asScalar, get, headOf, lacks, lacksKey, type Mapping, type Node, type Span } from '../../../yaml';

export const REFUSED = 'so Argo refuses the file';

export const since = (major: number, minor: number): FindingDetails => ({
  releases: { of: 'argoVersion', from: version(major, minor) },
});

export function refuse(listener: Listener, span: Span, wrong: string, advice = '', details?: FindingDetails): void {
  listener.report(finding('invalid-value', span, `${wrong}, ${REFUSED}.${advice && ` ${advice}`}`, details));
}

/** The text that Argo will see, unless a variable, a template or Kustomize decides it. */
export function literal(reader: Reader, node: Node | undefined): Mention | undefined {
  const scalar = asScalar(node);
  if (!scalar?.text || isUndecided(reader, scalar) || scalar.text.includes('$(')) return undefined;
  return { name: scalar.text, span: bareSpan(mentionOf(scalar)) };
}

/** The same, for a place where an empty string is a value like any other. */
export const literalOrEmpty = (reader: Reader, node: Node | undefined): Mention | undefined =>
  node?.kind === 'scalar' && node.type === 'string' && !node.text ? mentionOf(node) : literal(reader, node);

/** Reports each mention that repeats an earlier one. */
export function checkUnique(
  reader: Reader,
  mentions: Mention[],
  wrong: (name: string) => string,
  details?: FindingDetails,
): void {
  const firsts = new Map<string, Span>();
  for (const { name, span } of mentions) {
    const first = firsts.get(name);
    if (!first) firsts.set(name, span);
    else
      refuse(reader, span, wrong(code(name)), 'Change or remove one.', {
        ...details,
        related: [{ span: first, message: 'The first one.' }],
      });
  }
}

/** Reports the second of fields that exclude each other. */
export function atMostOne(reader: Reader, owner: Node | undefined, names: string[], details?: FindingDetails): void {
  const [first, second] = allWritten(owner, ...names).sort((a, b) => a.key.start - b.key.start);
  if (first && second)
    refuse(reader, second.key, `${code(first.name)} and ${code(second.name)} are both set`, 'Keep one.', details);
}

export const anyOf = (names: readonly string[]): string => formatList(names.map(code), names.length, 'or');

export interface Spelling {
  pattern: RegExp;
  advice: string;
}

export const WORD: Spelling = { pattern: /^[\w-]+$/, advice: 'Use letters, digits, `-` and `_`.' };

export const LABEL: Spelling = {
  pattern: /^[a-z\d][a-z\d-]{0,127}$/i,
  advice: 'Use at most 128 letters, digits and `-`, and start with a letter or a digit.',
};

export function checkSpelling(
  reader: Reader,
  mention: Mention | undefined,
  what: string,
  { pattern, advice }: Spelling,
  details?: FindingDetails,
): void {
  if (mention && !pattern.test(mention.name))
    refuse(reader, mention.span, `${code(mention.name)} is not a valid ${what}`, advice, details);
}

export interface List {
  items: Mapping[];
  /** It may have more than these. */
  open: boolean;
  /** Argo takes a name twice here. */
  mayRepeat?: boolean;
}

export function listAt(owner: Node | undefined, ...path: string[]): List {
  const list = get(owner, ...path);
  if (list?.kind !== 'sequence') return { items: [], open: !lacksKey(owner, ...path) };
  const items = list.items.filter((item) => item.kind === 'mapping');
  return { items, open: list.open || items.length < list.items.length };
}

/** The names of a list's items. With a `spelling`, each must have one that is well formed and its own. */
export function declare<T extends object>(
  reader: Reader,
  what: string,
  { items, open, mayRepeat }: List,
  spelling: Spelling | undefined,
  describe: (item: Mapping) => T,
): Names<Mention & T> {
  const declared = new Map<string, Mention & T>();
  const sure: Mention[] = [];
  for (const item of items) {
    const [mention, details] = [literal(reader, get(item, 'name')), describe(item)];
    open ||= !mention;
    if (spelling && lacks(item, 'name')) refuse(reader, headOf(item), `This ${what} has no \`name\``);
    if (!mention) continue;
    if (!declared.has(mention.name)) declared.set(mention.name, { ...details, ...mention });
    if (!spelling) continue;

    checkSpelling(reader, mention, `name for this ${what}`, spelling);
    if (!item.conditional && !mayRepeat) sure.push(mention);
  }
  checkUnique(reader, sure, (name) => `Another ${what} is named ${name}`);
  return { what, declared, open };
}

/** It is not declared, but nearly so. */
export const isSlip = ({ name }: Mention, { declared }: Names): boolean =>
  !declared.has(name) && nearMissOf(name, [...declared.keys()]) !== undefined;

export const plain = (): object => ({});
