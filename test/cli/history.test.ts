import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { itemReader } from '../../cli/json-items';
import { BIN, headroom, lintJson, start } from '../support/cli';
import { temporaryFolder } from '../support/folder';
import { recordedRepository, recordedRuns } from '../support/history';
import { startServer } from '../support/lsp';

const NAME = '.headroom-history.json';
const listOf = (items: object[]) => JSON.stringify({ apiVersion: 'v1', items, kind: 'List' }, null, 4);
const runsOf = (engine: string) => recordedRuns(engine).filter(({ kind }) => kind !== 'Pod');
const repositoryOf = (engine: string, more = {}) =>
  temporaryFolder({ ...recordedRepository(engine), '.git/config': '', ...more });
const warningsIn = (folder: string, ...args: string[]) =>
  lintJson(folder, ...args).findings.flatMap(({ severity, rule }) => (severity === 'info' ? [] : rule));
const BOTH = ['tight-timeout', 'tight-memory'];

function saved(engine: string, input: string): string {
  const folder = repositoryOf(engine);
  const { stdout, stderr } = headroom(folder, ['history', '--from', '-'], input);
  expect(stdout + stderr).toMatch(/^Found 6 finished runs in namespace \S+, from standard input\. Added 6 to/);
  return readFileSync(join(folder, NAME), 'utf8');
}

describe('gives the same file for', () => {
  const plain: Record<string, string> = {};
  const bare = (object: object) => ({ ...object, apiVersion: undefined, kind: undefined });
  const record = (object) => ({
    name: `ci/results/${object.metadata.uid}`,
    data: {
      type: `${object.apiVersion}.${object.kind}`,
      value: Buffer.from(JSON.stringify(bare(object))).toString('base64'),
    },
  });
  const log = { name: 'ci/results/log', data: { type: 'results.tekton.dev/v1alpha3.Log', value: 'e30=' } };

  it.each<[string, string, (runs: object[]) => string]>([
    ['YAML', 'tekton', (items) => stringify({ items, kind: 'List' })],
    ['YAML documents', 'argo', (items) => items.map((item) => stringify(bare(item))).join('---\n')],
    ['a byte-order mark and CRLF', 'tekton', (items) => `\ufeff${listOf(items).replaceAll('\n', '\r\n')}`],
    ['each run twice', 'tekton', (items) => listOf(items) + listOf(items)],
    ['argo list', 'argo', (items) => JSON.stringify(items.map(bare), null, 4)],
    ['argo archive get in a loop', 'argo', (items) => items.map((item) => JSON.stringify(bare(item))).join('\n')],
    ["Tekton Results' records", 'tekton', (items) => JSON.stringify({ records: [log, ...items.map(record)] })],
    ['single records', 'tekton', (items) => items.map((item) => JSON.stringify(record(item))).join('')],
  ])('%s', (_, engine, print) => {
    plain[engine] ??= saved(engine, listOf(runsOf(engine)));
    expect(saved(engine, print(runsOf(engine)))).toBe(plain[engine]);
  });
});

it('cuts any JSON into the items that parsing it whole gives', () => {
  const item = fc.dictionary(fc.oneof(fc.constant('items'), fc.string()), fc.jsonValue({ maxDepth: 3 }));
  fc.assert(
    fc.property(fc.array(item), fc.string(), fc.integer({ min: 1, max: 40 }), (items, kind, size) => {
      const text = JSON.stringify({ kind, metadata: { items: [{}] }, items, after: [{}] }, null, size % 3);
      const read: unknown[] = [];
      const reader = itemReader((one) => read.push(one));
      for (let at = 0; at < text.length; at += size) reader.push(text.slice(at, at + size));
      reader.end();
      expect(read).toEqual(JSON.parse(text).items);
    }),
    { seed: 16 },
  );
});

