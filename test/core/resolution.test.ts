import { describe, expect, it } from 'vitest';
import { hoverAt } from '../../core';
import {
  FILE,
  findingsIn,
  lint,
  loud,
  offsetOf,
  projectOf,
  run,
  task,
  tekton,
  toYaml,
  type Files,
} from '../support/project';

const pipeline = (timeout: string, metadata = {}) =>
  tekton('Pipeline', { tasks: [task('build', 'make', { timeout })] }, { name: 'ci', ...metadata });
const runOf = (pipelineRef: object = { name: 'ci' }, metadata = {}, budget = '1h') =>
  tekton('PipelineRun', { timeouts: { pipeline: budget }, pipelineRef }, metadata);
const [tooLong, fits] = [pipeline('2h'), pipeline('10m')];
const inRun = (files: Files, path = 'run.yaml') => findingsIn(projectOf(files), `/repo/${path}`);
const UNREACHABLE = ['warning unreachable-timeout'];
const resolver = (name: string, values: object) => ({
  resolver: name,
  params: Object.entries(values).map(([key, value]) => ({ name: key, value })),
});

describe('a name', () => {
  it('means the nearest definition', () => {
    expect(
      loud(
        inRun({ 'a/run.yaml': runOf(), 'a/ci.yaml': tooLong, 'b/ci.yaml': fits, 'a/old/ci.yaml': fits }, 'a/run.yaml'),
      ),
    ).toEqual(UNREACHABLE);
    expect(inRun({ 'run.yaml': [runOf(), fits], 'ci.yaml': tooLong })).toEqual([]);
  });

  it('that is ambiguous gives only what holds for every candidate, at its weakest', () => {
    expect(inRun({ 'run.yaml': runOf(), 'a/ci.yaml': tooLong, 'b/ci.yaml': fits })).toEqual([]);
    const files = { 'run.yaml': runOf(), 'a/ci.yaml': pipeline('3h'), 'b/ci.yaml': tooLong };
    expect(inRun(files)).toMatchObject([
      { text: '1h', message: expect.stringMatching(/is 2h.*each of the 2 definitions/) },
    ]);
    expect(inRun(files, 'a/ci.yaml')).toEqual([]);
  });

  it('does not cross namespaces', () => {
    expect(
      inRun({ 'run.yaml': runOf(undefined, { namespace: 'x' }), 'ci.yaml': pipeline('2h', { namespace: 'y' }) }),
    ).toEqual([]);
  });
});

it('gives each run its own finding, and the pipeline one that names the tightest', () => {
  const files = {
    'ci.yaml': tooLong,
    'run.yaml': runOf(),
    'b.yaml': runOf(undefined, { name: 'tight' }, '30m'),
    'c.yaml': runOf(undefined, {}, '3h'),
  };
  expect(inRun(files)).toMatchObject([{ text: '1h', related: [{ span: { file: '/repo/ci.yaml' } }] }]);
  expect(inRun(files, 'c.yaml').map(({ rule }) => rule)).toEqual([]);
  expect(inRun(files, 'ci.yaml')).toMatchObject([
    { text: '2h', message: expect.stringContaining('the run `tight`, the tightest; 1 other run is') },
  ]);
});

it('keeps a run that was exported from a cluster to its own file', () => {
  const files = { 'ci.yaml': tooLong, 'run.yaml': { ...runOf(), status: { startTime: '2026-01-01T00:00:00Z' } } };
  expect([inRun(files).length, inRun(files, 'ci.yaml').length]).toEqual([1, 0]);
});

describe('a resolver', () => {
  const sleeper = tekton('Pipeline', { tasks: [task('a', 'sleep 9000', { timeout: '0s' })] }, { name: 'ci' });
  const through = (ref: object) => loud(inRun({ 'run.yaml': runOf(ref), 'dir/ci.yaml': sleeper }));
  const git = (url: string) => resolver('git', { url, revision: 'v1', pathInRepo: 'dir/ci.yaml' });

  it('is followed to the cluster by name, and to this repository as a warning', () => {
    expect(through(resolver('cluster', { kind: 'pipeline', name: 'ci', namespace: 'x' }))).toEqual([
      'error cannot-finish',
    ]);
    for (const url of ['https://example.com/team/repo', 'ssh://git@example.com:22/Team/repo.git/', '{{ repo_url }}'])
      expect(through(git(url))).toEqual(['warning cannot-finish']);
  });

  it('is not followed elsewhere, and the hover says so', () => {
    expect(through(git('https://example.com/team/repo-two'))).toEqual([]);
    const project = projectOf({ 'run.yaml': runOf(resolver('bundles', { name: 'ci' })), 'ci.yaml': sleeper });
    expect(findingsIn(project)).toEqual([]);
    expect(hoverAt(project, FILE, offsetOf(project, 'bundles'))?.sections[0].heading).toContain(
      'unknown, because the cluster fetches it',
    );
  });
});

