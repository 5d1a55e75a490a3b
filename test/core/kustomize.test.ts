// Timing that Kustomize patches, judged for each overlay.
import { describe, expect, it } from 'vitest';
import { choicesOf, lensesOf, remediesOf, type Project } from '../../core';
import { textsAfter } from '../../core/features/fixes';
import { argo, findingsIn, pod, projectOf, task, tekton, toYaml, workflow, type Files } from '../support/project';

const pipeline = (timeout = '2h') =>
  tekton('Pipeline', { tasks: [task('compile', 'make', { timeout })] }, { name: 'ci' });
const run = (budget = '3h', metadata: object = {}) =>
  tekton('PipelineRun', { pipelineRef: { name: 'ci' }, timeouts: { pipeline: budget } }, { name: 'ci', ...metadata });
const base = (budget?: string, timeout?: string): Files => ({
  'base/kustomization.yaml': { resources: ['ci.yaml', 'run.yaml'] },
  'base/ci.yaml': pipeline(timeout),
  'base/run.yaml': run(budget, { labels: { tier: 'slow' } }),
});
const overlay = (name: string, more: object = {}): Files => ({
  [`${name}/kustomization.yaml`]: { resources: ['../base'], ...more },
});
const merge = (budget: string) => tekton('PipelineRun', { timeouts: { pipeline: budget } }, { name: 'ci' });
const ops = (path: string, value: unknown, op = 'replace') => toYaml([[{ op, path, value }]]);
const budgetOf = (value: string, target: object = { kind: 'PipelineRun' }) => ({
  target,
  patch: ops('/spec/timeouts/pipeline', value),
});
const timeoutOf = (value: string) => ({ target: { kind: 'Pipeline' }, patch: ops('/spec/tasks/0/timeout', value) });

const everything = (project: Project) =>
  project
    .documents()
    .map(({ path }) => path)
    .sort()
    .flatMap((path) => findingsIn(project, path).map((found) => ({ ...found, file: path.slice(6) })));
const brief = (project: Project) =>
  everything(project).map(({ file, severity, text }) => `${file} ${severity} ${text}`);
const inFiles = (files: Files) => brief(projectOf(files));

