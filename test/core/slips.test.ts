// Everyday slips that the engines' own validation lets through, or that it explains badly.
import { describe, expect, it } from 'vitest';
import { argo, call, lint, pod, settingsOf, tekton, workflow } from '../support/project';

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
