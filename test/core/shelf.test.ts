// A file that is asked about among shelved ones gives what it gives when all are judged, and few others are parsed.
import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import type { Project } from '../../core';
import { times } from '../support/history';
import { argo, pod, projectOf, run, task, tekton, toYaml, workflow, type Files } from '../support/project';

function among(files: Files, asked: string): Project {
  const project = projectOf({ [asked]: files[asked] });
  for (const [path, content] of Object.entries(files))
    if (path !== asked) project.shelve(`/repo/${path}`, toYaml(content));
  return project;
}

const resultOf = (project: Project, path: string) => ({
  isRead: project.isRead(path),
  findings: project
    .findingsOf(path)
    .map(({ rule, severity, span, message, related }) => ({ rule, severity, span, message, related })),
  coverage: project.coverageOf(path),
});

/** Returns the files that have findings. */
function expectSame(files: Files): string[] {
  const whole = projectOf(files);
  return Object.keys(files).filter((name) => {
    const expected = resultOf(whole, `/repo/${name}`);
    expect(resultOf(among(files, name), `/repo/${name}`), name).toEqual(expected);
    return expected.findings.length;
  });
}

const slow = tekton('Task', task('a', 'sleep 600').taskSpec, { name: 'slow' });
const build = (taskRef: object = { name: 'slow' }, timeout?: string) =>
  tekton('Pipeline', { tasks: [{ name: 'a', taskRef, timeout }] }, { name: 'build' });
const runOf = (name: string, pipeline?: string, ref = 'build') =>
  tekton('PipelineRun', { pipelineRef: { name: ref }, timeouts: pipeline && { pipeline } }, { name });
const object = (apiVersion: string, kind: string, name: string, rest: object) => ({
  apiVersion,
  kind,
  metadata: { name },
  ...rest,
});
const trigger = (kind: string, name: string, spec: object) =>
  object('triggers.tekton.dev/v1beta1', kind, name, { spec });
const inGit = (url: string, pathInRepo: string) => ({
  resolver: 'git',
  params: Object.entries({ url, pathInRepo }).map(([name, value]) => ({ name, value })),
});
const borrow = { templateRef: { name: 'library', template: 'wait' } };
const library = argo('WorkflowTemplate', { templates: [pod('wait', 'sleep 600')] }, 'library');

