import { describe, expect, it } from 'vitest';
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
  toYaml,
  verdicts,
  workflow,
} from '../support/project';

const minute = { activeDeadlineSeconds: 60 };
const nap = pod('nap', 'sleep 40');
const steps = (...groups: object[][]) => ({ name: 'main', steps: groups });
const dag = (tasks: object[], more = {}) => ({ name: 'main', dag: { tasks, ...more } });
const [a, b] = ['a', 'b'].map(
  (name) =>
    (more = {}) =>
      call(name, 'nap', more),
);
const params = (values: object) => ({ parameters: Object.entries(values).map(([name, value]) => ({ name, value })) });
const [ERROR, WARNING] = [['error cannot-finish'], ['warning cannot-finish']];

describe('composition, with 40s of work under a minute', () => {
  it.each([
    ['steps in series', steps([a()], [b()]), {}, ERROR],
    ['steps side by side', steps([a(), b()]), {}, []],
    ['a step after one that may be skipped', steps([a({ when: 'x == y' })], [b()]), {}, []],
    ['a step that may be skipped', steps([a()], [b({ when: 'x == y' })]), {}, WARNING],
    ['a step that may fail', steps([a()], [b({ continueOn: { failed: true } })]), {}, WARNING],
    ['dependencies', dag([a(), b({ dependencies: ['a'] })]), {}, ERROR],
    ['depends', dag([a(), b({ depends: 'a.Succeeded' })]), {}, ERROR],
    ['a task that runs on failure', dag([a(), b({ depends: 'a.Failed' })]), {}, []],
    ['a target that leaves a task out', dag([a(), b({ depends: 'a' })], { target: 'a' }), {}, []],
    ['a loop', steps([a({ withItems: [1, 2, 3] })]), {}, []],
    ["a loop under the template's parallelism", { ...steps([a({ withItems: [1, 2, 3] })]), parallelism: 2 }, {}, ERROR],
    [
      "a sequence under the workflow's parallelism",
      steps([a({ withSequence: { start: '3', end: '1' } })]),
      { parallelism: 2 },
      ERROR,
    ],
    ['a literal withParam', steps([a({ withParam: '[1, 2]' })]), { parallelism: 1 }, ERROR],
    ['an unknown withParam', steps([a({ withParam: '{{workflow.name}}' })]), { parallelism: 1 }, []],
    ['steps that queue', steps([a(), b()]), { parallelism: 1 }, ERROR],
    ['an inline template', steps([a()], [{ name: 'b', inline: { container: nap.container } }]), {}, ERROR],
    ['an exit handler', steps([a()]), { onExit: 'nap' }, []],
    ["the last step's exit handler", steps([a({ onExit: 'nap' })]), {}, []],
    ['an exit handler that holds up a step', steps([a({ hooks: { exit: { template: 'nap' } } })], [b()]), {}, ERROR],
    ['a suspend', { name: 'main', suspend: { duration: '90' } }, {}, ERROR],
    ['recursion', steps([a()], [call('again', 'main', { when: 'x == y' })]), {}, []],
  ])('%s', (_, main, spec, expected) => {
    expect(loud(lint(workflow({ ...minute, ...spec }, main, nap)))).toEqual(expected);
  });

  it('a daemon holds up nothing', () => {
    expect(lint(workflow(minute, steps([call('db')], [a()]), nap, pod('db', 'sleep 9999', { daemon: true })))).toEqual(
      [],
    );
  });

  it('containers in a set wait for their dependencies', () => {
    const set = (dependencies: string[]) => ({
      name: 'main',
      containerSet: {
        containers: [
          { name: 'x', ...nap.container },
          { name: 'y', dependencies, ...nap.container },
        ],
      },
    });
    expect(loud(lint(workflow(minute, set(['x']))))).toEqual(ERROR);
    expect(lint(workflow(minute, set([])))).toEqual([]);
  });

  it('a script is read only if a shell runs it', () => {
    const script = (command: string) => ({
      name: 'main',
      script: { image: 'i', command: [command], source: 'sleep 90' },
    });
    expect(loud(lint(workflow(minute, script('bash'))))).toEqual(ERROR);
    expect(lint(workflow(minute, script('ruby')))).toEqual([]);
  });
});

describe('parameters', () => {
  const timed = pod('timed', 'sleep 40', {
    timeout: '{{inputs.parameters.t}}',
    inputs: { parameters: [{ name: 't' }] },
  });
  const calling = (value: string, spec = {}, more = {}) =>
    lint(workflow(spec, steps([call('timed', 'timed', { arguments: params({ t: value }), ...more })]), timed));

  it('are followed while they are literal', () => {
    expect(loud(calling('10s'))).toEqual(ERROR);
    expect(loud(calling('{{workflow.parameters.w}}', { arguments: params({ w: '10s' }) }))).toEqual(ERROR);
    expect(loud(calling('{{item}}', {}, { withItems: ['1m', '10s'] }))).toEqual(ERROR);
    expect(loud(calling('30'))).toEqual(['error invalid-duration']);
    expect(calling('1m')).toEqual([]);
    expect(calling('{{workflow.name}}')).toEqual([]);
  });
});