it('follows Pipelines-as-Code: annotations, then .tekton/', () => {
  const pac = (source: string) => runOf(undefined, { annotations: { 'pipelinesascode.tekton.dev/pipeline': source } });
  const check = (source: string) =>
    loud(
      inRun(
        { '.tekton/run.yaml': pac(source), '.tekton/ci.yaml': fits, 'shared/ci.yaml': tooLong },
        '.tekton/run.yaml',
      ),
    );
  expect(check('shared/ci.yaml')).toEqual(UNREACHABLE);
  expect(check('[other]')).toEqual([]);
  expect(
    inRun({ '.tekton/run.yaml': pac('https://example.com/ci.yaml'), '.tekton/ci.yaml': tooLong }, '.tekton/run.yaml'),
  ).toEqual([]);
});

it('reads runs in a TriggerTemplate and in a List', () => {
  const trigger = (budget: string) => ({
    apiVersion: 'triggers.tekton.dev/v1beta1',
    kind: 'TriggerTemplate',
    spec: { resourcetemplates: [runOf(undefined, {}, budget)] },
  });
  expect(loud(lint([trigger('1h'), tooLong]))).toEqual(UNREACHABLE);
  expect(lint([trigger('$(tt.params.t)'), tooLong])).toEqual([]);
  expect(loud(lint(runOf(undefined, {}, '$(tt.params.t)')))).toEqual(['error invalid-duration']);
  expect(loud(lint({ apiVersion: 'v1', kind: 'List', items: [runOf(), tooLong] }))).toEqual(UNREACHABLE);
});

describe('Kustomize', () => {
  const patch = tekton('PipelineRun', { timeouts: { tasks: '2h' } });

  it('a patch is not judged as a whole run, listed or not', () => {
    expect(lint(patch)).toEqual([]);
    expect(
      inRun({
        'run.yaml': { ...patch, spec: { ...patch.spec, pipelineRef: { name: 'x' } } },
        'kustomization.yaml': { patches: [{ path: 'run.yaml' }] },
      }),
    ).toEqual([]);
  });

  it('a base whose timing is patched gets at most an info', () => {
    const base = { 'base/run.yaml': [runOf(), tooLong], 'base/kustomization.yaml': { resources: ['run.yaml'] } };
    const overlay = (path: string) => ({
      'prod/kustomization.yaml': {
        resources: ['../base'],
        patches: [{ path: 'p.yaml', target: { kind: 'PipelineRun' } }],
      },
      'prod/p.yaml': toYaml([[{ op: 'replace', path, value: '3h' }]]),
    });
    expect(inRun({ ...base, ...overlay('/spec/timeouts/pipeline') }, 'base/run.yaml')).toMatchObject([
      { severity: 'info' },
    ]);
    expect(loud(inRun({ ...base, ...overlay('/metadata/labels/x') }, 'base/run.yaml'))).toEqual(UNREACHABLE);
  });
});

it('re-checks only the files that depend on one that is created, changed or deleted', () => {
  const project = projectOf({ 'run.yaml': runOf(), 'other.yaml': run(undefined, [task('a')]) });
  project.takeChanged();
  for (const [content, expected] of [
    [tooLong, UNREACHABLE],
    [fits, []],
    [tooLong, UNREACHABLE],
    [undefined, []],
  ]) {
    project.setFile('/repo/ci.yaml', content && toYaml(content));
    expect(project.takeChanged().sort()).toEqual(['/repo/ci.yaml', FILE]);
    expect(loud(findingsIn(project))).toEqual(expected);
  }
});

describe('a suppression comment', () => {
  const text = toYaml(
    run({ pipeline: '1h' }, [task('a', 'make', { timeout: '2h' }), task('b', 'make\nsleep 90\n', { timeout: '1m' })]),
  );
  const rules = (from: string, to: string) => lint(text.replace(from, to)).map(({ rule }) => rule);
  it.each([
    ['timeout: 2h', 'timeout: 2h # headroom: ignore unreachable-timeout -- on purpose', ['cannot-finish']],
    ['timeout: 2h', '# headroom: ignore path-overrun, unreachable-timeout\n\n        timeout: 2h', ['cannot-finish']],
    ['timeout: 2h', 'timeout: 2h # headroom: ignore cannot-finish', ['unreachable-timeout', 'cannot-finish']],
    ['name: a', 'name: a # headroom: ignore unreachable-timeout', ['unreachable-timeout', 'cannot-finish']],
    ['sleep 90', 'sleep 90 # headroom: ignore cannot-finish', ['unreachable-timeout']],
    ['kind:', '# headroom: ignore-file cannot-finish\nkind:', ['unreachable-timeout']],
    ['kind:', '# headroom: ignore-file\nkind:', []],
  ])('%j as %j', (from, to, expected) => expect(rules(from, to)).toEqual(expected));

  it("at the cause also clears the run's copy", () => {
    expect(inRun({ 'run.yaml': runOf(), 'ci.yaml': toYaml(tooLong).replace('2h', '2h # headroom: ignore') })).toEqual(
      [],
    );
  });
});

