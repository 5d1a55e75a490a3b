import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv';
import addFormats from 'ajv-formats';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { headroom, lintJson } from '../support/cli';
import { temporaryFolder } from '../support/folder';
import { tektonHistory, times } from '../support/history';
import { run, task, tekton } from '../support/project';

const example = readFileSync('examples/tekton/retries-overrun.yaml', 'utf8');
const broken = example.replace('15m', '1d');
const pipeline = tekton('Pipeline', { tasks: [task('build', 'make', { timeout: '2h' })] }, { name: 'ci' });
const filesWithFindings = (cwd: string, ...args: string[]): string[] => [
  ...new Set<string>(lintJson(cwd, ...args).findings.map(({ file }) => file)),
];

it('prints the finding with its source, and as JSON', () => {
  const folder = temporaryFolder({ 'ci/run.yml': example });
  expect(headroom(folder, ['lint']).stdout).toMatch(
    /^ci\/run.yml:14:18: warning \[retries-overrun\] .*\n {2}14 \| {9}retries: 3\n {5}\| {18}\^\n[^]*1 warning in 1 file\.\n$/,
  );
  expect(lintJson(folder)).toMatchObject({
    version: 1,
    files: 1,
    findings: [
      {
        file: 'ci/run.yml',
        line: 14,
        column: 18,
        endLine: 14,
        endColumn: 19,
        rule: 'retries-overrun',
        severity: 'warning',
        message: expect.stringContaining('4 × 15m'),
        related: [{ file: 'ci/run.yml', line: 9 }, { line: 13 }],
      },
    ],
  });
});

it.each([
  [['lint', 'run.yaml'], 0, ''],
  [['lint', 'run.yaml', '--fail-on', 'warning'], 1, ''],
  [['lint', 'broken.yaml'], 1, ''],
  [['lint', 'absent.yaml'], 2, 'absent.yaml does not exist'],
  [['lint', '--format', 'xml'], 2, 'text, json, sarif, github'],
  [['lint', '--default-timeout', '60'], 2, 'a duration such as 60m'],
  [['lint', '--tekton-version', 'new'], 2, 'a version such as 1.6'],
  [['lint', '--history', 'absent.json'], 2, 'absent.json does not exist'],
  [['lint', '-', '--history', '-'], 2, 'cannot hold both'],
  [['lint', '--fix', '-'], 2, 'standard input'],
  [['frobnicate'], 2, 'unknown command'],
  [['--help'], 0, ''],
])('%j exits with %d', (args, status, complaint) => {
  expect(headroom(temporaryFolder({ 'run.yaml': example, 'broken.yaml': broken }), args)).toMatchObject({
    status,
    stderr: expect.stringContaining(complaint),
  });
});

describe('discovery', () => {
  it('honours .gitignore at every level, enters .tekton and survives link loops', () => {
    const folder = temporaryFolder({
      '.git/config': '',
      '.gitignore': 'out/\n*.gen.yaml',
      'a/.gitignore': '!keep.gen.yaml',
      '.tekton/a.yaml': example,
      'out/b.yaml': example,
      'a/c.gen.yaml': example,
      'a/keep.gen.yaml': example,
      'node_modules/d.yaml': example,
    });
    symlinkSync('..', join(folder, 'a/loop'));
    symlinkSync('self.yaml', join(folder, 'self.yaml'));
    expect(filesWithFindings(folder)).toEqual(['.tekton/a.yaml', 'a/keep.gen.yaml']);
    expect(filesWithFindings(folder, 'a', 'out')).toEqual(['a/keep.gen.yaml', 'out/b.yaml']);
  });

  it("resolves one file against its repository and that repository's remotes, and reports only that file", () => {
    const params = [
      { name: 'url', value: 'https://example.com/team/repo' },
      { name: 'pathInRepo', value: 'lib/ci.yaml' },
    ];
    const folder = temporaryFolder({
      '.git/config': '[remote "origin"]\n\turl = git@example.com:team/repo.git\n',
      'lib/ci.yaml': pipeline,
      'runs/a.yaml': tekton('PipelineRun', { pipelineRef: { resolver: 'git', params } }),
    });
    expect(lintJson(join(folder, 'runs'), 'a.yaml').findings).toMatchObject([
      { file: 'a.yaml', related: [{ file: '../lib/ci.yaml' }] },
    ]);
  });

  it('reads standard input', () => {
    expect(headroom(temporaryFolder(), ['lint', '-'], broken)).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('<stdin>:13:18'),
    });
  });

  it('checks the other files when one is past a limit', () => {
    const { findings } = lintJson(temporaryFolder({ 'big.yaml': example + '#'.repeat(11 << 20), 'run.yaml': example }));
    expect(findings).toMatchObject([{ file: 'big.yaml', rule: 'unreadable-file' }, { file: 'run.yaml' }]);
  });
});

