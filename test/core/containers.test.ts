// Which memory limit each container of a pod ends up with, and where a new one takes effect.
import { parse } from 'unbash';
import { describe, expect, it } from 'vitest';
import { placeAll } from '../../core/budget';
import { planDefinitions } from '../../core/engines';
import { applyEdits, renderEdits } from '../../core/yaml';
import { argo, call, FILE, projectOf, tekton, toYaml, workflow } from '../support/project';

const MI = 2 ** 20;
const limit = (memory: string) => ({ limits: { memory } });

function containersIn(content: string | object) {
  const [{ budgets }] = projectOf({ 'run.yaml': content }).analysesOf(FILE);
  return budgets.flatMap(({ root }) => placeAll(root)).flatMap(({ node }) => node.work.containers ?? []);
}

/** "name amount detail" for each container, in Mi. */
const limitsIn = (content: string | object): string[] =>
  containersIn(content).map(({ name, memoryLimit: { amount, detail } }) =>
    [name, typeof amount === 'number' ? amount / MI : amount, detail ?? []].flat().join(' '),
  );

/** Writes 999Mi into the slot of one container, and gives each container's amount afterwards. */
function afterSetting(content: object, index: number) {
  const text = toYaml(content);
  const { slot } = containersIn(text)[index].memoryLimit;
  const edited = applyEdits(text, renderEdits(text, [{ op: 'set', ...slot!, value: '999Mi' }])!.edits);
  return limitsIn(edited).map((line) => line.split(' ')[1]);
}

describe('Tekton', () => {
  const taskSpec = {
    stepTemplate: { computeResources: limit('100Mi') },
    steps: [{ name: 'a' }, { name: 'b', computeResources: limit('200Mi') }, { ref: { name: 'action' } }],
    sidecars: [{ name: 'db' }],
  };
  const piped = (...taskRunSpecs: object[]) =>
    tekton('PipelineRun', { taskRunSpecs, pipelineSpec: { tasks: [{ name: 't', taskSpec }] } });

  it('plans a Task that has only limits', () => {
    const task = tekton('Task', { steps: [{ name: 'a', computeResources: limit('1Gi') }] });
    expect(limitsIn(task)).toEqual(['step-a 1024']);
  });

  it('gives stepTemplate to steps, and not to sidecars', () => {
    const task = tekton('Task', taskSpec);
    expect(limitsIn(task)).toEqual([
      'step-a 100 from `stepTemplate`',
      'step-b 200',
      'step-unnamed-2 100 from `stepTemplate`',
      'sidecar-db unlimited',
    ]);
    expect(afterSetting(task, 0)).toEqual(['999', '200', '100', 'unlimited']);
    expect(afterSetting(task, 3)).toEqual(['100', '200', '100', '999']);
  });

  it('takes the last entry of taskRunSpecs', () => {
    const run = piped(
      { pipelineTaskName: 't', stepSpecs: [{ name: 'a', computeResources: limit('1Mi') }] },
      {
        pipelineTaskName: 't',
        stepSpecs: [{ name: 'b', computeResources: limit('300Mi') }],
        sidecarSpecs: [{ name: 'db', computeResources: limit('50Mi') }],
      },
    );
    expect(limitsIn(run).slice(1)).toEqual([
      'step-b 300 from `stepSpecs`',
      'step-unnamed-2 100 from `stepTemplate`',
      'sidecar-db 50 from `sidecarSpecs`',
    ]);
    expect(afterSetting(run, 1)).toEqual(['100', '999', '100', '50']);
  });

  it("replaces every step's limit with the task's, even with none", () => {
    const run = (computeResources: object) => tekton('TaskRun', { taskSpec, computeResources });
    expect(afterSetting(run(limit('1Gi')), 1)).toEqual(['999', '999', '999', 'unlimited']);
    expect(limitsIn(run({ requests: { cpu: 1 } }))[1]).toBe('step-b unlimited');
    expect(afterSetting(run({ requests: { cpu: 1 } }), 1)).toEqual(['999', '999', '999', 'unlimited']);
  });

  it("reads v1beta1's names", () => {
    const spec = {
      stepOverrides: [{ name: 'a', resources: limit('5Mi') }],
      taskSpec: { steps: [{ name: 'a' }, { name: 'b', resources: limit('6Mi') }, { name: 'c' }] },
    };
    const run = { ...tekton('TaskRun', spec), apiVersion: 'tekton.dev/v1beta1' };
    expect(limitsIn(run)).toEqual(['step-a 5 from `stepOverrides`', 'step-b 6', 'step-c unlimited']);
    expect(afterSetting(run, 2)).toEqual(['5', '6', '999']);
  });

  it('knows what a run says about a Task that is elsewhere', () => {
    const stepSpecs = [
      { name: 'a', computeResources: limit('5Mi') },
      { name: 'b', computeResources: { limits: { cpu: 1 } } },
    ];
    expect(limitsIn(tekton('TaskRun', { taskRef: { name: 'far' }, stepSpecs }))).toEqual([
      'step-a 5 from `stepSpecs`',
      'step-b unknown',
    ]);
  });

  it.each([
    'computeResources: {limits: {memory: "{{ .Values.memory }}"}}',
    'computeResources:\n        {{- toYaml .Values.resources | nindent 8 }}',
    '{{- include "resources" . | nindent 6 }}',
    'resources: {limits: {memory: 1Gi}}',
  ])('leaves %j unknown', (written) => {
    const head = toYaml(tekton('Task', { stepTemplate: taskSpec.stepTemplate }));
    expect(limitsIn(`${head}  steps:\n    - name: a\n      ${written}\n`)).toEqual(['step-a unknown']);
  });

  it('plans the containers of a run from a cluster', () => {
    const plan = planDefinitions(JSON.stringify([tekton('TaskRun', { taskSpec })]), parse);
    expect(plan?.root.containers?.map(({ memoryLimit }) => memoryLimit.amount)).toEqual([
      100 * MI,
      200 * MI,
      100 * MI,
      'unlimited',
    ]);
  });
});

