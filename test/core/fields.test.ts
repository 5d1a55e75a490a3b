// Keys and types, at any depth. The engines' own verdicts on such mistakes are in the recorded ones.
import { describe, expect, it } from 'vitest';
import { remediesOf, textsAfter, withAdvice } from '../../core';
import { argo, call, FILE, findingsIn, lint, loud, pod, projectOf, run } from '../support/project';
import { settingsOf, task, tekton, toYaml, workflow } from '../support/project';

const step = (more: object = {}) => ({ name: 'work', image: 'busybox', script: 'make', ...more });
const taskOf = (more: object, spec: object = {}) => tekton('Task', { steps: [step(more)], ...spec });
const inline = (more: object) => run(undefined, [{ name: 'a', taskSpec: { steps: [step(more)] } }]);
const container = (more: object) => workflow({}, { name: 'main', container: { image: 'busybox', ...more } });
const brief = (findings) => findings.map(({ severity, rule, text }) => `${severity} ${rule} ${text}`);

/** The file after the first fix of its first finding. */
function fixed(content): string {
  const project = projectOf({ 'run.yaml': content });
  return textsAfter(project, remediesOf(project, project.findingsOf(FILE)[0])[0]).get(FILE);
}

describe('an unknown key', () => {
  const ref = { secretKeyRef: { name: 's', key: 'k', optinal: true } };
  it.each([
    ['workdir', taskOf({ workdir: '/' }), 'of an item of `steps`, so it is refused or silently dropped.'],
    ['optinal', inline({ env: [{ name: 'A', valueFrom: ref }] }), 'Did you mean `optional`?'],
    ['resources', taskOf({ resources: {} }), 'Did you mean `computeResources`?'],
    ['volumes', taskOf({ volumes: [] }), 'It belongs one level up.'],
    ['serviceAccountName', run(undefined, [task('a')], undefined, { serviceAccountName: 'x' }), '`taskRunTemplate`.'],
    ['lables', tekton('Task', { steps: [step()] }, { lables: {} }), 'Did you mean `labels`?'],
    ['runAsuser', container({ securityContext: { runAsuser: 1 } }), 'Did you mean `runAsUser`?'],
    ['emptydir', workflow({ volumes: [{ name: 'v', emptydir: {} }] }, pod('main')), 'Did you mean `emptyDir`?'],
    ['mutex', workflow({ synchronization: { mutex: { name: 'm' } } }, pod('main')), 'Use `mutexes`, which is a list.'],
  ])('%s', (key, file, advice) => {
    const findings = lint(file);
    expect(brief(findings)).toEqual([`error unknown-field ${key}`]);
    expect(findings[0].message).toContain(advice);
  });

  it('is the one finding, and not also what it leaves missing', () => {
    const text = toYaml(taskOf({ script: 'echo $(params.a)' }, { params: [{ name: 'a' }] }));
    for (const [key, typo] of ['params parms', 'image imag', 'steps stpes', 'spec spce'].map((one) => one.split(' ')))
      expect(brief(lint(text.replace(`${key}:`, `${typo}:`)))).toEqual([`error unknown-field ${typo}`]);
    expect(fixed(text.replace('params:', 'parms:'))).toBe(text);
  });

  it('stays `misplaced-field` if it is about time, also when that is suppressed', () => {
    const text = toYaml(taskOf({}, { timeout: '1h' }));
    expect(loud(lint(text))).toEqual(['error misplaced-field']);
    expect(lint(`# headroom: ignore-file misplaced-field\n${text}`)).toEqual([]);
  });

  it('is judged by the configured version', () => {
    const cron = (more: object) => argo('CronWorkflow', { ...more, workflowSpec: workflow({}, pod('main')).spec });
    const under = (argoVersion: string, file: object) => brief(lint(file, settingsOf({ argoVersion })));
    const [one, many] = [cron({ schedule: '0 * * * *' }), cron({ schedules: ['0 * * * *'] })];
    expect([under('3.7', one), under('3.6', many)]).toEqual([[], []]);
    expect(under('4.0', one)).toEqual(['error unknown-field schedule']);
    expect(under('3.5', many)).toEqual(['warning unknown-field schedules']);
  });

  it('is no error where the engine takes it', () => {
    expect(lint(inline({ WorkingDir: '/' }))).toEqual([]);
    const steps = [[call('leaf', 'leaf', { continueOn: { faild: true } })]];
    expect(loud(lint(workflow({}, { name: 'main', steps }, pod('leaf'))))).toEqual(['warning unknown-field']);
  });
});

