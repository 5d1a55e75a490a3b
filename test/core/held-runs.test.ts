// Runs inside other objects: Tekton Triggers, Argo Events Sensors and `resource` templates.
import { describe, expect, it } from 'vitest';
import { choicesOf, hintsOf, remediesOf, runnablesOf } from '../../core';
import { textsAfter } from '../../core/features/fixes';
import { argo, FILE, findingsIn, lint, loud, pod, projectOf, task, tekton, toYaml } from '../support/project';
import { verdicts, workflow } from '../support/project';

const UNREACHABLE = ['warning unreachable-timeout'];
const triggers = (kind: string, spec: object, name = 'build', namespace?: string) => ({
  apiVersion: 'triggers.tekton.dev/v1beta1',
  kind,
  metadata: { name, namespace },
  spec,
});
const pipeline = tekton('Pipeline', { tasks: [task('compile', 'make', { timeout: '2h' })] }, { name: 'ci' });
const held = (spec: object = {}, metadata: object = {}) =>
  tekton(
    'PipelineRun',
    { pipelineRef: { name: 'ci' }, timeouts: { pipeline: '$(tt.params.limit)' }, ...spec },
    { name: 'ci-$(uid)', ...metadata },
  );
const specOf = (fallback?: string, run = held()) => ({
  params: [{ name: 'limit', default: fallback }],
  resourcetemplates: [run],
});
const template = (fallback?: string, run = held()) => triggers('TriggerTemplate', specOf(fallback, run));
const trigger = (bindings: object[], name = 'push') =>
  triggers('Trigger', { bindings, template: { ref: 'build' } }, name);
const limit = (value: string) => ({ name: 'limit', value });
const binding = (value: string, kind = 'TriggerBinding') => triggers(kind, { params: [limit(value)] }, 'limits');