describe('an overlay that cuts the budget', () => {
  const target = { kind: 'PipelineRun', name: 'ci' };
  const json = ops('/spec/timeouts/pipeline', '30m');
  it.each<[string, object, (string | object)?]>([
    ['a merge in a file', { patches: [{ path: 'p.yaml' }] }, merge('30m')],
    ['an inline merge', { patches: [{ patch: toYaml(merge('30m')) }] }],
    [
      'a merge that names any kind',
      { patches: [{ path: 'p.yaml', target }] },
      { ...merge('30m'), apiVersion: 'x/v1', kind: 'X' },
    ],
    ['patchesStrategicMerge', { patchesStrategicMerge: ['p.yaml'] }, merge('30m')],
    ['inline patchesStrategicMerge', { patchesStrategicMerge: [toYaml(merge('30m'))] }],
    ['a JSON patch in a file', { patches: [{ path: 'p.yaml', target }] }, json],
    ['an inline JSON patch', { patches: [{ patch: json, target }] }],
    ['patchesJson6902', { patchesJson6902: [{ path: 'p.yaml', target }] }, json],
  ])('with %s is reported and mended there', (_, kustomization, patch) => {
    const project = projectOf({
      ...base(),
      ...overlay('dev'),
      ...overlay('prod', kustomization),
      'prod/p.yaml': patch ?? '',
    });
    const file = patch ? 'prod/p.yaml' : 'prod/kustomization.yaml';
    expect(brief(project)).toEqual(['base/ci.yaml warning 2h', `${file} warning 30m`]);
    const found = everything(project)[1];
    expect(found.message).toContain('This is in the overlay `prod`.');
    expect([...textsAfter(project, remediesOf(project, found)[0])]).toEqual([
      [`/repo/${file}`, project.documentOf(`/repo/${file}`)!.text.replace('30m', '2h')],
    ]);
  });

  it('says which of its fixes edit the base of other overlays too', () => {
    const project = projectOf({ ...base(), ...overlay('dev'), ...overlay('prod', { patches: [budgetOf('30m')] }) });
    expect(remediesOf(project, everything(project)[1]).map(({ title }) => title)).toEqual([
      'Raise timeouts.pipeline to 2h',
      'Set the timeout of compile for this run only to 30m (in base/run.yaml, in the base of 2 overlays)',
      'Set the timeout of compile to 30m (in base/ci.yaml, in the base of 2 overlays)',
    ]);
  });

  it.each<[object, boolean]>([
    [{ name: 'c.*', kind: 'PipelineRun' }, true],
    [{ name: 'c', kind: 'PipelineRun' }, false],
    [{ kind: 'PipelineRun', group: 'tekton.dev', version: 'v1beta1' }, false],
    [{ kind: 'PipelineRun', namespace: 'other' }, false],
    [{ labelSelector: 'tier in (slow, slower),!gone' }, true],
    [{ labelSelector: 'tier=fast' }, false],
    [{ annotationSelector: 'tier=slow' }, false],
  ])('for the target %j: %s', (target, applies) => {
    const found = inFiles({ ...base(), ...overlay('prod', { patches: [budgetOf('30m', target)] }) });
    expect(found).toHaveLength(applies ? 2 : 0);
  });

  it('through a component, whose patches come before its own', () => {
    const component = { 'short/kustomization.yaml': { kind: 'Component', patches: [budgetOf('30m')] } };
    const withOwn = (patches: object[]) =>
      inFiles({ ...base(), ...component, ...overlay('prod', { components: ['../short'], patches }) });
    expect(withOwn([])).toEqual(['base/ci.yaml warning 2h', 'short/kustomization.yaml warning 30m']);
    expect(withOwn([budgetOf('4h')])).toEqual([]);
  });
});

describe('a fault of the base', () => {
  const mending = overlay('prod', { patches: [budgetOf('4h')] });

  it('stays for the overlays that leave it', () => {
    const found = everything(projectOf({ ...base('1h'), ...mending, ...overlay('dev') }));
    expect(found.map(({ severity }) => severity)).toEqual(['warning', 'warning']);
    expect(found[0].message).toContain('This is in the overlay `dev`.');
  });

  it('names no overlay if it holds in all', () => {
    const other = {
      patches: [{ target: { kind: 'PipelineRun' }, patch: ops('/spec/taskRunTemplate', {}, 'add') + '# timeout' }],
    };
    const found = everything(projectOf({ ...base('1h'), ...overlay('prod', other), ...overlay('dev') }));
    expect(found.map(({ message }) => message.includes('overlay'))).toEqual([false, false]);
  });

  it('is an info if every overlay mends it, and nothing if its own kustomization does', () => {
    expect(inFiles({ ...base('1h'), ...mending })).toEqual(['base/ci.yaml info 2h', 'base/run.yaml info 1h']);
    const own = { resources: ['ci.yaml', 'run.yaml'], patches: [budgetOf('4h')] };
    expect(inFiles({ ...base('1h'), 'base/kustomization.yaml': own })).toEqual([]);
  });

  it('may be a stand-in that every overlay overwrites', () => {
    expect(inFiles({ ...base('SET_ME'), ...mending })).toEqual([]);
    expect(inFiles({ ...base('SET_ME'), ...mending, ...overlay('dev') })).toEqual(['base/run.yaml error SET_ME']);
  });

  it.each<[string, object]>([
    ['a patch that fails', { patches: [{ target: { kind: 'PipelineRun' }, patch: ops('/spec/no/timeout', '1h') }] }],
    ['a schema', { openapi: { path: 'schema.json' }, patches: [{ patch: toYaml(merge('4h')) }] }],
    [
      'a replacement',
      { replacements: [{ targets: [{ select: { kind: 'PipelineRun' }, fieldPaths: ['spec.timeouts.pipeline'] }] }] },
    ],
    ['a pattern that could run for long', { patches: [budgetOf('4h', { name: '(c+)+i', kind: 'PipelineRun' })] }],
    ['itself', { resources: ['../base', '.'], patches: [budgetOf('4h')] }],
  ])('is an info under an overlay with %s', (_, more) => {
    const found = everything(projectOf({ ...base('1h'), ...overlay('prod', more) }));
    expect(found[0]).toMatchObject({ severity: 'info', message: expect.stringContaining('patch may change this') });
  });
});

