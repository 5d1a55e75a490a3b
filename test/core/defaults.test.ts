// A controller's defaults: from the repository, and from .headroom.yaml.
import { parse } from 'unbash';
import { describe, expect, it } from 'vitest';
import { hintsOf, hoverAt, readConfig } from '../../core';
import { SUPPLIED, SUPPLIES } from '../support/default-cases';
import { argo, call, FILE, findingsIn, lint, offsetOf, pod, projectOf, run, task } from '../support/project';
import { tekton, toYaml, verdicts, workflow, type Files } from '../support/project';

const configMap = (data: object) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'config' }, data });
const controller = (spec: object) => configMap({ workflowDefaults: toYaml({ spec }) });
const config = (content: object | string) => readConfig('/repo/.headroom.yaml', toYaml(content), parse);
function under(spec: object) {
  const { settings, errors } = config({ workflowDefaults: { spec } });
  expect(errors).toEqual([]);
  return settings;
}
const inRepository = (files: Files, settings = {}) => findingsIn(projectOf(files, settings));

const [short, retries] = [{ activeDeadlineSeconds: 60 }, { retryStrategy: { limit: 3 } }];
const slow = workflow({}, pod('main', 'sleep 120'));
const nested = (spec: object = {}) => workflow(spec, { name: 'main', steps: [[call('work')]] }, pod('work'));

describe('`workflowDefaults`', () => {
  const template = (spec: object) =>
    argo('WorkflowTemplate', { entrypoint: 'main', ...spec, templates: [pod('main', 'sleep 120')] }, 'base');
  const made = argo('Workflow', { workflowTemplateRef: { name: 'base' } });
  const long = { activeDeadlineSeconds: 600 };

  it.each([
    ['a deadline', short, slow, ['error cannot-finish']],
    ["the workflow's own deadline", short, workflow(long, pod('main', 'sleep 120')), []],
    ["its template's own", short, [template(long), made], []],
    ['a template that is unknown', short, made, []],
    ['a template, whose workflow may set more', short, template({}), ['warning cannot-finish']],
    ['a run that has been', short, { ...slow, status: { startedAt: '2026-01-01T00:00:00Z' } }, []],
    ['retries', retries, nested(), ['info nested-retries']],
    ['retries that are switched off', retries, nested({ retryStrategy: { limit: 0 } }), []],
    ['retries in `templateDefaults`', { templateDefaults: retries }, nested(), ['info nested-retries']],
    ['a limit for a strategy with none', retries, workflow({ retryStrategy: {} }, pod('main')), []],
    ['a timeout', { templateDefaults: { timeout: '1m' } }, slow, ['error cannot-finish']],
    ['a timeout above the deadline', { templateDefaults: { timeout: '2h' } }, workflow(long, pod('main')), []],
    [
      "a timeout that replaces a template's deadline",
      { templateDefaults: { timeout: '5m' } },
      workflow({}, pod('main', 'make', long)),
      ['warning ineffective-setting'],
    ],
    [
      'a parameter',
      { ...short, arguments: { parameters: [{ name: 'pause', value: '90' }] } },
      workflow({}, pod('main', 'sleep {{workflow.parameters.pause}}')),
      ['error cannot-finish'],
    ],
    [
      'a patch that may set the deadline of pods',
      { podSpecPatch: 'activeDeadlineSeconds: 900' },
      workflow({}, pod('main', 'sleep 120', { timeout: '1m' })),
      [],
    ],
  ])('with %s', (_, spec, file, expected) => {
    expect(verdicts(lint(file, under(spec)))).toEqual(expected);
    expect(verdicts(lint([controller(spec), file].flat()))).toEqual(expected);
  });

  it('leaves memory unknown where they may size a container', () => {
    const container = { image: 'i', command: ['java', '-Xmx2g'], resources: { limits: { memory: '1Gi' } } };
    const file = workflow({}, { name: 'main', container });
    const podSpecPatch = 'containers: [{name: main, resources: {limits: {memory: 4Gi}}}]';
    expect(verdicts(lint(file, under(short)))).toEqual(['warning memory-overrun']);
    expect(lint(file, under({ podSpecPatch }))).toEqual([]);
  });

  it('names them in the finding and the hover, and offers to override them in the workflow', () => {
    const project = projectOf({ 'run.yaml': nested() }, under({ ...retries, activeDeadlineSeconds: 600 }));
    const messages = findingsIn(project).map(({ message }) => message);
    expect(messages).toContainEqual(expect.stringMatching(/16 times\. `workflowDefaults\.spec\.retryStrategy` also/));
    for (const message of messages) expect(message).toContain('the `workflowDefaults` in `.headroom.yaml`');
    expect(JSON.stringify(hoverAt(project, FILE, offsetOf(project, 'sample')))).toContain('from `workflowDefaults`');
    expect(hintsOf(project, FILE).length).toBeGreaterThan(0);

    const [fix] = lint(slow, under({ templateDefaults: { timeout: '1m' } }))[0].fixes!();
    expect(fix.edits).toMatchObject([{ op: 'set', owner: { file: FILE } }]);
  });

  it.each(SUPPLIED)('supply $name: $runs', ({ documents, runs }) => {
    const [without, found] = [lint(documents), lint(documents, under(SUPPLIES))];
    expect(without.length).toBeGreaterThan(0);
    expect(verdicts(found)).toEqual(runs ? [] : verdicts(without));
  });

  it('still asks for the arguments that they do not supply', () => {
    const inputs = { parameters: [{ name: 'team' }, { name: 'other' }] };
    const [found] = lint(workflow({}, pod('main', 'true', { inputs })), under(SUPPLIES));
    expect(found.message).toContain('parameter `other`,');
  });
});

