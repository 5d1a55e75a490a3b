// The quick parser may give up on anything, but what it does read must be what the library reads.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { readYaml } from '../../core/yaml';
import { parseQuickly } from '../../core/yaml/quick';

const USUAL = [
  'a: b\nc:\n  - d\n  - e: f\n    g: |\n      x\n\n       y\n  -\nh: "i"\n',
  "---\na: >-\n  b\n  c\n\n  d\n# c\ne: [f, {g: h}, 'it''s']\n---\n- a\n  b\n- - c\n---\n",
  'a:\n- b: "c\n    d"\n  e:\n    f\n    g\nh: {\n  "i": 1,\n  j: [ ]\n}\n',
  '{"a": [1, 2],\n "b":{"c":"d\\n"}}\n',
  'a: |-\n  b\nc: # d\n  e:\nf: |\n\n  g\n  \nh: http://i#j 😀',
];

const written = (text: string, isQuick: boolean): string =>
  JSON.stringify(readYaml('', text, { isQuick }), (_, value: unknown) => (value instanceof Map ? [...value] : value));

function expectSame(text: string): void {
  expect(written(text, true)).toBe(written(text, false));
}

it.each(USUAL.flatMap((text) => [text, text.replaceAll('\n', '\r\n')]))('reads %j by itself', (text) => {
  expect(parseQuickly(text)).toBeDefined();
  expectSame(text);
});

it('reads the examples and the cases as the library does', () => {
  const paths = ['examples', 'test/fixtures/cases'].flatMap((folder) =>
    readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) => join(folder, name)),
  );
  const texts = paths.filter((path) => path.endsWith('.yaml')).map((path) => readFileSync(path, 'utf8'));
  const quick = texts.filter((text) => parseQuickly(text));
  expect(quick.length).toBeGreaterThan(0.8 * texts.length);
  quick.forEach(expectSame);
});

it('reads damaged text as the library does', () => {
  const pieces = [...' \n\t:-#"\'|>[]{},?a\\&*!%+\u00a0\u2028', '', '\n  ', '\r\n', ': ', '- ', ' #', '\n---\n', '...'];
  const edit = fc.tuple(fc.nat(99), fc.nat(2), fc.constantFrom(...pieces, '{{ x }}', '\n{{- if a }}\n'));
  fc.assert(
    fc.property(fc.constantFrom(...USUAL), fc.array(edit, { minLength: 1, maxLength: 3 }), (text, edits) =>
      expectSame(edits.reduce((now, [at, cut, piece]) => now.slice(0, at) + piece + now.slice(at + cut), text)),
    ),
    { seed: 1, numRuns: 3000 },
  );
});