describe('a wrong type', () => {
  const text = toYaml(container({ env: [{ name: 'A', value: 'VALUE' }], tty: 'TTY', args: ['ARG'] })).replace(
    'TTY',
    'true',
  );
  it.each([
    ['VALUE', '8080', '"8080"'],
    ['VALUE', 'no', '"no"'],
    ['VALUE', '{{workflow.name}}', '"{{workflow.name}}"'],
    ['true', '"true"', 'true'],
  ])('%s as %s', (mark, wrong, right) => {
    expect(brief(lint(text.replace(mark, wrong)))).toEqual([`error invalid-value ${wrong}`]);
    expect(fixed(text.replace(mark, wrong))).toBe(text.replace(mark, right));
  });

  it.each([
    ['ARG', 'echo done: yes', 'colon'],
    ['true', '"{{workflow.name}}"', 'A variable cannot stand here.'],
    ['\n          - ARG', ' ARG', 'must be a list'],
    ['\n          - ARG', ' "hello {{workflow.name}}"', 'must be a list'],
  ])('%j as %s', (mark, wrong, advice) => {
    expect(lint(text.replace(mark, wrong))).toMatchObject([
      { rule: 'invalid-value', message: expect.stringContaining(advice) },
    ]);
  });

  it.each(['{{ .Values.tty }}', '${TTY}', '{{ item }}', '{{ printf "{{workflow.name}}" | quote }}'])(
    'is not known of %s',
    (placeholder) => {
      expect(lint(text.replace('true', placeholder))).toEqual([]);
    },
  );

  it.each([
    ...[true, '', 'G1i', '1GB'].map((storage) => [storage, ['error invalid-value']]),
    ...[1, '1Gi', '__SIZE__'].map((storage) => [storage, []]),
  ])('for a quantity of %j gives %j', (storage, expected) => {
    const workspaces = [{ name: 'w', volumeClaimTemplate: { spec: { resources: { requests: { storage } } } } }];
    expect(loud(lint(tekton('TaskRun', { workspaces, taskRef: { name: 'a' } })))).toEqual(expected);
  });

  it('is found in a file with no timing, and in JSON', () => {
    const file = taskOf({ args: [1] });
    expect(brief(lint(file))).toEqual(['error invalid-value 1']);
    expect(brief(lint(JSON.stringify(file)))).toEqual(['error invalid-value 1']);
  });
});

it('asks for what the pod needs', () => {
  const selector = { secretKeyRef: { name: 'token' } };
  expect(lint(container({ env: [{ name: 'A', valueFrom: selector }] }))[0].message).toContain(
    '`secretKeyRef` has no `key`',
  );
});

it('gives a key written twice as an error where the engine refuses it', () => {
  const text = toYaml(container({})).replace('image: busybox', 'image: a\n        image: b');
  expect(brief(lint(text))).toEqual(['error invalid-value image']);
});

describe('a kind', () => {
  const of = (apiVersion: string, kind?: string) => ({ ...taskOf({}), apiVersion, kind });
  it.each([
    [of('tekton.dev/v1', 'Pipelinerun'), 'Did you mean `PipelineRun`?'],
    [of('tekton.dev/v1', 'Taks'), 'Did you mean `Task`?'],
    [of('argoproj.io/v1alpha1', 'WorkflowTempalte'), 'Did you mean `WorkflowTemplate`?'],
    [of('argoproj.io/v1', 'Workflow'), 'It is in `argoproj.io/v1alpha1`.'],
    [of('tekton.dev/v1'), 'no `kind`'],
  ])('that is nearly right is an error: %#', (file, advice) => {
    expect(lint(file)).toMatchObject([{ rule: 'invalid-value', message: expect.stringContaining(advice) }]);
  });

  it.each(['Application', 'Rollout', 'WorkflowEventBinding', 'WorkflowTaskSet'])('such as %s is left alone', (kind) => {
    expect(lint(of('argoproj.io/v1alpha1', kind))).toEqual([]);
  });
});

it('leaves a Kustomize patch alone, and what it may add to its target', () => {
  const base = taskOf({ script: 'echo $(params.added)', workdir: '/' });
  const project = projectOf({
    'kustomization.yaml': 'resources: [run.yaml]\npatches: [{path: patch.yaml}]\n',
    'run.yaml': base,
    'patch.yaml': tekton('Task', { params: [{ name: 'added' }], steps: [{ name: 'work', gone: null }] }),
  });
  expect(brief(findingsIn(project))).toEqual(['error unknown-field workdir']);
  expect(findingsIn(project, '/repo/patch.yaml')).toEqual([]);
});

it('says in a message what its fixes would change', () => {
  const [found] = lint(run({ pipeline: '10m' }, [task('a', 'make', { timeout: '1h' })]));
  expect(withAdvice(found)).toBe(
    `${found.message} To fix it, raise timeouts.pipeline to 1h, or set the timeout of a to 10m.`,
  );
});