it.each([
  [listOf(runsOf('argo')).slice(0, -30), 'it is not valid JSON (it ends too soon)'],
  [listOf(runsOf('argo')).replace('"items": [', '"items": [,'), 'it is not valid JSON'],
  ['NAME STATUS AGE\nnightly Failed 2m\n', 'holds no runs'],
  ['a: [', 'not valid YAML at line 2'],
])('adds nothing from broken input (%#)', (input, complaint) => {
  const folder = repositoryOf('argo');
  expect(headroom(folder, ['history', '--from', '-'], input)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(complaint),
  });
  expect(existsSync(join(folder, NAME))).toBe(false);
});

it('writes at the root or beside the configuration, and only for runs of its files', () => {
  const team = Object.entries(recordedRepository('argo')).map(([name, text]) => [`team/ci/${name}`, text]);
  const folder = repositoryOf('tekton', { ...Object.fromEntries(team), 'team/.headroom.yaml': '' });
  const add = (...args: string[]) =>
    JSON.parse(
      headroom(
        folder,
        ['history', ...args, '--from', '-', '--format', 'json'],
        listOf(['tekton', 'argo'].flatMap(runsOf)),
      ).stdout,
    );
  expect(add('-n', 'empty')).toEqual({ runs: 0, added: 0, namespaces: [], files: [] });
  expect(add('team/ci')).toMatchObject({ runs: 6, added: 6, files: [`team/${NAME}`] });
  expect(add()).toMatchObject({ runs: 12, added: 6, files: [NAME, `team/${NAME}`] });
  expect(readFileSync(join(folder, NAME), 'utf8')).not.toContain('Workflow');
  expect(warningsIn(join(folder, 'team/ci'))).toEqual(BOTH);
});

it('counts --history beside the file, and saves nothing', () => {
  const folder = repositoryOf('argo');
  const [runs, outside] = [runsOf('argo'), temporaryFolder({})];
  writeFileSync(join(outside, 'more.yaml'), stringify({ items: runs.slice(2) }));
  headroom(folder, ['history', '--from', '-'], listOf(runs.slice(0, 4)));
  expect(warningsIn(folder, '--history', join(outside, 'more.yaml'))).toEqual(BOTH);
  expect(headroom(folder, ['explain', '.', '--history', join(outside, 'more.yaml')]).stdout).toContain('(6 samples');
  expect(warningsIn(folder)).toEqual(['tight-memory']);
});

it.each([
  ['{"version": 1, "work": [', 'not valid JSON'],
  ['{"version": 2}', 'Upgrade Headroom'],
])('refuses the history file %s and leaves it as it is', (text, complaint) => {
  const folder = repositoryOf('argo', { [NAME]: text });
  for (const args of [['lint'], ['explain', '.'], ['suggest', '--write'], ['history', '--from', '-']]) {
    const { status, stderr } = headroom(folder, args, listOf(runsOf('argo')));
    expect([status, stderr]).toEqual([2, expect.stringMatching(new RegExp(`^headroom: ${NAME}: .*${complaint}`))]);
  }
  expect(readFileSync(join(folder, NAME), 'utf8')).toBe(text);
});

it('keeps the line ends of the history file', () => {
  const runs = runsOf('argo');
  const folder = repositoryOf('argo', { [NAME]: '{\r\n"version": 1, "work": []}' });
  headroom(folder, ['history', '--from', '-'], listOf(runs));
  expect(readFileSync(join(folder, NAME), 'utf8')).toBe(saved('argo', listOf(runs)).replaceAll('\n', '\r\n'));
  expect(readdirSync(folder).filter((name) => name.startsWith('.h'))).toEqual([NAME]);
});

