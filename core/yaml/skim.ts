/** Reading without positions, which is about five times faster. */
import { FAILSAFE_SCHEMA, loadAll, Type } from 'js-yaml';
import { isTooLarge, MAX_DEPTH } from './limits';
import type { Entry, Node, Scalar, Span } from './node';
import type { YamlFile } from './read';
import { typeOfPlain } from './scalar';

/** An unquoted scalar that is not a string. js-yaml takes a key's text from `toString`, unless it is a plain object. */
class Typed {
  readonly [Symbol.toStringTag] = 'Typed';
  constructor(readonly text: string) {}
  toString(): string {
    return this.text;
  }
}

const SCHEMA = FAILSAFE_SCHEMA.extend({
  implicit: [
    new Type('!typed', {
      kind: 'scalar',
      resolve: (text: string | null) => typeOfPlain(text ?? '').type !== 'string',
      construct: (text: string | null) => new Typed(text ?? ''),
    }),
  ],
});

const typeOf = (value: unknown): Pick<Scalar, 'type' | 'number'> =>
  value instanceof Typed
    ? typeOfPlain(value.text)
    : {
        type: value === null ? 'null' : (typeof value as Scalar['type']),
        number: typeof value === 'number' ? value : undefined,
      };

/** Its spans nest and differ as real ones do, but point at nothing. */
function converter(file: string): (value: unknown, depth: number) => Node {
  const seen = new Set<object>();
  let offset = 0;
  const next = (): Span => ({ file, start: (offset += 2), end: offset + 1 });

  return function convert(value: unknown, depth: number): Node {
    const span = next();
    if (typeof value !== 'object' || value === null || value instanceof Typed) {
      const scalar = `${(value ?? '') as string}`;
      const { type, number } = typeOf(value);
      return {
        kind: 'scalar',
        span,
        shared: false,
        type,
        text: scalar,
        number,
        style: type === 'string' ? 'double' : 'plain',
        source: scalar,
        sourceStart: span.start,
      };
    }
    // An alias, a merge key, or a template's tag that was read as a key.
    if (depth >= MAX_DEPTH || seen.has(value) || '<<' in value || '[object Object]' in value)
      throw new Error('Not plain.');
    seen.add(value);
    if (Array.isArray(value)) {
      const items = value.map((item) => convert(item, depth + 1));
      return { kind: 'sequence', span: { ...span, end: offset + 1 }, shared: false, open: false, items };
    }
    const entries = new Map<string, Entry>();
    for (const [name, inner] of Object.entries(value))
      entries.set(name, { name, key: next(), value: convert(inner, depth + 1) });
    return { kind: 'mapping', span: { ...span, end: offset + 1 }, shared: false, open: false, flow: false, entries };
  };
}

/** Undefined for a value that is nested too deeply. */
export function nodeOfJson(value: unknown): Node | undefined {
  try {
    return converter('')(value, 0);
  } catch {
    return undefined;
  }
}

/** Undefined for anything but plain, valid YAML: `readYaml` has the last word on the rest. */
export function skimYaml(file: string, text: string): YamlFile | undefined {
  const convert = converter(file);
  try {
    const documents = isTooLarge(text)
      ? undefined
      : loadAll(text, null, { schema: SCHEMA }).map((root) => convert(root, 0));
    return documents && { documents, duplicates: [], errors: [], isTemplate: false };
  } catch {
    return undefined;
  }
}