describe('defaults in the repository', () => {
  const values = { controller: { workflowDefaults: { spec: short } } };
  const patched = { 'kustomization.yaml': { patches: [{ path: 'cm.yaml' }] }, 'cm.yaml': controller(short) };

  it.each<[string, Files, boolean]>([
    ['a ConfigMap', { 'ops/cm.yaml': controller(short) }, true],
    ['its `config` key', { 'cm.yaml': configMap({ config: toYaml({ workflowDefaults: { spec: short } }) }) }, true],
    ['a Kustomize patch', patched, true],
    ["the chart's values", { 'values.yaml': values }, true],
    ["a parent chart's", { 'values.yaml': { 'argo-workflows': values } }, true],
    ['a HelmRelease', { 'a.yaml': { kind: 'HelmRelease', spec: { values } } }, true],
    ['an Application', { 'a.yaml': argo('Application', { source: { helm: { values: toYaml(values) } } }) }, true],
    ['two that agree', { 'a/cm.yaml': controller(short), 'b/cm.yaml': controller(short) }, true],
    ['two that differ', { 'a/cm.yaml': controller(short), 'b/cm.yaml': controller(retries) }, false],
    ['a file of other workflows', { 'a.yaml': [controller(short), nested()] }, false],
    ['a sample', { 'docs/cm.yaml': controller(short) }, false],
  ])('in %s', (_, files, applies) => {
    const found = inRepository({ ...files, 'run.yaml': slow });
    expect(verdicts(found)).toEqual(applies ? ['warning cannot-finish'] : []);
    for (const { message } of found) expect(message).toMatch(/assumes that the cluster has .*`workflowDefaults` in/);
  });

  it('yield to the settings, lower no other finding, and are followed as they change', () => {
    const files = { 'cm.yaml': controller(short), 'run.yaml': slow };
    expect(inRepository(files, config({ workflowDefaults: {} }).settings)).toEqual([]);
    const own = workflow({}, pod('main', 'sleep 50', { timeout: '10s' }));
    expect(verdicts(inRepository({ 'cm.yaml': controller({ parallelism: 4 }), 'run.yaml': own }))).toEqual([
      'error cannot-finish',
    ]);

    const project = projectOf({ 'run.yaml': slow });
    expect(findingsIn(project)).toEqual([]);
    project.setFile('/repo/cm.yaml', toYaml(controller(short)));
    expect(findingsIn(project)).toHaveLength(1);
    project.setFile('/repo/cm.yaml', undefined);
    expect(findingsIn(project)).toEqual([]);
  });

  it('have their own mistakes reported where they are', () => {
    const [found] = lint(controller({ templateDefaults: { timeout: '1d' } }));
    expect(found).toMatchObject({ rule: 'invalid-duration', text: '1d' });
  });

  it.each([
    {
      retryStrategy: { limit: 1, backoff: { duration: '1s', maxDuration: '5m' } },
      templateDefaults: { timeout: '1h' },
    },
    { retryStrategy: { limit: 1, retryPolicy: 'OnError', expression: 'lastRetry.exitCode == "2"' } },
  ])('that defeat each other are reported once, and not for each workflow: %j', (spec) => {
    const project = projectOf({ 'cm.yaml': controller(spec), 'run.yaml': workflow({}, pod('main')) });
    expect(verdicts(findingsIn(project, '/repo/cm.yaml'))).toEqual(['warning ineffective-setting']);
    expect(findingsIn(project)).toEqual([]);
  });

  const minutes = (value: string) => configMap({ 'default-timeout-minutes': value });
  it.each<[Files, string | undefined]>([
    [{ 'cm.yaml': minutes('10') }, 'is 10m'],
    [{ 'cm.yaml': minutes('0') }, undefined],
    [{ 'a/cm.yaml': minutes('10'), 'b/cm.yaml': minutes('15') }, 'is 15m'],
    [{ 'a/cm.yaml': minutes('10'), 'b/cm.yaml': minutes('0') }, undefined],
    [{ 'cm.yaml': configMap({ _example: 'default-timeout-minutes: "10"' }) }, undefined],
    [{ 'a.yaml': { kind: 'TektonConfig', spec: { pipeline: { 'default-timeout-minutes': 10 } } } }, 'is 10m'],
  ])("give Tekton's timeout: %j", (files, limit) => {
    const found = inRepository({ ...files, 'run.yaml': run(undefined, [task('build', 'sleep 1200')]) });
    expect(verdicts(found)).toEqual(limit ? ['warning cannot-finish'] : []);
    if (limit) expect(found[0].message).toMatch(new RegExp(`${limit}.*set \`defaultTimeout\``));
  });
});