describe('Argo', () => {
  const patch = (memory: string, name = 'main') => JSON.stringify({ containers: [{ name, resources: limit(memory) }] });
  const main = (more: object = {}) => ({ name: 'main', container: { resources: limit('100Mi') }, ...more });

  it('lists every container under its name in the pod', () => {
    const template = {
      name: 'main',
      script: { name: 'ignored' },
      sidecars: [{ name: 'db', resources: limit('20Mi') }],
      initContainers: [{ name: 'fetch' }],
    };
    const templateDefaults = {
      container: { resources: limit('1Mi') },
      script: { resources: limit('10Mi') },
      sidecars: [{ name: 'proxy', resources: limit('30Mi') }],
    };
    const run = workflow({ templateDefaults }, template);
    expect(limitsIn(run)).toEqual([
      'main 10 from `templateDefaults`',
      'db 20',
      'fetch unlimited',
      'proxy 30 from `templateDefaults`',
    ]);
    expect(afterSetting(run, 0)).toEqual(['999', '20', 'unlimited', '30']);
    const set = { containers: [{ name: 'a', resources: limit('5Mi') }, { name: 'b' }] };
    expect(limitsIn(workflow({ templateDefaults: { container: {} } }, { name: 'main', containerSet: set }))).toEqual([
      'a 5',
      'b unlimited',
    ]);
  });

  it.each([
    [{ podSpecPatch: patch('200Mi') }, {}, "main 200 from the workflow's `podSpecPatch`"],
    [{ podSpecPatch: patch('200Mi') }, { podSpecPatch: patch('300Mi') }, 'main 300 from `podSpecPatch`'],
    [{}, { podSpecPatch: toYaml(JSON.parse(patch('300Mi'))) }, 'main 300 from `podSpecPatch`'],
    [{ templateDefaults: { podSpecPatch: patch('7Mi') } }, {}, 'main 7 from the `podSpecPatch` of `templateDefaults`'],
    [{}, { podSpecPatch: '{"hostname": "{{pod.name}}"}' }, 'main 100'],
  ])('lays patches over the container: %j %j', (spec, more, expected) => {
    expect(limitsIn(workflow(spec, main(more)))).toEqual([expected]);
    expect(afterSetting(workflow(spec, main(more)), 0)).toEqual(['999']);
  });

  it.each([
    '{{inputs.parameters.patch}}',
    patch('{{=(sprig.int(retries) + 1) * 64}}Mi'),
    patch('1Gi', '{{workflow.parameters.container}}'),
    '{"containers": [{"name": "main", "resources": {"limits": null}}]}',
    '{"containers": [{"name": "main", "resources": {"$patch": "replace"}}]}',
  ])('leaves %s unknown', (podSpecPatch) => {
    expect(containersIn(workflow({}, main({ podSpecPatch })))[0].memoryLimit).toMatchObject({ amount: 'unknown' });
  });

  it('follows a parameter to where it is written', () => {
    const passing = (value: string) => ({ arguments: { parameters: [{ name: 'memory', value }] } });
    const steps = [
      [call('a', 'sized', passing('{{workflow.parameters.memory}}')), call('b', 'sized', passing('2Mi'))],
      [call('c', 'sized')],
    ];
    const sized = main({
      name: 'sized',
      inputs: { parameters: [{ name: 'memory', default: '3Mi' }] },
      podSpecPatch: patch('{{inputs.parameters.memory}}'),
    });
    const run = workflow(passing('1Mi'), { name: 'main', steps }, sized);
    expect([0, 1, 2].map((index) => afterSetting(run, index).join(' '))).toEqual(['999 2 3', '1 999 3', '1 2 999']);
    const overridable = (content: object) =>
      containersIn(content).map(({ memoryLimit }) => !!memoryLimit.isOverridable);
    expect(overridable(run)).toEqual([false, false, false]);
    expect(overridable({ ...run, kind: 'WorkflowTemplate' })).toEqual([true, false, false]);
    expect(limitsIn(argo('WorkflowTemplate', { templates: [sized] }))).toEqual(['main unknown from `podSpecPatch`']);
  });

  it("gives a container with no limit its pod's", () => {
    const run = workflow({ podResources: limit('500Mi') }, main({ sidecars: [{ name: 'db' }] }));
    expect(limitsIn(run)).toEqual(['main 100', 'db 500 from `podResources`']);
  });
});