it('judges a run with the pipeline of its own overlay', () => {
  const files = {
    ...base(),
    ...overlay('dev', { patches: [budgetOf('30m'), timeoutOf('10m')] }),
    ...overlay('prod', { patches: [timeoutOf('4h')] }),
  };
  const expected = ['base/run.yaml warning 3h', 'prod/kustomization.yaml warning 4h'];
  expect(inFiles(files)).toEqual(expected);
  const gathered = projectOf({ ...files, 'kustomization.yaml': { resources: ['dev', 'prod'] } });
  expect(brief(gathered)).toEqual(expected);
  expect(choicesOf(gathered, '/repo/base/run.yaml').map(({ label }) => label)).toEqual([
    'PipelineRun ci, in the overlay dev',
    'PipelineRun ci, in the overlay prod',
  ]);
  expect(lensesOf(gathered, '/repo/base/run.yaml')[0].summary).toMatch(/budget 30m · in the overlay dev, 1 of 2$/);
});

it('follows a reference that is patched to the name with its prefix', () => {
  const renaming = { target: { kind: 'PipelineRun' }, patch: ops('/spec/pipelineRef/name', 'prod-ci') };
  const files = { ...base(), ...overlay('prod', { namePrefix: 'prod-', patches: [renaming, timeoutOf('4h')] }) };
  expect(inFiles(files)).toContain('prod/kustomization.yaml warning 4h');
});

it('reports a value that only the patch gets wrong, once', () => {
  expect(inFiles({ ...base(), ...overlay('prod', { patches: [budgetOf('1d')] }) })).toEqual([
    'prod/kustomization.yaml error 1d',
  ]);
  const inFile = { ...overlay('prod', { patches: [{ path: 'p.yaml' }] }), 'prod/p.yaml': merge('1d') };
  expect(inFiles({ ...base(), ...inFile })).toEqual(['prod/p.yaml error 1d']);
});

describe('a run that no kustomization includes', () => {
  const files = {
    'base/kustomization.yaml': { resources: ['ci.yaml'] },
    'base/ci.yaml': pipeline(),
    ...overlay('prod', { namespace: 'prod', patches: [timeoutOf('4h')] }),
  };
  const dev = overlay('dev', { namespace: 'dev' });
  it.each<[string, Files, string?]>([
    ['the only overlay', { 'run.yaml': run() }, 'warning'],
    ['one of two', { ...dev, 'run.yaml': run() }, 'info'],
    ['that of its namespace', { ...dev, 'run.yaml': run('3h', { namespace: 'prod' }) }, 'warning'],
    ['none of another namespace', { ...dev, 'run.yaml': run('3h', { namespace: 'dev' }) }],
    ['that of its folder', { ...dev, 'prod/run.yaml': run() }, 'warning'],
    ['none of another folder', { ...dev, 'dev/run.yaml': run() }],
  ])('is held against %s', (_, more, severity) =>
    expect(everything(projectOf({ ...files, ...more }))[0]?.severity).toBe(severity),
  );
});