describe('.headroom.yaml', () => {
  const files = { 'run.yaml': run({ tasks: '2h' }, [task('a')]), 'retries.yaml': example, 'old/run.yaml': example };
  const verdicts = (config: string, ...args: string[]) =>
    lintJson(temporaryFolder({ ...files, '.headroom.yaml': config }), ...args).findings.map(
      ({ file, severity }) => `${file} ${severity}`,
    );

  it('sets the default timeout, severities and ignored paths, and gives way to flags', () => {
    const config = 'defaultTimeout: 60m\nrules:\n  retries-overrun: info\nignore: [old/]\n';
    expect(verdicts(config)).toEqual(['retries.yaml info', 'run.yaml error']);
    expect(
      verdicts(config.replace('info', 'off'), '--default-timeout', '3h', 'run.yaml', 'retries.yaml', 'old/run.yaml'),
    ).toEqual([]);
  });

  it.each([
    ['tekton-version: 1.6', '.headroom.yaml:1: `tekton-version` is not a setting. Did you mean `tektonVersion`?'],
    ['\ndefaultTimeout: 60', '.headroom.yaml:2: `defaultTimeout` must be a duration'],
    ['rules: {retries-overun: off}', '`rules.retries-overun` is not a rule'],
    ['rules: {retries-overrun: loud}', '`rules.retries-overrun` must be'],
    ['ignore: old/', '`ignore` must be a list'],
  ])('names the mistake in %j, as its schema does', (config, message) => {
    expect(headroom(temporaryFolder({ ...files, '.headroom.yaml': config }), ['lint'])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    });
    const validate = new Ajv({ allowUnionTypes: true }).compile(
      JSON.parse(readFileSync('schemas/headroom.schema.json', 'utf8')),
    );
    expect(validate(parse(config))).toBe(false);
    expect(
      validate({ tektonVersion: '1.10', defaultTimeout: '1h30m', rules: { 'path-overrun': 'off' }, ignore: ['x'] }),
    ).toBe(true);
  });
});

describe('for CI', () => {
  const hostile = { 'a,b: 100%.yaml': example.replace('name: deploy', 'name: "x\\n::error::[y](z) \\e[31m"') };

  it('writes SARIF that fits its schema', () => {
    const { id, $schema, ...schema } = JSON.parse(
      readFileSync('node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json', 'utf8'),
    );
    expect([id, $schema].join()).toContain('sarif-2.1.0');
    const validate = addFormats(new Ajv({ strict: false, unicodeRegExp: false })).compile(schema);
    const sarif = JSON.parse(headroom(temporaryFolder(hostile), ['lint', '--format', 'sarif']).stdout);
    validate(sarif);
    expect(validate.errors).toBeNull();
    expect(sarif.runs[0].results).toMatchObject([
      { ruleId: 'invalid-value', message: { text: expect.stringContaining('\\[y\\]') } },
      {
        ruleId: 'retries-overrun',
        message: { text: expect.stringContaining('\\[y\\]') },
        locations: [{ physicalLocation: { artifactLocation: { uri: 'a%2Cb%3A%20100%25.yaml' } } }],
      },
    ]);
  });

  it('writes one GitHub annotation for each finding, whatever the names', () => {
    const { stdout } = headroom(temporaryFolder(hostile), ['lint', '--format', 'github']);
    expect(stdout).toMatch(
      /^::error [^\n]*\n::warning file=a%2Cb%3A 100%25.yaml,line=14,endLine=14,col=18,endColumn=19,title=retries-overrun::[^\n]*\n$/,
    );
    for (const command of ['lint', 'explain'])
      expect(headroom(temporaryFolder(hostile), [command, '.']).stdout).not.toMatch(/^\s*::|[^\P{Cc}\n]/mu);
  });
});