describe('a TriggerTemplate', () => {
  it.each<[string, object[], string[]]>([
    ['its default, with no trigger', [template('30m')], UNREACHABLE],
    [
      'its default, which no binding replaces',
      [template('30m'), trigger([{ name: 'other', value: '1' }])],
      UNREACHABLE,
    ],
    ['a binding over a default that fits', [template('3h'), trigger([limit('20m')])], UNREACHABLE],
    ['a binding that fits over a default', [template('30m'), trigger([limit('3h')])], []],
    ['a value from the event', [template('30m'), trigger([limit('$(body.limit)')])], []],
    ['no value', [template()], []],
    ['a TriggerBinding', [template(), trigger([{ ref: 'limits' }]), binding('20m')], UNREACHABLE],
    [
      'a ClusterTriggerBinding',
      [
        template(),
        trigger([{ ref: 'limits', kind: 'ClusterTriggerBinding' }]),
        binding('20m', 'ClusterTriggerBinding'),
        binding('3h'),
      ],
      UNREACHABLE,
    ],
    ['a default and an unknown binding', [template('30m'), trigger([{ ref: 'absent' }])], ['info unreachable-timeout']],
    ['a value and an unknown binding', [template('3h'), trigger([{ ref: 'absent' }, limit('20m')])], UNREACHABLE],
    [
      "an EventListener's trigger",
      [template(), triggers('EventListener', { triggers: [trigger([limit('20m')]).spec] })],
      UNREACHABLE,
    ],
    [
      'a trigger of another namespace',
      [
        triggers('TriggerTemplate', specOf('3h'), 'build', 'a'),
        triggers('Trigger', trigger([limit('1m')]).spec, 'x', 'b'),
      ],
      [],
    ],
    ['part of a value', [template('20', held({ timeouts: { pipeline: '$(tt.params.limit)m' } }))], UNREACHABLE],
    ['a default that is no duration', [template('1d')], ['error invalid-duration']],
    ['an unusable default that is replaced', [template('none'), trigger([limit('3h')])], []],
    [
      "the pipeline's name",
      [template('ci', held({ pipelineRef: { name: '$(tt.params.limit)' }, timeouts: { pipeline: '1h' } }))],
      UNREACHABLE,
    ],
  ])('is judged with %s', (_, objects, expected) => expect(verdicts(lint([pipeline, ...objects]))).toEqual(expected));

  it.each(['Trigger', 'EventListener'])('may be inline in a %s', (kind) => {
    const inline = (value: string) => {
      const spec = { bindings: [limit(value)], template: { spec: specOf('3h') } };
      return lint([pipeline, triggers(kind, kind === 'Trigger' ? spec : { triggers: [spec] })]);
    };
    expect([loud(inline('20m')), inline('4h')]).toEqual([UNREACHABLE, []]);
  });

  it('finds its pipeline although a parameter gives the namespace', () => {
    const placed = { ...pipeline, metadata: { name: 'ci', namespace: 'builds' } };
    expect(loud(lint([placed, template('30m', held({}, { namespace: '$(tt.params.where)' }))]))).toEqual(UNREACHABLE);
  });

  it('gives an error only for a value that a trigger gives, and keeps the place in a script', () => {
    const run = held({
      pipelineRef: undefined,
      timeouts: { pipeline: '10m' },
      pipelineSpec: { tasks: [task('wait', 'echo $(tt.params.limit)\nsleep $(tt.params.limit)\nsleep 7\n')] },
    });
    expect(loud(lint(template('900', run)))).toEqual(['warning cannot-finish']);
    const [found] = lint([template('1', run), trigger([limit('900')])]);
    expect(found).toMatchObject({ severity: 'error', text: expect.stringMatching(/^sleep \$/) });
  });

  it('fills in a string, which is no number of retries', () => {
    const run = tekton('TaskRun', { retries: '$(tt.params.limit)', taskRef: { name: 'x' } });
    const [found] = lint([template('2', run), trigger([])]);
    expect([found.rule, found.fixes?.()]).toEqual(['invalid-retries', []]);
  });

  const files = { 'ci.yaml': pipeline, 'run.yaml': template('3h'), 'push.yaml': trigger([limit('20m')]) };

  it('names the trigger, shows the finding at its value too, and mends it there', () => {
    const project = projectOf(files);
    const [found] = findingsIn(project, '/repo/push.yaml');
    expect(found).toMatchObject({ text: '20m', message: expect.stringContaining('values of the Trigger `push`.') });
    expect(loud([...findingsIn(project), ...findingsIn(project, '/repo/ci.yaml')])).toHaveLength(2);
    expect([...textsAfter(project, remediesOf(project, found)[0])]).toEqual([
      ['/repo/push.yaml', toYaml(trigger([limit('2h')]))],
    ]);
  });

  it('says that a fix of its default reaches both of its runs', () => {
    const resourcetemplates = [held(), held({ pipelineRef: { name: 'other' } }, { name: 'other-$(uid)' })];
    const both = triggers('TriggerTemplate', { ...specOf('20m'), resourcetemplates });
    const project = projectOf({ 'ci.yaml': pipeline, 'run.yaml': both });
    expect(remediesOf(project, findingsIn(project)[0]).map(({ title }) => title)).toContain(
      'Raise timeouts.pipeline to 2h (for both runs)',
    );
  });

  it('has a timeline for each set of values, and is run as it is written', () => {
    const project = projectOf({ ...files, 'more.yaml': [trigger([], 'nightly'), trigger([], 'weekly')] });
    expect(choicesOf(project, FILE).map(({ label, plan }) => [label, plan.root.limit?.amount])).toEqual([
      ['PipelineRun ci-$(uid), with the values of the Trigger nightly and the Trigger weekly', 10_800_000_000_000n],
      ['PipelineRun ci-$(uid), with the values of the Trigger push', 1_200_000_000_000n],
    ]);
    expect(runnablesOf(project, FILE, () => undefined as never)).toMatchObject([
      { placeholders: ['$(tt.params.limit)'] },
    ]);
  });

  it('shows what a filled-in budget leaves', () => {
    const run = held({
      pipelineRef: undefined,
      pipelineSpec: { tasks: [task('a')], finally: [task('b')] },
      timeouts: { pipeline: '$(tt.params.limit)', finally: '5m' },
    });
    const labels = hintsOf(projectOf({ 'run.yaml': template('30m', run) }), FILE).map(({ label }) => label);
    expect(labels).toContain('tasks gets 25m');
  });

  it('is judged again when a trigger or a binding comes, changes or goes', () => {
    const project = projectOf({ 'ci.yaml': pipeline, 'run.yaml': template('3h') });
    for (const [path, content, expected] of [
      ['push.yaml', trigger([{ ref: 'limits' }]), []],
      ['limits.yaml', binding('20m'), UNREACHABLE],
      ['limits.yaml', binding('4h'), []],
      ['limits.yaml', binding('20m'), UNREACHABLE],
      ['push.yaml', undefined, []],
    ] as const) {
      project.takeChanged();
      project.setFile(`/repo/${path}`, content && toYaml(content));
      expect(project.takeChanged()).toContain(FILE);
      expect(loud(findingsIn(project))).toEqual(expected);
    }
  });
});

const broken = workflow({}, pod('main', 'make', { timeout: '1d' }));
const INVALID = ['error invalid-duration'];

