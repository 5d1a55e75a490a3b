/**
 * Files that nobody has asked about. A reference spells out its name, so a search of their text tells which of them may
 * bear on a file that is asked about, and the others are never parsed.
 */
import { engineOf, ENGINES } from '../engines';
import { likelySlipOf } from '../model';
import type { Document } from './document';
import { wordsOfKey } from './keys';

export interface Shelf {
  isEmpty(): boolean;
  put(path: string, text: string): void;
  take(path: string): void;
  textOf(path: string): string | undefined;
  paths(): string[];
  /** The files that may hold an answer to a lookup, unless an earlier call has given them. */
  answering(key: string): string[];
  /** The files that may define a name which `written` is a slip of. */
  resembling(written: string): string[];
  /** The files that may refer to a definition in the document. */
  referringTo(document: Document): string[];
}

/** Beyond this, it is cheaper to parse every file than to search them all again. */
const MOST_SEARCHES = 200;

/** An anchored value may be a name elsewhere. */
const NAME = /(?:name["']?:|&[\w-]+\s)\s*(?:[|>]-\s+)?["']?([\w.-]{3,})/g;

const isNamePart = (character = ''): boolean => /[\w-]/.test(character);

function mentions(text: string, word: string): boolean {
  for (let at = text.indexOf(word); at >= 0 && word; at = text.indexOf(word, at + 1))
    if (!isNamePart(text[at - 1]) && !isNamePart(text[at + word.length])) return true;
  return !word;
}

/** What a reference to one of its definitions has to contain: a name, or the end of a path. */
function namesIn({ path, resources }: Document): string[] {
  const definitions = resources.filter(({ kind }) => engineOf(kind).definitionKinds.includes(kind));
  return definitions.length
    ? [path.slice(path.lastIndexOf('/') + 1), ...definitions.flatMap(({ name }) => name ?? [])]
    : [];
}

function indexNames(files: Map<string, string>): Map<string, string[]> {
  const index = new Map<string, string[]>();
  for (const [path, text] of files) {
    for (const [, name] of text.matchAll(NAME)) {
      const paths = index.get(name!);
      if (!paths) index.set(name!, [path]);
      else if (paths.at(-1) !== path) paths.push(path);
    }
  }
  return index;
}

export function createShelf(): Shelf {
  const files = new Map<string, string>();
  const asked = new Set<string>();
  let searches = 0;
  let pathsByName: Map<string, string[]> | undefined;
  const search = (matches: (text: string) => boolean): string[] =>
    ++searches > MOST_SEARCHES ? [...files.keys()] : [...files].flatMap(([path, text]) => (matches(text) ? path : []));

  return {
    isEmpty: () => !files.size,
    put(path, text) {
      files.set(path, text);
      pathsByName = undefined;
    },
    take: (path) => void files.delete(path),
    textOf: (path) => files.get(path),
    paths: () => [...files.keys()],
    answering(key) {
      if (!files.size || asked.has(key)) return [];
      asked.add(key);
      const words = wordsOfKey(key);
      return search((text) => words.every((word) => mentions(text, word)));
    },
    resembling(written) {
      if (!files.size || asked.has(`~${written}`)) return [];
      asked.add(`~${written}`);
      pathsByName ??= indexNames(files);
      return [...pathsByName].flatMap(([name, paths]) => (likelySlipOf(written, [name]) ? paths : []));
    },
    referringTo(document) {
      const names = namesIn(document);
      // A trigger may fill in any name.
      const mayRefer = (text: string): boolean =>
        names.some((name) => mentions(text, name)) || ENGINES.some(({ files }) => files.fillersLookLike?.test(text));
      searches += names.length;
      return names.length ? search(mayRefer) : [];
    },
  };
}
