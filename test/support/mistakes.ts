// Everyday mistakes, planted with no knowledge of either engine's rules.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import {
  isMap,
  isScalar,
  isSeq,
  Pair,
  parse,
  parseDocument,
  Scalar,
  visit,
  YAMLMap,
  YAMLSeq,
  type Document,
} from 'yaml';

type Pick = <T>(among: readonly T[]) => T | undefined;

export function picker(seed: number): Pick {
  let state = seed;
  return (among) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return among[Math.floor((state / 2 ** 32) * among.length)];
  };
}

interface Field {
  pair: Pair<Scalar<string>, unknown>;
  key: string;
  owner: YAMLMap;
  /** The mapping around `owner`, if that is not an item of a list. */
  outer?: YAMLMap;
  path: string;
}

function fieldsOf(document: Document): Field[] {
  const fields: Field[] = [];
  visit(document, {
    Pair(_, pair, parents) {
      const keys = [...parents, pair].flatMap((one) => (one instanceof Pair ? String(one.key) : []));
      const [outer, owner] = [parents.at(-3), parents.at(-1) as YAMLMap];
      // An object that names another API or kind is not the engine's to judge.
      if (/^(apiVersion|kind)$/.test(keys.join())) return;
      const field = { pair, key: keys.at(-1), owner, outer: isMap(outer) ? outer : undefined, path: keys.join('.') };
      fields.push(field as Field);
    },
  });
  return fields;
}

function slip(word: string, pick: Pick): string {
  const at = pick([...word].map((_, index) => index).slice(0, -1)) ?? 0;
  const [before, one, next, after] = [word.slice(0, at), word[at], word[at + 1] ?? '', word.slice(at + 2)];
  return pick([before + next + after, before + next + one + after, before + one + one + next + after, `${word}s`])!;
}

const textOf = ({ pair: { value } }: Field) =>
  isScalar(value) && typeof value.value === 'string' ? value.value : undefined;
const isWord = (field: Field) => /^[\w.-]+$/.test(textOf(field) ?? '');
const isList = ({ pair }: Field) => isSeq(pair.value) && pair.value.items.length > 0;
const itemsOf = ({ pair }: Field) => (pair.value as YAMLSeq).items;
const set = ({ pair }: Field, value: unknown) => void (pair.value = new Scalar(value));
const remove = ({ owner, pair }: Field) => void owner.items.splice(owner.items.indexOf(pair), 1);
const textsOf = ({ pair: { value } }: Field) =>
  (isSeq(value) ? value.items : [value]).filter(
    (one): one is Scalar<string> => isScalar(one) && `${one}` === one.value,
  );

const VARIABLE = /(?:\$\(|\{\{ *)([a-z]\w*(?:\.[\w-]+)+)/g;
const REFERENCE = /^(template|entrypoint|onExit|workspace|runAfter|dependencies|depends|target|pipelineTaskName)$/;

const MISTAKES: Record<string, [fits: (field: Field) => unknown, plant: (field: Field, pick: Pick) => void]> = {
  'misspelt key': [() => true, ({ pair, key }, pick) => (pair.key = new Scalar(slip(key, pick)))],
  'key one level too high': [
    ({ outer, key }) => outer && !outer.has(key),
    (field) => (remove(field), field.outer!.items.push(field.pair)),
  ],
  'missing key': [() => true, remove],
  'empty value': [textOf, (field, pick) => set(field, pick(['', null]))],
  'wrong type': [
    () => true,
    (field, pick) => {
      const { pair } = field;
      if (isSeq(pair.value)) pair.value = pair.value.items[0];
      else if (isMap(pair.value) || pick([true, false]))
        pair.value = Object.assign(new YAMLSeq(), { items: [pair.value] });
      else set(field, textOf(field) === undefined ? String(pair.value) : pick([1, true]));
    },
  ],
  'misspelt value': [isWord, (field, pick) => set(field, slip(textOf(field)!, pick))],
  'invalid name': [
    (field) => field.key === 'name' && isWord(field),
    (field, pick) => set(field, pick(['_x', ' x', '.X', '/x', '-', 'x'.repeat(130)].map((end) => textOf(field) + end))),
  ],
  'misspelt reference': [
    (field) => REFERENCE.test(field.key) && textsOf(field).length,
    (field, pick) => {
      const text = pick(textsOf(field))!;
      text.value = text.value.replace(/[\w-]+/, (name) => slip(name, pick));
    },
  ],
  'misspelt variable': [
    (field) => textsOf(field).some(({ value }) => value.search(VARIABLE) >= 0),
    (field, pick) => {
      const text = pick(textsOf(field).filter(({ value }) => value.search(VARIABLE) >= 0))!;
      const [, path] = pick([...text.value.matchAll(VARIABLE)])!;
      const part = pick(path.split('.'))!;
      text.value = text.value.replace(path, path.replace(part, slip(part, pick)));
    },
  ],
  'item twice': [isList, (field, pick) => itemsOf(field).push(pick(itemsOf(field)))],
  'missing item': [isList, (field, pick) => itemsOf(field).splice(itemsOf(field).indexOf(pick(itemsOf(field))), 1)],
};

export const MISTAKE_KINDS = Object.keys(MISTAKES);

/** One YAML document with one mistake of a kind, if it has a place for one. */
export function plant(text: string, kind: string, pick: Pick): { text: string; path: string } | undefined {
  const document = parseDocument(text, { version: '1.1' });
  const [fits, change] = MISTAKES[kind];
  const field = pick(fieldsOf(document).filter(fits));
  if (!field) return undefined;
  change(field, pick);
  try {
    return { text: document.toString({ lineWidth: 0 }), path: field.path };
  } catch {
    // It took an anchor away.
    return undefined;
  }
}

/** Each is the reason that was given. */
export interface Verdict {
  /** By Tekton's dry run, or by `argo lint`. */
  refused?: string;
  /** Only by Argo's full CRDs, which not every cluster has. */
  refusedByCrd?: string;
}

export const documentsOf = (path: string): string[] => readFileSync(path, 'utf8').split(/^---.*\n/m);
export const isArgo = (text: string): boolean => /^apiVersion: .?argoproj/m.test(text);
const withoutDates = (tags) => tags.filter(({ tag }) => !tag.endsWith('timestamp'));
export const readObject = (text: string) =>
  parse(text, { version: '1.1', customTags: withoutDates, logLevel: 'error' });

export const VERDICTS = 'test/fixtures/mistakes/verdicts.json';
const ROUNDS = 6;

/** Our own objects, as they are and with mistakes. A case's `id` changes with its text, so no verdict goes stale. */
export function ownMistakes(engine: 'tekton' | 'argo'): { id: string; text: string }[] {
  return documentsOf(`test/fixtures/mistakes/${engine}.yaml`).flatMap((whole) => {
    const pick = picker(1);
    const kinds = MISTAKE_KINDS.flatMap((kind) => Array<string>(ROUNDS).fill(kind));
    const cases = new Map([[whole, 'as it is']]);
    for (const kind of kinds) {
      const planted = plant(whole, kind, pick);
      if (planted) cases.set(planted.text, `${kind} at ${planted.path}`);
    }
    const hash = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 6);
    return [...cases].map(([text, what]) => ({ id: `${readObject(whole).kind}: ${what} ${hash(text)}`, text }));
  });
}
