// Everyday slips that the engines' own validation lets through, or that it explains badly.
import { describe, expect, it } from 'vitest';
import { completionsAt } from '../../core';
import {
  argo,
  call,
  FILE,
  findingsIn,
  lint,
  loud,
  pod,
  projectOf,
  settingsOf,
  tekton,
  toYaml,
  workflow,
} from '../support/project';

const marked = (...args: Parameters<typeof lint>): string[] =>
  lint(...args)
    .filter(({ severity }) => severity !== 'info')
    .map(({ severity, text }) => `${severity} ${text}`);
const steps = [{ name: 'work', image: 'busybox' }];

describe('Tekton', () => {
  const build = tekton('Task', { params: ['revision', 'image1'].map((name) => ({ name, default: '' })), steps });
  const calling = (more: object) =>
    tekton('Pipeline', { tasks: [{ name: 'a', taskRef: { name: 'sample' }, ...more }] });

  it.each([
    [['revison'], ['warning revison']],
    [['REVISION'], ['warning REVISION']],
    [['revison', 'revision'], []],
    [['image2', 'unrelated'], []],
  ])('passing %j to optional parameters', (names, expected) => {
    expect(marked([build, calling({ params: names.map((name) => ({ name, value: 'x' })) })])).toEqual(expected);
  });

  it('binding a misspelt workspace that the run might supply', () => {
    const taskSpec = {
      workspaces: [{ name: 'source' }],
      steps: [{ image: 'i', workingDir: '$(workspaces.source.path)' }],
    };
    const tasks = [{ name: 'a', taskSpec, workspaces: [{ name: 'sorce', workspace: 'shared' }] }];
    expect(marked(tekton('Pipeline', { workspaces: [{ name: 'shared' }], tasks }))).toEqual(['warning sorce']);
  });

  it.each([
    [16, []],
    [17, ['warning matrix']],
  ])('a matrix of 16 by %i', (size, expected) => {
    const axis = (name: string, length: number) => ({ name, value: Array.from({ length }, (_, index) => `v${index}`) });
    expect(marked(calling({ matrix: { params: [axis('a', 16), axis('b', size)] } }))).toEqual(expected);
  });

  it.each([
    [{ workspaces: [{ name: 'w', emptyDir: null }] }, 'Write `emptyDir: {}`.'],
    [{ workspaces: [{ name: 'w', secret: { name: 's' } }] }, 'Did you mean `secretName`?'],
    [{ params: [{ name: 'p', default: 'x' }] }, 'use `value`.'],
    [{ taskRunSpecs: [{ pipelineTaskName: 'biuld' }] }, 'Did you mean `build`?'],
  ])('%j says what to write', (more, advice) => {
    const run = tekton('PipelineRun', { pipelineSpec: { tasks: [{ name: 'build', taskSpec: { steps } }] }, ...more });
    expect(lint(run)).toMatchObject([{ message: expect.stringContaining(advice) }]);
  });
});

describe('the name of a definition', () => {
  const definition = (name: string) => tekton('Task', { steps }, { name });
  const runOf = (name: string, metadata = {}) =>
    tekton('PipelineRun', { pipelineSpec: { tasks: [{ name: 'a', taskRef: { name } }] } }, metadata);

  it.each([
    ['biuld-image', 'build-image', true],
    ['uild-image', 'build-image', true],
    ['build-images', 'build-image', true],
    ['buildimage', 'build-image', true],
    ['build-v2', 'build-v1', false],
    ['npm', 'rpm', false],
    ['build-2', 'build', false],
    ['build', 'build-2', false],
    ['build2', 'build-2', true],
    ['git-cli', 'git-clone', false],
  ])('%s beside %s', (written, declared, isSlip) => {
    expect(marked([definition(declared), runOf(written)])).toEqual(isSlip ? [`warning ${written}`] : []);
  });

  it('may be one that Pipelines-as-Code fetches', () => {
    const annotations = { 'pipelinesascode.tekton.dev/task': '[build-images]' };
    expect(marked([definition('build-image'), runOf('build-images', { annotations })])).toEqual([]);
  });

  it('is judged again when another file comes or goes', () => {
    const project = projectOf({
      'run.yaml': workflow({ workflowTemplateRef: { name: 'shraed' }, entrypoint: undefined }),
    });
    expect(findingsIn(project)).toEqual([]);
    project.setFile('/repo/t.yaml', toYaml(argo('WorkflowTemplate', { templates: [pod('main')] }, 'shared')));
    expect(findingsIn(project)).toMatchObject([{ message: expect.stringContaining('Did you mean `shared`?') }]);
    project.setFile('/repo/t.yaml', undefined);
    expect(findingsIn(project)).toEqual([]);
  });

  it('is completed', () => {
    const text = toYaml(runOf('bui'));
    const project = projectOf({ 'run.yaml': text, 't.yaml': [definition('build'), definition('{{ .name }}')] });
    expect(completionsAt(project, FILE, text.indexOf('bui') + 3).map(({ label }) => label)).toEqual(['build']);
  });
});

