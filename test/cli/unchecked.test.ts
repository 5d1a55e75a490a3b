import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { BIN, headroom, lintJson } from '../support/cli';
import { temporaryFolder } from '../support/folder';
import { startServer } from '../support/lsp';
import { lint, tekton, toYaml } from '../support/project';

const URL = 'https://example.com/team/catalog.git';
const slow = (script = 'sleep 1800') =>
  tekton('Task', { steps: [{ name: 's', image: 'x', script }] }, { name: 'wait' });
const resolver = (name: string, params: object) => ({
  resolver: name,
  params: Object.entries(params).map(([key, value]) => ({ name: key, value })),
});
const pipeline = (...refs: object[]) =>
  tekton(
    'Pipeline',
    {
      params: [{ name: 'url', default: URL }],
      tasks: refs.map((taskRef, index) => ({ name: `t${index}`, timeout: '10m', taskRef })),
    },
    { name: 'ci' },
  );
const REFS = {
  git: resolver('git', { url: URL, pathInRepo: 'task/wait/0.2/wait.yaml' }),
  parameter: resolver('git', { url: '$(params.url)', pathInRepo: 'task/wait/0.2/wait.yaml' }),
  bundle: resolver('bundles', { bundle: 'example.com:5000/team/task-wait:0.2@sha256:00', name: 'wait', kind: 'task' }),
  hub: resolver('hub', { name: 'wait', version: '0.2.0' }),
};
const SOURCES = `sources:\n  ${URL}: ../catalog\n  example.com:5000/team: ../catalog\n  hub: ../catalog\n`;
const catalog = { 'catalog/task/wait/0.1/wait.yaml': slow('true'), 'catalog/task/wait/0.2/wait.yaml': slow() };
const repository = (files: object) => {
  const own = Object.entries({ '.git/config': '', ...files }).map(([name, content]) => [`repo/${name}`, content]);
  return join(temporaryFolder({ ...catalog, ...Object.fromEntries(own) }), 'repo');
};

it('counts what it could not judge, and lists it on request', () => {
  const folder = repository({
    'ci.yaml': [pipeline({ name: 'wait' }, { name: 'absent' }, REFS.hub), slow('true')],
    'chart.yaml': `${toYaml(tekton('Task', { steps: [{ image: 'busybox' }] }))}{{- if .Values.more }}\n  description: more\n{{- end }}\n`,
  });
  expect(headroom(folder, ['lint']).stdout).toBe(
    'No findings in 2 files. Not checked: 2 of 3 references to definitions, and all or part of 1 file (see --list-unchecked).\n',
  );
  const { unchecked } = lintJson(folder);
  expect(unchecked).toMatchObject([
    { file: 'chart.yaml', line: 1, reason: expect.stringContaining('template') },
    { file: 'ci.yaml', line: 17, reason: expect.stringContaining('no Task named `absent`') },
    { file: 'ci.yaml', line: 21, reason: expect.stringContaining('`sources`') },
  ]);
  expect(headroom(folder, ['lint', '--list-unchecked']).stdout.split('\n').slice(0, 3)).toEqual(
    unchecked.map(({ file, line, reason }) => `${file}:${line}: not checked: ${reason}`),
  );
});

it.each(Object.entries(REFS))('follows a %s reference into the folder that `sources` names', (_, ref) => {
  expect(lintJson(repository({ 'ci.yaml': pipeline(ref) }))).toMatchObject({ findings: [], unchecked: [{}] });
  expect(lintJson(repository({ 'ci.yaml': pipeline(ref), '.headroom.yaml': SOURCES }))).toMatchObject({
    files: 1,
    findings: [{ file: 'ci.yaml', rule: 'cannot-finish', severity: 'warning' }],
    unchecked: [],
  });
});

it('does not take such a folder for what the cluster has under a plain name', () => {
  const folder = repository({ 'ci.yaml': pipeline({ name: 'wait' }), '.headroom.yaml': SOURCES });
  expect(lintJson(folder).unchecked).toMatchObject([{ reason: expect.stringContaining('no Task named') }]);
});

it("takes a run's value for a URL before the default", () => {
  const judged = (value: string) => {
    const run = tekton('PipelineRun', {
      params: [{ name: 'url', value }],
      pipelineSpec: pipeline(REFS.parameter).spec,
    });
    return lintJson(repository({ 'run.yaml': run, '.headroom.yaml': SOURCES })).findings.map(({ rule }) => rule);
  };
  expect(judged(URL)).toContain('cannot-finish');
  expect(judged('https://example.com/other')).not.toContain('cannot-finish');
  expect(judged('{{ other }}')).not.toContain('cannot-finish');
});

it('follows `sources` in the language server', async ({ onTestFinished }) => {
  const folder = repository({ 'ci.yaml': pipeline(REFS.hub), '.headroom.yaml': SOURCES });
  const server = await startServer([BIN, 'lsp', '--stdio'], [folder]);
  onTestFinished(server.stop);
  const path = join(folder, 'ci.yaml');
  await server.open(path, readFileSync(path, 'utf8'));
  await expect.poll(() => server.rulesIn(path), { timeout: 20_000 }).toEqual(['cannot-finish']);
});

it.each(['sources: [a]', 'sources: { hub: /etc }', 'sources: { hub: [a] }'])('refuses %s', (text) => {
  expect(headroom(repository({ '.headroom.yaml': text }), ['lint'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('relative to this file'),
  });
});

it('reports a configuration under another name', () => {
  const folder = repository({ '.headroom.yml': 'tektonVersion: "1.6"', 'headroom.yaml': 'kind: Role\nrules: []' });
  expect(lintJson(folder).findings).toMatchObject([{ file: '.headroom.yml', rule: 'ineffective-setting' }]);
});

it.each([
  ['ignore retry-overrun', ['retry-overrun: Did you mean `retries-overrun`?']],
  ['ignore-file path-overrun, unreachable_timeout', ['unreachable_timeout: Did you mean `unreachable-timeout`?']],
  ['ignore everything', ['everything: `headroom rules` lists them.']],
  ['ignore path-overrun since it is meant', []],
  ['ignore -- no rule', []],
])('judges the comment "%s"', (comment, expected) => {
  const findings = lint(`# headroom: ${comment}\n${toYaml(slow('true'))}`);
  expect(findings.map(({ text, message }) => `${text}: ${message.replace(/.*nothing\. /, '')}`)).toEqual(expected);
});