describe('retries', () => {
  const retried = (retryStrategy: object, more = {}, spec = {}) =>
    lint(workflow(spec, pod('main', 'make', { retryStrategy, ...more })));
  const tenMinutes = { activeDeadlineSeconds: 600 };

  it('say how many can start', () => {
    const backoff = { duration: '1m', factor: 2 };
    expect(retried({ limit: 5, backoff }, {}, tenMinutes)[0].message).toContain('at most 3 of 5 retries can start');
    expect(retried({ limit: 5, backoff: { ...backoff, cap: '90s' } }, {}, tenMinutes).map(({ rule }) => rule)).toEqual([
      'retries-without-timeout',
    ]);
    expect(
      retried(
        { limit: 3, backoff: { duration: '10', factor: 2 } },
        { timeout: '60s' },
        { activeDeadlineSeconds: 300 },
      )[0].message,
    ).toContain('4 × 1m + 1m10s of backoff = 5m10s');
  });

  it('are off with a limit of zero or a false expression', () => {
    expect(retried({ limit: 0 }, { timeout: '10m' }, tenMinutes)).toEqual([]);
    expect(retried({ limit: 9, expression: 'false' }, { timeout: '10m' }, tenMinutes)).toEqual([]);
  });

  it('are unbounded only when nothing ends them', () => {
    expect(verdicts(retried({}))).toEqual(['info unbounded-retries']);
    expect(retried({ expression: 'asInt(retries) < 3' })).toEqual([]);
    expect(retried({}, { timeout: '1m' }, tenMinutes)).toEqual([]);
  });

  it('multiply through steps', () => {
    const [found] = lint(
      workflow(
        { retryStrategy: { limit: 3 } },
        steps([call('inner')]),
        { name: 'inner', steps: [[call('leaf')]] },
        pod('leaf'),
      ),
    );
    expect(found.message).toContain('4 (`main`) × 4 (`inner`) × 4 (`leaf`) = 64');
  });

  it('merge with templateDefaults field by field, but take spec.retryStrategy whole', () => {
    const inherited = { retryStrategy: { limit: 1, backoff: { duration: '5m' } } };
    expect(loud(retried({ limit: 4 }, {}, { ...tenMinutes, templateDefaults: inherited }))).toEqual([
      'warning retries-overrun',
    ]);
    expect(loud(retried({ limit: 4 }, {}, { ...tenMinutes, ...inherited }))).toEqual([]);
    expect(retried({ backoff: { factor: 2 } }, {}, { templateDefaults: inherited })).toEqual([]);
  });
});

it.each([
  [{ timeout: '1d' }, 'error invalid-duration'],
  [{ timeout: '0s' }, 'error invalid-duration'],
  [{ activeDeadlineSeconds: 0 }, 'error impossible-budget'],
  [{ activeDeadlineSeconds: 60, timeout: '1h' }, 'warning ineffective-setting'],
  [{ pendingTimeout: '10m', timeout: '5m' }, 'warning unreachable-timeout'],
  [{ retryStrategy: { limit: 'abc' } }, 'error invalid-retries'],
  [{ retryStrategy: { limit: -1 } }, 'error invalid-retries'],
  [{ retryStrategy: { limit: 2, backoff: { factor: 2 } } }, 'error invalid-retries'],
  [{ retryStrategy: { limit: 2, backoff: { duration: '1s', factor: '1.5' } } }, 'error invalid-retries'],
  [{ retryStrategy: { limit: 2, backoff: { duration: '1s', maxDuration: '1d' } } }, 'error invalid-duration'],
])('%j passes `argo lint`, but not us', (fields, expected) => {
  expect(loud(lint(workflow({}, pod('main', 'make', fields))))).toEqual([expected]);
});

it('warns of a field that is newer than the configured version', () => {
  const pending = workflow({}, pod('main', 'make', { pendingTimeout: '5m' }));
  expect(loud(lint(pending, settingsOf({ argoVersion: '3.7' })))).toEqual(['warning misplaced-field']);
  expect(lint(pending)).toEqual([]);
});

it('warns when Replace would skip an exit handler', () => {
  const cron = (concurrencyPolicy: string) =>
    lint(
      argo('CronWorkflow', {
        schedules: ['0 0 * * *'],
        concurrencyPolicy,
        workflowSpec: workflow({ onExit: 'nap' }, pod('main'), nap).spec,
      }),
    );
  expect(verdicts(cron('Replace'))).toEqual(['info finally-at-risk']);
  expect(cron('Forbid')).toEqual([]);
});