it('lowers only the findings that need a fetched or patched definition', () => {
  const fetched = {
    name: 'clone',
    taskRef: resolver('git', { url: 'https://example.com/team/repo', pathInRepo: 't.yaml' }),
  };
  expect(
    loud(
      inRun({
        'run.yaml': run({ pipeline: '10m' }, [fetched, task('a', 'sleep 900')]),
        't.yaml': tekton('Task', task('t', 'sleep 1').taskSpec),
      }),
    ),
  ).toEqual(['error cannot-finish']);

  const refused = tekton('PipelineRun', { timeouts: { pipeline: '1h', tasks: '2h' }, pipelineRef: { name: 'ci' } });
  const patches = [{ target: { kind: 'Pipeline' }, patch: '- {op: remove, path: /spec/tasks/0/timeout}' }];
  const files = {
    'ci.yaml': tooLong,
    'kustomization.yaml': { resources: ['ci.yaml'], components: ['slow'] },
    'slow/kustomization.yaml': { patches },
  };
  expect(loud(inRun({ ...files, 'run.yaml': refused }))).toEqual(['error impossible-budget']);
  expect(inRun({ ...files, 'run.yaml': runOf() })).toEqual([]);
  patches[0].patch = '- {op: remove, path: /spec/tasks/7/timeout}';
  expect(inRun({ ...files, 'run.yaml': runOf() })).toMatchObject([{ severity: 'info' }]);
});

it('reports a task that cannot finish whichever definition is meant', () => {
  const sleeper = (seconds: number) => tekton('Task', task('t', `sleep ${seconds}`).taskSpec, { name: 't' });
  const files = {
    'run.yaml': run(undefined, [{ name: 'a', timeout: '20m', taskRef: { name: 't' } }]),
    'a/t.yaml': sleeper(3000),
    'b/t.yaml': sleeper(2000),
  };
  expect(inRun(files)).toMatchObject([{ rule: 'cannot-finish', message: expect.stringContaining('sleep 2000') }]);
});

it('is not silenced by the words of a suppression in a string', () => {
  expect(
    lint(run({ pipeline: '1d' }, [task('a', 'echo "add # headroom: ignore-file # to silence it"\n')])),
  ).toHaveLength(1);
});

describe('a budget below the timeout of a shared pipeline', () => {
  const files = { 'pipeline.yaml': pipeline('2h'), 'run.yaml': runOf() };
  const severities = (project) =>
    [FILE, '/repo/pipeline.yaml'].flatMap((path) => findingsIn(project, path).map(({ severity }) => severity));

  it('is a choice once another run leaves room, and a mistake again when that run goes', () => {
    const project = projectOf(files);
    expect(severities(project)).toEqual(['warning', 'warning']);
    project.takeChanged();
    project.setFile('/repo/long.yaml', toYaml(runOf({ name: 'ci' }, { name: 'long' }, '3h')));
    expect(project.takeChanged()).toContain(FILE);
    expect(severities(project)).toEqual(['info', 'info']);
    expect(findingsIn(project)[0].message).toContain('The run `long` does leave room');
    project.setFile('/repo/long.yaml', undefined);
    expect(project.takeChanged()).toContain(FILE);
    expect(severities(project)).toEqual(['warning', 'warning']);
  });

  it.each(['90m', '{{ budget }}'])('is no choice beside a run with %s', (budget) => {
    const project = projectOf({ ...files, 'other.yaml': runOf({ name: 'ci' }, { name: 'other' }, budget) });
    expect(severities(project)).toEqual(['warning', 'warning']);
  });

  it('is no choice if the run has written none', () => {
    const plain = tekton('PipelineRun', { pipelineRef: { name: 'ci' } });
    const project = projectOf({ ...files, 'run.yaml': plain, 'long.yaml': runOf({ name: 'ci' }, {}, '3h') });
    expect(loud(findingsIn(project))).toEqual(['warning unreachable-timeout']);
  });
});

it.each(['wait:0.2', 'hub://wait:0.2', 'https://example.com/catalog/wait/0.2/wait.yaml'])(
  'finds %s of a Pipelines-as-Code annotation in the folder that `sources` names',
  (source) => {
    const wait = (script: string) => tekton('Task', task('a', script).taskSpec, { name: 'wait' });
    const started = run({ pipeline: '1m' }, [{ name: 'a', taskRef: { name: 'wait' } }]);
    const files = {
      'run.yaml': { ...started, metadata: { name: 'a', annotations: { 'pipelinesascode.tekton.dev/task': source } } },
      'hub/wait/0.1/wait.yaml': wait('true'),
      'hub/wait/0.2/wait.yaml': wait('sleep 600'),
    };
    const sources = ['hub', 'https://example.com/catalog'].map((name): [string, string] => [name, '/repo/hub']);
    expect(findingsIn(projectOf(files))).toEqual([]);
    expect(loud(findingsIn(projectOf(files, { sources })))).toEqual(['warning cannot-finish']);
  },
);