describe('a Sensor', () => {
  const sensor = (action: object, type = 'argoWorkflow', more: object = {}) =>
    argo('Sensor', { triggers: [{ template: { name: 't', [type]: action }, ...more }] });
  const writes = (dest: string) => ({ parameters: [{ src: { dependencyName: 'd' }, dest }] });
  const source = { resource: broken };

  it.each<[string, object, string[]]>([
    ['submits it', sensor({ source }), INVALID],
    ['creates it', sensor({ operation: 'create', source }, 'k8s'), INVALID],
    ['holds it as text', sensor({ source: { inline: toYaml(broken) } }), INVALID],
    ['only names it', sensor({ operation: 'resubmit', source }), []],
    ['patches it', sensor({ operation: 'patch', source }, 'k8s'), []],
    ['overwrites the value', sensor({ source, ...writes('spec.templates.0.timeout') }), []],
    ['overwrites another', sensor({ source, ...writes('spec.templates.0.container.image') }), INVALID],
    ['overwrites it from outside', sensor({ source }, 'k8s', writes('k8s.source.resource.spec.templates.0')), []],
    [
      'creates a PipelineRun',
      sensor(
        { source: { resource: tekton('PipelineRun', { timeouts: { pipeline: '1d' }, pipelineRef: { name: 'x' } }) } },
        'k8s',
      ),
      INVALID,
    ],
  ])('that %s', (_, object, expected) => expect(loud(lint(object))).toEqual(expected));

  it('gives the arguments that the event or a flag supplies', () => {
    const main = pod('main', 'echo {{workflow.parameters.who}}');
    const resource = workflow({ arguments: { parameters: [{ name: 'who' }] } }, main);
    expect(loud(lint(sensor({ source: { resource: workflow({}, main) } })))).toEqual(['error unknown-reference']);
    expect(lint(sensor({ source: { resource }, ...writes('spec.arguments.parameters.0.value') }))).toEqual([]);
    expect(lint(sensor({ source: { resource: workflow({}, main) }, args: ['-p', 'who=me'] }))).toEqual([]);
  });

  it('is held against the template that it refers to', () => {
    const resource = argo('Workflow', { activeDeadlineSeconds: 60, workflowTemplateRef: { name: 'slow' } });
    const slow = argo('WorkflowTemplate', workflow({}, pod('main', 'sleep 600')).spec, 'slow');
    expect(loud(lint([sensor({ source: { resource } }), slow]))).toEqual(['error cannot-finish']);
  });

  it("keeps the quotes of a workflow's own tags in text", () => {
    const main = { name: 'main', container: { image: 'busybox', args: ['{{workflow.name}}'] } };
    expect(lint(sensor({ source: { inline: toYaml(workflow({}, main)) } }))).toEqual([]);
  });
});

describe('a resource template', () => {
  const making = (inner: object | string, action = 'create') => ({
    name: 'main',
    inputs: { parameters: [{ name: 'x', value: '1' }] },
    resource: { action, manifest: toYaml(inner) },
  });

  it('has its manifest judged, where it is written', () => {
    const inner = workflow(
      { activeDeadlineSeconds: 60 },
      {
        name: 'main',
        script: { image: 'busybox', command: ['sh'], source: 'echo {{inputs.parameters.x}}\ntrue\nsleep 600\n' },
      },
    );
    expect(lint(workflow({}, making(inner)))).toMatchObject([{ rule: 'cannot-finish', text: 'sleep 600' }]);
    expect(lint(workflow({}, making(broken)))).toMatchObject([{ rule: 'invalid-duration', text: '1d' }]);
    const steps = [[{ name: 'a', inline: { resource: making(broken).resource } }]];
    expect(loud(lint(workflow({}, { name: 'main', steps })))).toEqual(INVALID);
  });

  it.each(['patch', 'delete', 'get'])('that does a %s holds no whole object', (action) =>
    expect(lint(workflow({}, making(broken, action)))).toEqual([]),
  );

  it("leaves the outer workflow's tags unknown", () => {
    const inner = workflow({ activeDeadlineSeconds: 'TAG' }, pod('main', 'sleep TAG', { timeout: 'TAG' }));
    const manifest = toYaml({ ...inner, metadata: { name: 'a-TAG', labels: { TAG: 'TAG' } } });
    for (const tag of ['{{inputs.parameters.x}}', '{{=asInt(inputs.parameters.x)}}'])
      expect(lint(workflow({}, making(manifest.replaceAll('TAG', tag))))).toEqual([]);
  });

  it('holds nothing that can be referred to or run', () => {
    const slow = argo('WorkflowTemplate', workflow({}, pod('main', 'sleep 600')).spec, 'slow');
    const user = argo('Workflow', { activeDeadlineSeconds: 60, workflowTemplateRef: { name: 'slow' } }, 'user');
    const project = projectOf({ 'run.yaml': [workflow({}, making(slow)), user] });
    expect(findingsIn(project)).toEqual([]);
    expect(runnablesOf(project, FILE, () => undefined as never).map(({ title }) => title)).toEqual(['sample', 'user']);
  });
});