it('judges the names in a resource whose patch only adds a label', () => {
  const patched = (patch: string) =>
    projectOf({
      'run.yaml': tekton('Task', { steps: [{ image: '$(params.added)' }] }),
      'kustomization.yaml': { resources: ['run.yaml'], patches: [{ target: { kind: 'Task' }, patch }] },
    });
  expect(loud(findingsIn(patched('- {op: add, path: /metadata/labels, value: {a: b}}\n')))).toEqual([
    'error unknown-reference',
  ]);
  expect(findingsIn(patched('- {op: add, path: /spec/params, value: [{name: added}]}\n'))).toEqual([]);
});

it('leaves a removed field to a chart that chooses between the old and the new', () => {
  const chart = (lines: string) =>
    `apiVersion: argoproj.io/v1alpha1\nkind: CronWorkflow\nmetadata: {name: a}\nspec:\n${lines}\n  workflowSpec: {workflowTemplateRef: {name: b}}\n`;
  const old = '  schedule: 0 1 * * *';
  const either = `  {{- if .Values.new }}\n  schedules: [0 1 * * *]\n  {{- else }}\n${old}\n  {{- end }}`;
  expect(marked(chart(either))).toEqual([]);
  expect(marked(`{{- if .Values.enabled }}\n${chart(old)}{{- end }}\n`)).toEqual(['error schedule']);
});

describe('Argo', () => {
  const inputs = { parameters: ['count', 'a-b'].map((name) => ({ name, value: 'x' })) };
  const dagWith = (more: object) =>
    workflow(
      {},
      { name: 'main', inputs, dag: { tasks: [call('a', 'leaf'), call('c', 'leaf'), call('b', 'leaf', more)] } },
      pod('leaf', 'ansible -a {{item}}'),
    );

  // Argo 4.1 leaves each tag that gets a warning as it is.
  it.each([
    ['{{=inputs.parameters.cuont}}', ['warning cuont']],
    ['{{=inputs.parameters.a-b}}', ['warning a-b']],
    ['{{=tasks.flip-coin.status}}', ['warning flip-coin']],
    ["{{=inputs.parameters['a-b'] + inputs.parameters.count.trim()}}", []],
    ['{{=asInt(inputs.parameters.count)-1}}', []],
    ['{{item}}', ['warning item']],
    ['{{ item }}', []],
    ['{{steps.a.status}}', ['error steps']],
  ])('%s as an argument', (value, expected) => {
    expect(marked(dagWith({ depends: 'a', arguments: { parameters: [{ name: 'p', value }] } }))).toEqual(expected);
  });

  // Argo 4.1 admits these, and the workflow ends in an error.
  it.each(['a, c', '(a && c', 'a & c', 'a &&'])('depends: %s', (depends) => {
    expect(marked(dagWith({ depends }))).toEqual([`error ${depends}`]);
  });

  it.each(['!(a.Failed || c.Failed) && a', '((a))\n&& !!c.Skipped'])('depends: %j is well formed', (depends) => {
    expect(marked(dagWith({ depends }))).toEqual([]);
  });

  it('takes a parameter that is not a string only where `argo` sends it, or before the full CRDs', () => {
    const spec = { entrypoint: 'main', arguments: { parameters: [{ name: 'p', value: 3 }] }, templates: [pod('main')] };
    expect(marked(argo('WorkflowTemplate', spec))).toEqual(['warning 3']);
    expect(marked(argo('WorkflowTemplate', spec), settingsOf({ argoVersion: '3.7' }))).toEqual([]);
    expect(marked(argo('Workflow', spec))).toEqual([]);
  });

  it.each([
    ['ClusterWorkflowTemplate', false, ['warning shared']],
    ['WorkflowTemplate', true, ['warning shared']],
    ['ClusterWorkflowTemplate', true, []],
  ])('a %s with clusterScope %s', (kind, clusterScope, expected) => {
    const templateRef = { name: 'shared', template: 'leaf', clusterScope };
    const caller = workflow({}, { name: 'main', steps: [[{ name: 'a', templateRef }]] });
    expect(marked([argo(kind, { templates: [pod('leaf')] }, 'shared'), caller])).toEqual(expected);
  });
});