describe('across files', () => {
  const borrow = (name: string, clusterScope?: boolean) => ({
    name: 'use',
    templateRef: { name, template: 'main', clusterScope },
  });
  const files = {
    'far.yaml': argo(
      'ClusterWorkflowTemplate',
      { activeDeadlineSeconds: 5, retryStrategy: { limit: 9 }, templates: [steps([a()], [b()]), nap] },
      'far',
    ),
    'near.yaml': argo('WorkflowTemplate', { entrypoint: 'main', templates: [steps([borrow('far', true)])] }, 'near'),
  };
  const inRun = (content: object, more = {}) => findingsIn(projectOf({ ...files, ...more, 'run.yaml': content }));

  it("follows every hop, under the caller's settings only", () => {
    expect(inRun(argo('Workflow', { ...minute, workflowTemplateRef: { name: 'near' } }))).toMatchObject([
      { rule: 'cannot-finish', text: '60' },
    ]);
    expect(inRun(workflow({ activeDeadlineSeconds: 100 }, steps([borrow('near')])))).toEqual([]);
  });

  it("lets a Workflow's deadline replace its template's", () => {
    const tight = { 'near.yaml': argo('WorkflowTemplate', { ...files['near.yaml'].spec, ...minute }, 'near') };
    expect(
      inRun(argo('Workflow', { activeDeadlineSeconds: 100, workflowTemplateRef: { name: 'near' } }), tight),
    ).toEqual([]);
    expect(loud(inRun(argo('Workflow', { workflowTemplateRef: { name: 'near' } }), tight))).toEqual(ERROR);
  });
});

it('works out a shared template once, however often it is called', () => {
  const pass = (suffix: string) => ({ arguments: params({ p: `{{inputs.parameters.p}}${suffix}` }) });
  const inputs = params({ p: '1' });
  const levels = Array.from({ length: 30 }, (_, level) => ({
    name: level ? `t${level}` : 'main',
    inputs,
    steps: [[call('a', `t${level + 1}`, pass('0'))], [call('b', `t${level + 1}`, pass('1'))]],
  }));
  const project = projectOf({ 'run.yaml': workflow(minute, ...levels, pod('t30', 'sleep 1')) });
  expect(project.analysesOf(FILE)[0].budgets[0].root.floor).toBe(2n ** 30n * 1_000_000_000n);
  expect(loud(findingsIn(project))).toEqual(ERROR);
});

it.each([
  [
    'suspends, which take no slot',
    [
      { ...steps([call('a', 'wait', { withItems: [1, 2, 3] })]), parallelism: 1 },
      { name: 'wait', suspend: { duration: '40' } },
    ],
  ],
  [
    'a loop whose `when` may pick one item',
    [{ ...steps([a({ withItems: [1, 2, 3], when: '{{item}} == 2' })]), parallelism: 1 }, nap],
  ],
  [
    'a deadline that a patch replaces',
    [pod('main', 'sleep 40', { activeDeadlineSeconds: 10, podSpecPatch: '{"activeDeadlineSeconds": 50}' })],
  ],
  [
    'a command that a patch replaces',
    [pod('main', 'sleep 90', { podSpecPatch: 'containers: [{name: main, command: [make]}]' })],
  ],
  [
    'a native sidecar',
    [
      pod('main', 'make', {
        initContainers: [{ name: 'proxy', restartPolicy: 'Always', command: ['sleep', 'infinity'] }],
      }),
    ],
  ],
  [
    'a source that the shell never runs',
    [{ name: 'main', script: { image: 'i', command: ['bash', '-c', 'echo hi'], source: 'sleep 90' } }],
  ],
])('proves nothing from %s', (_, templates) => {
  expect(loud(lint(workflow(minute, ...templates)))).toEqual([]);
});

it('gives up on a parameter that doubles at each level', () => {
  const doubled = { arguments: params({ p: '{{inputs.parameters.p}}{{inputs.parameters.p}}' }) };
  const levels = Array.from({ length: 40 }, (_, level) => ({
    name: level ? `t${level}` : 'main',
    inputs: params({ p: 'x' }),
    steps: [[call('a', `t${level + 1}`, doubled)]],
  }));
  expect(loud(lint(workflow(minute, ...levels, pod('t40', 'sleep 90'))))).toEqual(ERROR);
});

it.each([
  '["{{ "{{" }}inputs.parameters.m{{ "}}" }}"]',
  '[{{ printf "{{inputs.parameters.m}}" | quote }}]',
  '["{{`{{inputs.parameters.m}}`}}"]',
])('reads a chart that writes %s', (args) => {
  const chart = toYaml(
    workflow({}, { name: 'main', timeout: '1d', inputs: params({ m: 'x' }), container: { image: 'i', args: 'ARGS' } }),
  ).replace('ARGS', args);
  expect(verdicts(lint(chart))).toEqual(['error invalid-duration']);
});

it("raises the deadline for a loop's waves, and leaves each item's timeout alone", () => {
  const steps = [[call('work', 'work', { withItems: [1, 2, 3] })]];
  const spec = { activeDeadlineSeconds: 100, parallelism: 1 };
  const found = lint(workflow(spec, { name: 'main', steps }, pod('work', 'sleep 40', { timeout: '1m' })));
  const [fix] = found.find(({ rule }) => rule === 'cannot-finish')!.fixes!();
  expect(fix.edits).toMatchObject([{ path: ['activeDeadlineSeconds'] }]);
});