it.each([
  ['tekton', '\n'],
  ['argo', '\r\n'],
])('suggest prints for %s a diff that git applies to the same effect as --write', (engine, lineBreak) => {
  const files = Object.entries(recordedRepository(engine)).map(([name, text]) => [
    name,
    text.replaceAll('\n', lineBreak),
  ]);
  const more = { ...Object.fromEntries(files), [NAME]: saved(engine, listOf(recordedRuns(engine))) };
  const [patched, written] = [temporaryFolder(more), temporaryFolder(more)];
  const { stdout, status } = headroom(patched, ['suggest']);
  expect(status).toBe(0);
  expect(stdout).toMatch(
    /^task\.yaml:\d+: the memory limit of .*: 64 MiB → 128 MiB\n {2}OOM-killed at 64 MiB in 6 runs/m,
  );
  expect(warningsIn(patched)).toEqual(BOTH);

  execFileSync('git', ['apply', '--whitespace=nowarn'], { cwd: patched, input: stdout });
  expect(JSON.parse(headroom(written, ['suggest', '--write', '--format', 'json']).stdout)).toMatchObject({
    suggestions: [{ kind: 'timeout' }, { kind: 'memory' }],
    written: ['pipeline.yaml', 'task.yaml'],
  });
  for (const [name] of files) expect(readFileSync(join(written, name))).toEqual(readFileSync(join(patched, name)));
  expect(warningsIn(written)).toEqual([]);
  expect(headroom(written, ['suggest']).stdout).toContain('no reason to change');
});

it('the language server follows the history file as it comes, breaks and goes', async ({ onTestFinished }) => {
  const folder = repositoryOf('tekton');
  const [task, history] = [join(folder, 'task.yaml'), join(folder, NAME)];
  const server = await startServer([BIN, 'lsp', '--stdio'], [folder]);
  onTestFinished(server.stop);
  await server.open(task, readFileSync(task, 'utf8'));
  const after = async (text: string, expected: string[][]) => {
    writeFileSync(history, text);
    await server.notice(history);
    await expect.poll(() => [server.rulesIn(task), server.rulesIn(history)], { timeout: 20_000 }).toEqual(expected);
  };
  await after(saved('tekton', listOf(runsOf('tekton'))), [['tight-memory'], []]);
  await after('{', [[], ['invalid-history']]);
  await after('', [[], []]);
});

it('takes UTF-16, as PowerShell writes it, and a list with no run in it', () => {
  const folder = repositoryOf('argo', { 'none.txt': listOf([{ kind: 'CustomRun', metadata: { name: 'wait' } }]) });
  writeFileSync(join(folder, 'runs.txt'), `\ufeff${listOf(runsOf('argo'))}`, 'utf16le');
  expect(warningsIn(folder, '--history', 'runs.txt', '--history', 'none.txt')).toEqual(BOTH);
});

it('names a lock that a killed writer left', () => {
  const folder = repositoryOf('argo', { [`${NAME}.lock`]: '' });
  utimesSync(join(folder, `${NAME}.lock`), 1, 1);
  expect(headroom(folder, ['history', '--from', '-'], listOf(runsOf('argo')))).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('delete that'),
  });
});

it('loses no run when two write at once', async () => {
  const folder = repositoryOf('argo', { [`${NAME}.lock`]: '' });
  // Both come to wait for it.
  setTimeout(() => rmSync(join(folder, `${NAME}.lock`)), 3000);
  const writers = runsOf('argo')
    .slice(0, 2)
    .map((run, index) => {
      writeFileSync(join(folder, `${index}.txt`), JSON.stringify(run));
      return start(folder, ['history', '--from', `${index}.txt`]).ended;
    });
  expect((await Promise.all(writers)).map(({ status }) => status)).toEqual([0, 0]);
  expect(new Set(readFileSync(join(folder, NAME), 'utf8').match(/"run":"[^"]+/g)).size).toBe(2);
  expect(existsSync(join(folder, `${NAME}.lock`))).toBe(false);
});

it('names a file that suggest could not read', () => {
  const broken = recordedRepository('tekton')['task.yaml'].replace('    - name', '\t- name');
  const { stdout } = headroom(repositoryOf('tekton', { 'task.yaml': broken }), ['suggest']);
  expect(stdout).toMatch(/^task\.yaml: This is not checked, because it is not valid YAML/);
});