describe('with Triggers', () => {
  const triggers = (kind: string, spec: object) => ({
    ...tekton(kind, spec),
    apiVersion: 'triggers.tekton.dev/v1beta1',
  });
  const adding = ops('/spec/resourcetemplates', [run('$(tt.params.limit)')], 'add');
  const template = (more: object = {}) => triggers('TriggerTemplate', { params: [{ name: 'limit' }], ...more });
  const trigger = (value: string) =>
    triggers('Trigger', { bindings: [{ name: 'limit', value }], template: { ref: 'sample' } });

  it('a patch may bring the whole run', () => {
    const files = { ...base(), 'base/run.yaml': [template(), trigger('20m')] };
    const target = { kind: 'TriggerTemplate' };
    for (const patch of [{ path: 'p.yaml' }, { patch: adding }]) {
      const found = inFiles({
        ...files,
        ...overlay('prod', { patches: [{ ...patch, target }] }),
        'prod/p.yaml': patch.path ? adding : '',
      });
      expect(found).toEqual([
        'base/ci.yaml warning 2h',
        'base/run.yaml warning 20m',
        `prod/${patch.path ?? 'kustomization.yaml'} warning $(tt.params.limit)`,
      ]);
    }
  });

  it('such a run is judged even if its kustomization is elsewhere', () =>
    expect(inFiles({ 'ci.yaml': pipeline(), 'p.yaml': ops('/spec/resourcetemplates/-', run('1h'), 'add') })).toEqual([
      'ci.yaml warning 2h',
      'p.yaml warning 1h',
    ]));

  it('a patch may change a binding', () => {
    const files = {
      ...base(),
      'base/run.yaml': [template({ resourcetemplates: [run('$(tt.params.limit)')] }), trigger('3h')],
    };
    const patches = [{ target: { kind: 'Trigger' }, patch: ops('/spec/bindings/0/value', '20m') }];
    expect(inFiles({ ...files, ...overlay('prod', { patches }) })).toContain('prod/kustomization.yaml warning 20m');
  });
});

it("patches Argo's deadlines, and shows in the patch a finding that it brings about elsewhere", () => {
  const cron = argo('CronWorkflow', {
    schedules: ['0 0 * * *'],
    workflowSpec: workflow({}, pod('main', 'sleep 600')).spec,
  });
  const files = { 'base/kustomization.yaml': { resources: ['cron.yaml'] }, 'base/cron.yaml': cron };
  const patch = toYaml(argo('CronWorkflow', { workflowSpec: { activeDeadlineSeconds: 60 } }));
  expect(inFiles({ ...files, ...overlay('prod', { patches: [{ patch }] }) })).toEqual([
    'base/cron.yaml error sleep 600',
    'prod/kustomization.yaml error 60',
  ]);

  const removing = { target: { kind: 'PipelineRun' }, patch: toYaml([[{ op: 'remove', path: '/spec/timeouts' }]]) };
  expect(inFiles({ ...base(), ...overlay('prod', { patches: [removing] }) })).toContain(
    'prod/kustomization.yaml warning /spec/timeouts',
  );
});

it('gives after each edit what a fresh reading gives, and says which files changed', () => {
  const edits: [string, Files[string] | undefined][] = [
    ['prod/p.yaml', merge('30m')],
    ['base/ci.yaml', pipeline('10m')],
    ['base/ci.yaml', pipeline()],
    ['base/run.yaml', run('3h', { name: 'other' })],
    ['base/run.yaml', run()],
    ['prod/kustomization.yaml', { resources: ['../base'], patches: [timeoutOf('5h')] }],
    ['base/ci.yaml', undefined],
    ['base/ci.yaml', pipeline()],
    ['prod/kustomization.yaml', undefined],
  ];
  const files = { ...base(), ...overlay('prod', { patches: [{ path: 'p.yaml' }] }) };
  const project = projectOf(files);
  for (const [path, content] of edits) {
    const before = brief(project);
    project.takeChanged();
    project.setFile(`/repo/${path}`, content && toYaml(content));
    const changed = project.takeChanged();
    if (content) files[path] = content;
    else delete files[path];
    const after = inFiles(files);
    expect(brief(project)).toEqual(after);
    for (const line of [...before, ...after].filter((one) => before.includes(one) !== after.includes(one)))
      expect(changed).toContain(`/repo/${line.split(' ')[0]}`);
  }
});
