// What a team needs before it makes `lint` a required check.
import { spawnSync } from 'node:child_process';
import {
  chmodSync,
  linkSync,
  lstatSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { RULES } from '../../core';
import { BIN, headroom, lintJson } from '../support/cli';
import { temporaryFolder } from '../support/folder';
import { recordedRepository, recordedRuns, times } from '../support/history';
import { task, tekton, toYaml } from '../support/project';

const example = readFileSync('examples/tekton/retries-overrun.yaml', 'utf8');
const broken = example.replace('15m', '1d');
const pipeline = (timeout = '3h') =>
  tekton('Pipeline', { tasks: [task('build', 'make', { timeout })] }, { name: 'ci' });
const runOf = (budget: string, name = 'push') =>
  tekton('PipelineRun', { timeouts: { pipeline: budget }, pipelineRef: { name: 'ci' } }, { name });
const shell = (cwd: string, script: string) =>
  spawnSync('bash', ['-c', `set -o pipefail; headroom() { "$0" "${BIN}" "$@"; }; ${script}`, process.execPath], {
    cwd,
    encoding: 'utf8',
  });

describe('a baseline', () => {
  function accepted() {
    const folder = temporaryFolder({
      '.git/config': '',
      'ci/ci.yaml': pipeline(),
      'run.yaml': runOf('2h'),
      'b.yaml': broken,
    });
    expect(headroom(folder, ['lint', '--write-baseline', 'known.json'])).toMatchObject({
      status: 0,
      stdout: 'No findings in 3 files. 3 more are in the baseline.\n',
    });
    const after = (name: string, content: string | object) => {
      writeFileSync(join(folder, name), toYaml(content));
      const args = ['lint', '..', '--baseline', '../known.json', '--fail-on', 'warning', '--format', 'json'];
      const { status, stdout } = headroom(join(folder, 'ci'), args);
      return [
        status,
        ...JSON.parse(stdout).findings.map(({ message }) => (/got worse/.test(message) ? 'worse' : 'new')),
      ];
    };
    return { folder, after };
  }

  it('holds when lines move or a finding gets better', () => {
    const { after } = accepted();
    expect(after('b.yaml', `# A comment\n\n${broken}`)).toEqual([0]);
    expect(after('run.yaml', `# A comment\n${toYaml(runOf('150m'))}`)).toEqual([0]);
  });

  it('fails when a known finding gets worse, and on a new one', () => {
    const { after } = accepted();
    expect(after('run.yaml', runOf('10m'))).toEqual([1, 'worse', 'worse']);
    expect(after('run.yaml', [runOf('2h'), runOf('2h', 'other')])).toEqual([1, 'new']);
    after('run.yaml', runOf('2h'));
    expect(after('b.yaml', `${broken}---\n${broken}`)).toEqual([1, 'new']);
  });

  it('keeps the entries of files that were not checked', () => {
    const { folder } = accepted();
    writeFileSync(join(folder, 'b.yaml'), toYaml(tekton('Task', task('a').taskSpec)));
    headroom(folder, ['lint', 'b.yaml', '--write-baseline', 'known.json']);
    const { findings } = JSON.parse(readFileSync(join(folder, 'known.json'), 'utf8'));
    expect(findings.map(({ file }) => file)).toEqual(['ci/ci.yaml', 'run.yaml']);
  });

  it('counts a call again once it lacks another input, but not once it lacks fewer', () => {
    const { folder, after } = accepted();
    const needing = (...names: string[]) =>
      tekton('TaskRun', { taskSpec: { params: names.map((name) => ({ name })), steps: [{ image: 'busybox' }] } });
    writeFileSync(join(folder, 'c.yaml'), toYaml(needing('url', 'branch')));
    headroom(folder, ['lint', '--write-baseline', 'known.json']);
    expect(after('c.yaml', needing('branch'))).toEqual([0]);
    expect(after('c.yaml', needing('url', 'branch', 'depth'))).toEqual([1, 'worse']);
  });

  it('opens in format version 1', () => {
    const entry = { rule: 'unreachable-timeout', severity: 'warning', limit: 7200, excess: 3600 };
    const findings = [
      { ...entry, file: 'ci.yaml', resource: 'Pipeline ci', about: 'build' },
      { ...entry, file: 'run.yaml', resource: 'PipelineRun push', about: '' },
      { file: 'b.yaml', rule: 'invalid-duration', resource: 'PipelineRun release-', about: '1d', severity: 'error' },
    ];
    const files = { 'ci.yaml': pipeline(), 'run.yaml': runOf('2h'), 'b.yaml': broken };
    const folder = temporaryFolder({ ...files, 'known.json': JSON.stringify({ version: 1, findings }) });
    expect(lintJson(folder, '--baseline', 'known.json')).toMatchObject({ findings: [], baselined: 3 });
  });

  it.each([
    ['{"version": 2}', 'format version 2'],
    ['{"version": 1, "findings": [', 'not valid JSON'],
    ['{"name": "some-package"}', 'not a baseline'],
    ['{"version": 1, "findings": [{"file": "a"}]}', '`findings[0]`'],
  ])('is neither used nor overwritten if it is %s', (text, complaint) => {
    const folder = temporaryFolder({ 'b.yaml': broken, 'known.json': text });
    for (const flag of ['--baseline', '--write-baseline'])
      expect(headroom(folder, ['lint', flag, 'known.json'])).toMatchObject({
        status: 2,
        stderr: expect.stringContaining(complaint),
      });
    expect(readFileSync(join(folder, 'known.json'), 'utf8')).toBe(text);
  });
});

it('prints less with --min-severity, and still fails on what it leaves out', () => {
  const folder = temporaryFolder({ 'run.yaml': example });
  expect(headroom(folder, ['lint', '--min-severity', 'error', '--fail-on', 'warning'])).toMatchObject({
    status: 1,
    stdout: 'No findings in 1 file. 1 more is below --min-severity.\n',
  });
});

it('gives SARIF fingerprints that differ between findings and survive moved lines', () => {
  const prints = (text: string) =>
    JSON.parse(
      headroom(temporaryFolder({ 'run.yaml': text }), ['lint', '--format', 'sarif']).stdout,
    ).runs[0].results.map(({ partialFingerprints }) => partialFingerprints['headroom/v1']);
  const twice = `${example}---\n${example}`;
  expect(new Set(prints(twice)).size).toBe(2);
  expect(prints(`# A comment\n${twice}`)).toEqual(prints(twice));
});

it('tells once a cause that many runs share', () => {
  const runs = times(8, (index) => ({ [`run-${index}.yaml`]: runOf('2h', `run-${index}`) }));
  const folder = temporaryFolder(Object.assign({ 'shared.yaml': pipeline() }, ...runs));
  const { stdout } = headroom(folder, ['lint']);
  expect(stdout.match(/^\S+: warning/gm)).toEqual([expect.stringMatching(/^shared\.yaml/)]);
  expect(stdout).toMatch(/gives 8 more warnings:\n {4}run-0\.yaml:[^]*and 3 more[^]*\n9 warnings in 9 files/);
  expect(lintJson(folder).findings).toHaveLength(9);
});

it('has a page for each rule', () => {
  const listed = headroom('.', ['rules']).stdout.match(/^[a-z-]+(?= {2})/gm);
  expect(listed).toEqual(Object.keys(RULES));
  expect(headroom('.', ['rules', 'retries-overrun']).stdout).toMatch(
    /^retries-overrun \(usually warning\)[^]*retries: /,
  );
  expect(headroom('.', ['rules', 'toString'])).toMatchObject({ status: 2 });
});

it('exits with 1 although its reader has left', () => {
  const folder = temporaryFolder({ 'run.yaml': times(300, () => broken).join('---\n') });
  expect(shell(folder, 'headroom lint --format json | head -c 10').status).toBe(1);
});

describe('--fix', () => {
  const fixable = example.replace('5m\n        taskSpec', '1d\n        taskSpec');

  it.each([
    ['a file', false],
    ['a file with a hard link', true],
  ])('leaves %s whole when there is no room for it', (_, isLinked) => {
    // `ulimit -f` counts kibibytes, and `24h` is a byte longer.
    const full = `${fixable}#`.padEnd(4096 - Buffer.byteLength(fixable) + fixable.length, '#');
    const folder = temporaryFolder({ 'run.yaml': full });
    if (isLinked) linkSync(join(folder, 'run.yaml'), join(folder, 'twin'));
    expect(shell(folder, 'ulimit -f 4; headroom lint --fix >/dev/null')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('cannot fix run.yaml'),
    });
    expect(readFileSync(join(folder, 'run.yaml'), 'utf8')).toBe(full);
    expect(readdirSync(folder)).toHaveLength(isLinked ? 2 : 1);
  });

  it('keeps links and modes', () => {
    const folder = temporaryFolder({ 'real/a': fixable, 'b.yaml': fixable });
    symlinkSync('real/a', join(folder, 'a.yaml'));
    linkSync(join(folder, 'b.yaml'), join(folder, 'real/b'));
    chmodSync(join(folder, 'real/a'), 0o750);
    headroom(folder, ['lint', '--fix', 'a.yaml', 'b.yaml']);
    for (const name of ['real/a', 'real/b']) expect(readFileSync(join(folder, name), 'utf8')).toContain('24h');
    expect(lstatSync(join(folder, 'a.yaml')).isSymbolicLink()).toBe(true);
    expect(statSync(join(folder, 'real/a')).mode & 0o777).toBe(0o750);
  });
});

describe.each([
  ['little', (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['big', (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
])('%s-endian UTF-16', (_, encode) => {
  it('gives the same findings for manifests, configuration and past runs', () => {
    const files = {
      ...recordedRepository('argo'),
      '.headroom.yaml': 'rules: { tight-memory: error }',
      'past.txt': JSON.stringify({ items: recordedRuns('argo') }),
    };
    const saved = Object.fromEntries(Object.entries(files).map(([name, text]) => [name, encode(text)]));
    const { findings } = lintJson(temporaryFolder(saved), '--history', 'past.txt');
    expect(findings).toContainEqual(expect.objectContaining({ rule: 'tight-memory', severity: 'error' }));
    expect(findings).toEqual(lintJson(temporaryFolder(files), '--history', 'past.txt').findings);
  });

  it('stays so after --fix', () => {
    const folder = temporaryFolder({ 'run.yaml': encode(`# é\n${broken}`) });
    headroom(folder, ['lint', '--fix']);
    expect(readFileSync(join(folder, 'run.yaml'))).toEqual(encode(`# é\n${broken.replace('1d', '24h')}`));
  });
});