describe('--fix', () => {
  it('changes only the value, and keeps a byte-order mark and CRLF', () => {
    const saved = `\ufeff${example.replace('5m\n        taskSpec', '5 min # é\n        taskSpec').replaceAll('\n', '\r\n')}`;
    const folder = temporaryFolder({ 'run.yaml': saved });
    expect(headroom(folder, ['lint', '--fix'])).toMatchObject({ status: 0, stderr: 'Fixed run.yaml: Change to 5m\n' });
    expect(readFileSync(join(folder, 'run.yaml'), 'utf8')).toBe(saved.replace('5 min', '5m'));
  });

  it('leaves a file alone that it could not write back whole', () => {
    const bytes = Buffer.from(`# é\n${broken}`, 'latin1');
    const folder = temporaryFolder({ 'run.yaml': bytes });
    expect(headroom(folder, ['lint', '--fix'])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('not UTF-8'),
    });
    expect(readFileSync(join(folder, 'run.yaml'))).toEqual(bytes);
  });
});

it('explains each run as a tree with bars', () => {
  const { stdout, status } = headroom('examples', ['explain', 'tekton/ship-pipeline.yaml']);
  expect(status).toBe(0);
  expect(stdout.match(/^PipelineRun \S+/gm)).toEqual([
    'PipelineRun nightly-',
    'PipelineRun ship-main-',
    'PipelineRun ship-pull-request-',
  ]);
  expect(stdout).toMatch(/├ unit-tests +▒+╳+ +2 × 10m = 20m, cut off/);
});

it('explains as JSON, with times in seconds', () => {
  const { stdout, status } = headroom('examples', ['explain', 'tekton/retries-overrun.yaml', '--format', 'json']);
  const { version, timelines } = JSON.parse(stdout);
  expect([status, version]).toEqual([0, 1]);
  expect(timelines).toMatchObject([{ file: 'tekton/retries-overrun.yaml', kind: 'PipelineRun', name: 'release-' }]);
  expect(timelines[0].charts[0].rows).toContainEqual(
    expect.objectContaining({ name: 'deploy', start: 0, end: 3600, cutAt: 38 * 60, label: '4 × 15m = 1h' }),
  );
});

it('marks the bars that are not to scale, and starts no words with a comma', () => {
  const container = (script: string) => ({ image: 'busybox', command: ['sh', '-c', script] });
  const explained = (spec: object) => {
    const templates = [
      { name: 'main', steps: ['timed', 'open'].map((name) => [{ name, template: name }]) },
      { name: 'timed', activeDeadlineSeconds: 60, container: container('make') },
      { name: 'open', container: container('sleep 30; make') },
    ];
    const workflow = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Workflow', metadata: { name: 'ci' } };
    return headroom(
      '.',
      ['explain', '-'],
      JSON.stringify({ ...workflow, spec: { entrypoint: 'main', templates, ...spec } }),
    ).stdout;
  };
  expect(explained({})).toMatch(/timed +▒+ +1m\n.*open +█+░+› +at least 30s[^]*an open end is not to scale/);
  expect(explained({ activeDeadlineSeconds: 20 })).toMatch(/main +─+╳+ +cut off/);
});

it('reads history for lint and explain', () => {
  const items = times(20, (index) => tektonHistory('ci', index, { build: 110 }));
  const folder = temporaryFolder({ 'ci.yaml': pipeline, 'past.json': JSON.stringify({ kind: 'List', items }) });
  expect(lintJson(folder, '--history', 'past.json').findings).toMatchObject([
    { file: 'ci.yaml', rule: 'tight-timeout' },
  ]);
  expect(headroom(folder, ['explain', 'ci.yaml', '--history', 'past.json']).stdout).toContain(
    'build: Past runs (20 samples): median 1h50m',
  );
});
