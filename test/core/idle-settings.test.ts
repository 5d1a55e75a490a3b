// Settings that are written and cannot act.
import { describe, expect, it } from 'vitest';
import type { Project } from '../../core';
import { argo, call, FILE, findingsIn, lint, pod, projectOf, run, settingsOf, task } from '../support/project';
import { toYaml, verdicts, workflow } from '../support/project';

describe('a file that a template wraps', () => {
  const tasks = [task('build', 'make\nsleep 7200\n')];
  const file = toYaml(run({ pipeline: '30m' }, tasks));
  const other = toYaml(run(undefined, [task('test')]));

  it.each([
    ['if', `{{ if .Values.on }}\n${file}{{ end }}\n`],
    ['trimmed and nested', `{{- if .Values.on -}}\n{{- range .Values.all }}\n---\n${file}{{- end }}\n{{- end -}}`],
    ['Jinja', `{% if on %}\n${file}{% endif %}\n`],
    ['each document', `{{ if .A }}\n${file}{{ end }}\n---\n{{ if .B }}\n${other}{{ end }}\n`],
    ['the next document', `${file}{{- if .B }}\n# Optional.\n---\n${other}{{- end }}\n`],
    ['two branches', `{{ if .A }}\n---\n${file}{{ else }}\n---\n${other}{{ end }}\n`],
  ])('keeps its findings: %s', (_, text) => {
    expect(verdicts(lint(text))).toEqual(['error cannot-finish']);
  });

  it.each([
    ['a line of output', `{{ if .A }}\n${file}{{ include "more" . }}\n{{ end }}\n`],
    ['a conditional key', `${other.replace('make', 'sleep 7200')}{{ if .A }}\n  timeouts: {pipeline: 3h}\n{{ end }}\n`],
  ])('is still open to %s', (_, text) => {
    expect(verdicts(lint(text)).filter((verdict) => verdict.startsWith('error'))).toEqual([]);
  });
});

describe('`templateRef`', () => {
  const lender = (spec: object, more: object = {}) =>
    argo(
      'WorkflowTemplate',
      { entrypoint: 'build', ...spec, templates: [pod('build', 'make', more), pod('notify')] },
      'lib',
    );
  const caller = (spec: object, template = 'build') =>
    workflow(spec, { name: 'main', steps: [[{ name: 'go', templateRef: { name: 'lib', template } }]] });
  const [long, short] = [{ activeDeadlineSeconds: 7200 }, { activeDeadlineSeconds: 120 }];

  it.each([
    ['a shorter deadline', lender(long), caller(short), ['warning unreachable-timeout']],
    ['no deadline', lender(long), caller({}), ['info ineffective-setting']],
    ['as long a deadline', lender(long), caller(long), []],
    [
      'the one template that calls the rest',
      argo(
        'WorkflowTemplate',
        { ...long, templates: [pod('make'), { name: 'build', steps: [[call('make')]] }] },
        'lib',
      ),
      caller(short),
      ['warning unreachable-timeout'],
    ],
    ['one of two that call nothing', lender({ ...long, entrypoint: undefined }), caller(short), []],
    ['a helper', lender(long), caller(short, 'notify'), []],
    ['a timeout that fits', lender(long, { timeout: '1m' }), caller(short), []],
    ['retries left behind', lender({ retryStrategy: { limit: 2 } }), caller({}), ['info ineffective-setting']],
    [
      'a default left behind',
      lender({ templateDefaults: { timeout: '5m' } }),
      caller({}),
      ['info ineffective-setting'],
    ],
    [
      'a default made up for',
      lender({ templateDefaults: { timeout: '5m' } }),
      caller({ templateDefaults: { timeout: '9m' } }),
      [],
    ],
    ['`workflowTemplateRef`', lender(long), argo('Workflow', { ...short, workflowTemplateRef: { name: 'lib' } }), []],
  ])('with %s', (_, one, other, expected) => {
    expect(verdicts(lint([one, other]))).toEqual(expected);
  });
});

