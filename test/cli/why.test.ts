import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { BIN, headroom } from '../support/cli';
import { temporaryFolder } from '../support/folder';
import { task, tekton } from '../support/project';

const saved = readFileSync('examples/why/saved.json', 'utf8');
const example = (files = {}) =>
  temporaryFolder({ 'saved.json': saved, 'run.yaml': readFileSync('examples/why/run.yaml', 'utf8'), ...files });

it('prints what the README shows', () => {
  const { stdout, status } = headroom('.', ['why', '--from', 'examples/why/saved.json']);
  const [, shown] = /```text\n(PipelineRun [^`]*)```/.exec(readFileSync('README.md', 'utf8'))!;
  const words = (text: string) => text.replace(/\s+/g, ' ').trim();
  expect(status).toBe(0);
  for (const part of shown!.split('…')) expect(words(stdout)).toContain(words(part));
});

it('gives the root cause first, and the line of the limit', () => {
  expect(JSON.parse(headroom(example(), ['why', '--from', 'saved.json', '--format', 'json']).stdout)).toMatchObject({
    causes: [
      { id: 'never-started', task: 'build' },
      { id: 'task-timeout', task: 'build' },
    ],
    location: { file: 'run.yaml', line: 16 },
  });
});

it('does not say that a task never ran when only the warnings were saved', () => {
  const items = JSON.parse(saved).items.filter(({ kind, type }) => kind !== 'Event' || type === 'Warning');
  const { stdout } = headroom(example(), ['why', '--from', '-'], JSON.stringify({ kind: 'List', items }));
  expect(stdout).toContain('step restore');
  expect(stdout).not.toContain('never ran');
});

it('does not point into the saved run when the repository lacks its source', () => {
  const folder = temporaryFolder({ 'saved.json': saved });
  expect(JSON.parse(headroom(folder, ['why', '--from', 'saved.json', '-o', 'json']).stdout).location).toBeNull();
});

it('says the same of YAML, of standard input, of several files and of a named run', () => {
  const { items } = JSON.parse(saved);
  const folder = example({
    'saved.txt': `\uFEFF${stringify(JSON.parse(saved), { version: '1.1' }).replaceAll('\n', '\r\n')}`,
    'first.txt': JSON.stringify(items[0]),
    'rest.txt': JSON.stringify({ kind: 'List', items: items.slice(1) }),
  });
  const expected = headroom(folder, ['why', '--from', 'saved.json']);
  expect(expected.stdout).toContain('[never-started]');
  expect(headroom(folder, ['why', '--from', 'saved.txt'])).toEqual(expected);
  expect(headroom(folder, ['why', '--from', '-'], saved)).toEqual(expected);
  expect(headroom(folder, ['why', 'pr/late-node', '--from', 'first.txt', '--from', 'rest.txt'])).toEqual(expected);
});

it.each([
  [['why', '--from', 'absent.json'], 'absent.json'],
  [['why', '--from', 'half.json'], 'half.json'],
  [['why', '--from', 'empty.json'], 'no run in the file'],
  [['why', 'other', '--from', 'saved.json'], 'It has late-node'],
  [['why', 'job/x', '--from', 'saved.json'], '"job" is not a kind of run'],
  [['why'], 'No kubeconfig'],
  [['why', '', '--from', 'saved.json'], 'the name of the run is empty'],
  [['stop', 'x', '--kubeconfig', 'absent'], 'absent does not exist'],
  [['stop', 'x', '--mode', 'soon'], 'finish, cleanup, now'],
  [['drain', 'node-1', '--selector', 'a=b'], "unknown option '--selector'"],
  [['drain', 'node-1', '--timeout', '0'], 'headroom: --timeout must be more than 0'],
  [['drain', 'node-1', '--grace-period', '-2'], '--grace-period must be a number of seconds, or -1'],
  [['run', 'run.yaml', '--param', 'a'], 'NAME=VALUE'],
  [['run', 'empty.json'], 'nothing to run'],
])('refuses %j by name', (args, cause) => {
  const folder = example({ 'half.json': saved.slice(0, 900), 'empty.json': '{"kind": "List", "items": []}' });
  expect(headroom(folder, args)).toEqual({ status: 2, stdout: '', stderr: expect.stringContaining(cause) });
});

it('keeps text from a cluster or a file as text in a terminal and in a CI log', () => {
  const loud = '##[error]a\n::error::b\x1b[2J';
  const folder = temporaryFolder({
    'saved.json': saved.replaceAll('0/2 nodes', JSON.stringify(loud).slice(1, -1)),
    'ci.yaml': tekton('Pipeline', { tasks: [task(loud, 'sleep 9999', { timeout: '1m' })] }),
  });
  const commands = [
    ['why', '--from', 'saved.json'],
    ['why', '--from', 'saved.json', '--format', 'json'],
    ['explain', 'ci.yaml'],
    ['explain', 'ci.yaml', '--format', 'json'],
    ['lint', 'ci.yaml', '--format', 'github'],
  ];
  for (const args of commands) {
    const { stdout } = headroom(folder, args);
    expect(stdout).toContain('error]a');
    for (const command of ['##[', '\n::error::b', '\x1b']) expect(stdout).not.toContain(command);
  }
});

it('lints with none of the cluster code', () => {
  const folder = example();
  cpSync(BIN, join(folder, 'alone.js'));
  rmSync(join(folder, 'saved.json'));
  expect(execFileSync(process.execPath, ['alone.js', 'lint', 'run.yaml'], { cwd: folder, encoding: 'utf8' })).toContain(
    '1 file',
  );
  expect(readFileSync(BIN, 'utf8')).not.toContain('pods/eviction');
});
