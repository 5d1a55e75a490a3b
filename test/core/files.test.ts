// Files as people save them, and as nobody should.
import { readdirSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { definitionsAt } from '../../core';
import { formatDuration, parseGoDuration } from '../../core/base';
import { exercise, mutations } from '../support/mutation';
import { findingsIn, lint, loud, offsetOf, projectOf, task, tekton } from '../support/project';

const clean = readFileSync('examples/tekton/retries-overrun.yaml', 'utf8');
const summary = (text: string) => lint(text).map(({ message, text }) => ({ message, text }));

it.each([
  ['CRLF', clean.replaceAll('\n', '\r\n')],
  ['CR', clean.replaceAll('\n', '\r')],
  ['a byte-order mark', `\ufeff${clean}`],
  ['JSON', JSON.stringify(parse(clean))],
  ['JSON with tabs', JSON.stringify(parse(clean), null, '\t')],
  ['empty documents', `---\n---\n# nothing\n---\n${clean}---\n`],
  [
    'non-ASCII text before the value',
    clean.replace(
      /- name: deploy\n\s+timeout: 15m\n\s+retries: 3\n[^]*?deploying/,
      '- {displayName: "é😀", name: deploy, timeout: 15m, retries: 3, taskRef: {name: x}}',
    ),
  ],
  [
    'an anchor and a merge key',
    clean
      .replace('generateName: release-', '$&\n  annotations: &slow {timeout: 15m}')
      .replace('        timeout: 15m', '        <<: *slow'),
  ],
  ['an under-indented quoted string', clean.replace('echo deploying', '"echo\n  deploying"')],
  [
    'Helm tags',
    clean.replace('release-', '{{ include "name" . }}').replace('apiVersion', '{{- if .Values.on }}\napiVersion') +
      '{{- end }}\n',
  ],
])('%s makes no difference', (_, text) => {
  expect(summary(clean)).toHaveLength(1);
  expect(summary(text)).toEqual(summary(clean));
});

it.each(['{{ .Values.timeout }}', '{{ timeout }}', '"{{ timeout }}"', '${TIMEOUT}', '{{ .Values.minutes }}m'])(
  '%s is unknown, not wrong',
  (placeholder) => {
    expect(loud(lint(clean.replace('15m', placeholder)))).toEqual([]);
    expect(loud(lint(clean.replace('38m', placeholder).replace('15m', '12m')))).toEqual([]);
  },
);

it('takes the last of two keys, and warns only when that drops a timing field', () => {
  expect(lint(clean.replace('retries: 3', 'retries: 3\n        retries: 1'))).toMatchObject([
    { rule: 'ineffective-setting', line: 14 },
  ]);
  expect(summary(clean.replace('image: busybox:1.36', 'image: a\n              image: b'))).toEqual(summary(clean));
});

it.each(['\r\n', '\r'])('places a finding inside a script with the line end %j', (lineEnd) => {
  const text = readFileSync('test/fixtures/cases/tekton-polling-loop.yaml', 'utf8');
  const places = (written: string) => lint(written).map(({ line, text }) => [line, text]);
  expect(places(text)).toHaveLength(1);
  expect(places(text.replaceAll('\n', lineEnd))).toEqual(places(text));
});

it('reads numbers as Kubernetes does', () => {
  expect(lint(clean.replace('retries: 3', 'retries: 010'))[0].message).toContain('9 × 15m');
});

describe('an unreadable file', () => {
  const bomb = Array.from(
    { length: 12 },
    (_, level) => `a${level + 1}: &a${level + 1} [${`*a${level}, `.repeat(9)}]`,
  ).join('\n');
  it.each([
    ['not valid YAML', `${clean}  - [`],
    ['10 MiB', `${clean}# ${'é'.repeat(5_300_000)}`],
    ['200 levels', `${clean}x: ${'['.repeat(1_000_000)}`],
    ['aliases', `${clean}a0: &a0 x\n${bomb}`],
    ['no-break space', clean.replace(/: /g, ':\u00a0').replace(/:\n/g, '\n')],
    ['UTF-16', Buffer.from(`\ufeff${clean}`, 'utf16le').toString()],
  ])('is reported with its cause: %s', (cause, text) => {
    expect(lint(text)).toMatchObject([
      { rule: 'unreadable-file', severity: 'error', message: expect.stringContaining(cause) },
    ]);
  });

  it('is reported if it is a Sensor that holds a Workflow', () => {
    const text = readFileSync('test/fixtures/cases/argo-workflow-in-sensor.yaml', 'utf8');
    expect(loud(lint(text.replace('\n  triggers:', '\n\ttriggers:')))).toEqual(['error unreadable-file']);
  });

  it('does not hide its other documents', () => {
    expect(lint(`${clean}---\nx: [\n`).map(({ rule }) => rule)).toEqual(['retries-overrun', 'unreadable-file']);
  });

  it("is only an info if it is a template, and nothing if it is another tool's", () => {
    expect(lint(clean.replace('15m', '{{ if .a }}"1m"{{ else }}"2m"{{ end }}'))).toMatchObject([
      { rule: 'unreadable-file', severity: 'info' },
    ]);
    expect(lint('apiVersion: argoproj.io/v1alpha1\nkind: Application\nspec: [\n')).toEqual([]);
  });
});

it('formats every duration so that it reads back exactly', () => {
  fc.assert(
    fc.property(
      fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }),
      (nanos) => parseGoDuration(formatDuration(nanos)) === nanos,
    ),
    { seed: 1 },
  );
});

it('survives seeded damage to real files, in every feature', () => {
  const paths = ['examples/tekton', 'examples/argo', 'test/fixtures/cases'].flatMap((folder) =>
    readdirSync(folder).map((name) => `${folder}/${name}`),
  );
  let findings = 0;
  for (const path of paths) {
    for (const text of mutations(readFileSync(path, 'utf8'), 25)) findings += exercise(projectOf({ 'run.yaml': text }));
  }
  expect(findings).toBeGreaterThan(300);
});

it('gives true positions in files with no timing', () => {
  const pipeline = tekton('Pipeline', { tasks: [{ name: 'a', taskRef: { name: 'plain' } }], finally: [task('z')] });
  const files = {
    'run.yaml': tekton('PipelineRun', { pipelineRef: { name: 'sample' } }),
    'p.yaml': pipeline,
    't.yaml': tekton('Task', task('a').taskSpec, { name: 'plain' }),
  };
  const project = projectOf(files);

  const [{ text, related }] = findingsIn(project);
  const textOf = ({ file, start, end }) => project.documentOf(file)!.text.slice(start, end);
  expect([text, textOf(related[0].span)]).toEqual(['sample', 'finally']);
  expect(
    definitionsAt(projectOf(files), '/repo/p.yaml', offsetOf(project, 'plain', '/repo/p.yaml')).map(({ to }) =>
      textOf(to),
    ),
  ).toEqual(['plain']);
});