describe("a template's parameter default", () => {
  const pause = (value: string) => ({ parameters: [{ name: 'pause', value }] });
  const lib = (spec: object, main: object) =>
    argo('WorkflowTemplate', { entrypoint: 'main', activeDeadlineSeconds: 60, ...spec, templates: [main] }, 'lib');
  const global = lib({ arguments: pause('90') }, pod('main', 'sleep {{workflow.parameters.pause}}'));
  const input = lib({}, pod('main', 'sleep {{inputs.parameters.pause}}', { inputs: pause('90') }));
  const made = (spec: object = {}) => argo('Workflow', { workflowTemplateRef: { name: 'lib' }, ...spec });
  const borrows = (more: object, spec: object = {}) =>
    workflow(spec, {
      name: 'main',
      steps: [[{ name: 'go', templateRef: { name: 'lib', template: 'main' }, ...more }]],
    });
  const given = { arguments: pause('5') };
  const isJudged = (project: Project) =>
    project.analysesOf(FILE)[0].findings.some(({ rule }) => rule === 'cannot-finish');

  it.each([
    ['no caller', global, [], true],
    ['a workflow that passes it', global, [made(given)], false],
    ['one that does not, too', global, [made(given), made()], true],
    [
      'a CronWorkflow',
      global,
      [argo('CronWorkflow', { schedules: ['@daily'], workflowSpec: made(given).spec })],
      false,
    ],
    ['a borrower, whose parameters it gets', global, [borrows({}, given)], false],
    ['a workflow that passes its input', input, [made(given)], false],
    ['a step that passes its input', input, [borrows(given)], false],
    ['a step that does not', input, [borrows({}, given)], true],
    ['only a run that has been', global, [{ ...made(given), status: { startedAt: '2026-01-01T00:00:00Z' } }], true],
  ])('with %s', (_, template, callers, expected) => {
    expect(isJudged(projectOf({ 'run.yaml': template, 'callers.yaml': callers }))).toBe(expected);
  });

  it.each([
    [
      'a list that a chart extends',
      'parameters:\n      - {name: other, value: a}\n      {{- toYaml .Values.more | nindent 6 }}',
    ],
    ['arguments that a chart writes', '{{- toYaml .Values.arguments | nindent 4 }}'],
    ['a name that a chart decides', 'parameters: [{name: "{{ .Values.name }}", value: a}]'],
  ])('is unknown to a workflow with %s', (_, text) => {
    for (const template of [global, input])
      expect(lint(`${toYaml([template, made()])}  arguments:\n    ${text}\n`)).toEqual([]);
  });

  it('is judged again when its callers change', () => {
    const project = projectOf({ 'run.yaml': global });
    expect(isJudged(project)).toBe(true);
    project.setFile('/repo/caller.yaml', toYaml(made(given)));
    expect(findingsIn(project)).toEqual([]);
    project.setFile('/repo/caller.yaml', undefined);
    expect(isJudged(project)).toBe(true);
  });
});

describe('a policy against its expression', () => {
  const retried = (retryPolicy: string | undefined, expression: string) =>
    workflow({}, pod('main', 'make', { retryStrategy: { limit: 2, retryPolicy, expression } }));

  it.each([
    ['OnError', 'lastRetry.status == "Failed"', 'never retried'],
    ['OnError', `'Failed' == lastRetry.status and lastRetry.message matches 'a || b'`, 'never retried'],
    ['OnError', 'asInt(lastRetry.exitCode) in [2, 75]', 'never retried'],
    ['OnError', 'lastRetry.exitCode == "1"', 'never retried'],
    ['OnFailure', '!(lastRetry.status == "Failed")', 'never retried'],
    ['OnFailure', '(lastRetry.status != "Failed")', 'never retried'],
    [
      'OnFailure',
      'lastRetry.status == "Error" or (lastRetry.status == "Failed" and asInt(lastRetry.exitCode) > 1)',
      'that part',
    ],
    ['OnError', 'asInt(lastRetry.exitCode) == 143', undefined],
    ['OnError', 'asInt(lastRetry.exitCode) > 1', undefined],
    ['OnError', 'lastRetry.status in ["Error", "Failed"]', 'that part'],
    ['OnError', 'asInt(lastRetry.exitCode) in [1, 143]', 'that part'],
    ['OnFailure', '(lastRetry.status == "Error" || lastRetry.status == "Failed") && asInt(retries) < 2', 'that part'],
    ['OnFailure', 'asInt(lastRetry.exitCode) in [1, 143] && lastRetry.status not in ["Error"]', undefined],
    ['OnError', 'lastRetry.status == "Failed" ? false : true', undefined],
    ['OnError', 'lastRetry.message contains "lastRetry.status == \\"Failed\\""', undefined],
    ['OnFailure', 'lastRetry.status == "Failed" && asInt(lastRetry.exitCode) == 75', undefined],
    ['Always', 'lastRetry.status == "Error"', undefined],
    [undefined, 'lastRetry.status == "Error"', undefined],
  ])('%s with %s', (policy, expression, outcome) => {
    const messages = lint(retried(policy, expression)).map(({ message }) => message);
    expect(messages).toEqual(outcome ? [expect.stringContaining(outcome)] : []);
  });

  it('knows the default policy before 3.5', () => {
    const file = retried(undefined, 'lastRetry.status == "Error"');
    expect(verdicts(lint(file, settingsOf({ argoVersion: '3.4' })))).toEqual(['warning ineffective-setting']);
  });
});

describe('a finally task that uses a result', () => {
  const lease = { name: 'lease', value: '$(tasks.take.results.lease)' };
  const status = (operator: string, value: string) => [{ input: '$(tasks.take.status)', operator, values: [value] }];

  it.each([
    ['cleans up', 'tear-down', {}, true],
    ['reads the status', 'tell', { params: [lease, { name: 'how', value: '$(tasks.status)' }] }, true],
    ['is for failures', 'tell', { when: status('in', 'Failed') }, true],
    ['collects logs', 'collect-logs', {}, true],
    [
      'is named by its Task',
      'last',
      { taskRef: { resolver: 'hub', params: [{ name: 'name', value: 'send-to-slack' }] } },
      true,
    ],
    ['only shows it', 'show-sbom', {}, false],
    ['is for success', 'tear-down', { when: status('in', 'Succeeded') }, false],
    ['is not for failures', 'tear-down', { when: status('notin', 'Failed') }, false],
  ])('and %s', (_, name, more, isReported) => {
    const cleanup = { name, taskRef: { name: 'other' }, params: [lease], ...more };
    const file = run({ pipeline: '1h', tasks: '40m' }, [{ name: 'take', taskRef: { name: 'take' } }], [cleanup]);
    expect(lint(file).map(({ text }) => text)).toEqual(isReported ? ['take'] : []);
  });
});