const REPOSITORIES: Record<string, Files> = {
  'a run of a pipeline of a task': { 't.yaml': slow, 'p.yaml': build(), 'r.yaml': runOf('r', '5m') },
  'a task by its path': {
    'tasks/t.yaml': slow,
    'p.yaml': build(inGit('https://example.com/team/repo', 'tasks/t.yaml')),
    'r.yaml': runOf('r', '5m'),
  },
  'a name with an escape': {
    't.yaml': slow,
    'p.yaml': toYaml(build()).replace('slow', '"\\x73low"'),
    'r.yaml': runOf('r', '5m'),
  },
  'a name that is misspelt': { 'p.yaml': build(), 'r.yaml': runOf('r', undefined, 'biuld') },
  'a name that is misspelt in its first letter': {
    'library.yaml': library,
    'w.yaml': workflow(
      {},
      { name: 'main', steps: [[{ name: 'a', templateRef: { name: 'kibrary', template: 'wait' } }]] },
    ),
  },
  'another run that leaves room': {
    'p.yaml': build({ name: 'other' }, '30m'),
    'short.yaml': runOf('short', '10m'),
    'long.yaml': runOf('long', '50m'),
  },
  namesakes: { 'a/t.yaml': slow, 'b/t.yaml': slow, 'p.yaml': build(), 'r.yaml': runOf('r', '5m') },
  "a controller's defaults": {
    't.yaml': slow,
    'p.yaml': build(),
    'r.yaml': runOf('r'),
    'config.yaml': object('v1', 'ConfigMap', 'config-defaults', { data: { 'default-timeout-minutes': '5' } }),
  },
  'a LimitRange': {
    'range.yaml': object('v1', 'LimitRange', 'small', {
      spec: { limits: [{ type: 'Container', max: { memory: '1Gi' } }] },
    }),
    'r.yaml': tekton('TaskRun', {
      taskSpec: { steps: [{ name: 'a', image: 'busybox', computeResources: { limits: { memory: '2Gi' } } }] },
    }),
  },
  'a trigger that fills in a name and a budget': {
    't.yaml': slow,
    'p.yaml': build(),
    'template.yaml': trigger('TriggerTemplate', 'start', {
      params: [{ name: 'what' }, { name: 'time' }],
      resourcetemplates: [runOf('r', '$(tt.params.time)', '$(tt.params.what)')],
    }),
    'binding.yaml': trigger('TriggerBinding', 'values', {
      params: [
        { name: 'what', value: 'build' },
        { name: 'time', value: '5m' },
      ],
    }),
    'trigger.yaml': trigger('Trigger', 'push', { bindings: [{ ref: 'values' }], template: { ref: 'start' } }),
  },
  'an overlay that patches and renames': {
    't.yaml': slow,
    'base/p.yaml': build(),
    'base/kustomization.yaml': { resources: ['p.yaml'] },
    'prod/kustomization.yaml': {
      namePrefix: 'prod-',
      resources: ['../base'],
      patches: [{ path: 'patch.yaml', target: { kind: 'Pipeline' } }],
    },
    'prod/patch.yaml': [[{ op: 'add', path: '/spec/tasks/0/timeout', value: '5m' }]],
    'r.yaml': runOf('r', '2m', 'prod-build'),
  },
  'a template that a workflow borrows': {
    'library.yaml': library,
    'w.yaml': workflow({ activeDeadlineSeconds: 60 }, { name: 'main', steps: [[{ name: 'a', ...borrow }]] }),
  },
};

it.each(Object.entries(REPOSITORIES))('gives the same for %s', (_, files) => {
  expect(expectSame(files)).not.toEqual([]);
});

it("finds the callers that pass their own value for a template's default", () => {
  const parameters = (value: string) => ({ parameters: [{ name: 'time', value }] });
  const spec = { entrypoint: 'main', activeDeadlineSeconds: 60, arguments: parameters('600') };
  const files = {
    't.yaml': argo(
      'WorkflowTemplate',
      { ...spec, templates: [pod('main', 'sleep {{workflow.parameters.time}}')] },
      'nap',
    ),
  };
  const caller = argo('Workflow', { workflowTemplateRef: { name: 'nap' }, arguments: parameters('1') });
  expect(expectSame(files)).toEqual(['t.yaml']);
  expect(expectSame({ ...files, 'w.yaml': caller })).toEqual([]);
});

it('gives the same for each of the examples', () => {
  const names = readdirSync('examples', { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.yaml'));
  const files = Object.fromEntries(names.map((name) => [name, readFileSync(`examples/${name}`, 'utf8')]));
  expect(expectSame(files)).not.toEqual([]);
});

it('parses only what a file refers to, and what refers to it', () => {
  const others = times(20, (index) => ({ [`${index}.yaml`]: runOf(`r${index}`, '1h', `build-${index}`) }));
  const files = Object.assign(
    { 'own.yaml': run({ pipeline: '1h' }, [task('a')]) },
    ...others,
    REPOSITORIES['a run of a pipeline of a task'],
  );
  const parsedFor = (asked: string): string[] => {
    const project = among(files, asked);
    project.findingsOf(`/repo/${asked}`);
    return project.documents().map(({ path }) => path.slice('/repo/'.length));
  };
  expect(parsedFor('own.yaml')).toEqual(['own.yaml']);
  expect(parsedFor('3.yaml')).toEqual(['3.yaml']);
  expect(parsedFor('t.yaml')).toEqual(['t.yaml', 'p.yaml', 'r.yaml']);
});