describe('a workspace that is not bound', () => {
  const spec = { workspaces: [{ name: 'source' }], steps: [{ image: 'busybox' }] };
  const file = tekton('TaskRun', { taskSpec: spec });
  const binding = configMap({ 'default-task-run-workspace-binding': 'emptyDir: {}' });

  it('is an error unless the cluster is known to have a default', () => {
    expect(verdicts(lint(file))).toEqual(['error missing-input']);
    expect(lint(file, config({ defaultWorkspace: true }).settings)).toEqual([]);
    expect(inRepository({ 'cm.yaml': binding, 'run.yaml': file })).toEqual([]);
  });

  it('gets no default in a Pipeline', () => {
    const pipelineSpec = { workspaces: spec.workspaces, tasks: [task('build')] };
    const found = lint(tekton('PipelineRun', { pipelineSpec }), { defaultWorkspace: true });
    expect(verdicts(found)).toEqual(['error missing-input']);
  });
});

describe('a task of a Pipeline that has no run', () => {
  const pipeline = (one: object) => tekton('Pipeline', { tasks: [one] });
  const stepped = (timeout: string, script: string) => ({
    name: 'build',
    taskSpec: { steps: [{ name: 'work', image: 'busybox', timeout, script }] },
  });
  const waits = task('build', 'timeout 2h make');

  it.each([
    ['a command that may take longer', waits, true],
    ['a longer sleep', task('build', 'sleep 7200'), true],
    ["a step's longer timeout", stepped('90m', 'make'), true],
    ['one as long as the default', stepped('1h', 'make'), false],
    ['a command that its step ends first', stepped('10m', 'timeout 2h make'), false],
    ['a timeout of its own', { ...waits, timeout: '3h' }, false],
  ])('with %s', (_, one, stops) => {
    expect(verdicts(lint(pipeline(one))).includes('info default-timeout-applies')).toBe(stops);
  });

  it('is left to the default and the run that are known', () => {
    expect(lint(pipeline(waits), { defaultTimeout: 0n })).toEqual([]);
    const spec = { pipelineRef: { name: 'sample' }, timeouts: { pipeline: '4h', tasks: '3h' } };
    expect(lint([pipeline(waits), tekton('PipelineRun', spec)])).toEqual([]);
  });
});

it.each([
  ['defaultWorkspace: emptyDir', 'must be `true` or `false`'],
  ['workflowDefaults: [a]', 'must be a mapping with a `spec`'],
  ['workflowDefaults: {retryStrategy: {limit: 3}}', 'under `spec`'],
  ['workflowDefaults: {activeDeadlineSeconds: 60}', 'under `spec`'],
  ['workflowDefaults: {spec: {retryStrategi: {}}}', 'Did you mean `retryStrategy`?'],
  ['workflowDefaults: {spec: {templateDefaults: {timeout: 1d}}}', 'no unit for days'],
  ['workflowDefaults: |\n  spec: {activeDeadlineSeconds: 60}', undefined],
])('.headroom.yaml with %j', (text, mistake) => {
  expect(config(text).errors.map(({ message }) => message)).toEqual(mistake ? [expect.stringContaining(mistake)] : []);
});
