// Settings that we say cannot act, on the real controllers.
import { afterAll, describe, expect, it } from 'vitest';
import { work } from '../support/default-cases';
import { argo, lint, loud, run, verdicts, workflow } from '../support/project';
import { deleteNamespaces, ended, podsOf, start, step } from './runs';

afterAll(deleteNamespaces, 120_000);

describe.concurrent('`templateRef`', () => {
  const lender = (spec: object, template: object) =>
    argo('WorkflowTemplate', { entrypoint: 'build', ...spec, templates: [template] }, 'lib');
  const caller = (spec: object = {}, more: object = {}) =>
    workflow(spec, {
      name: 'main',
      steps: [[{ name: 'go', templateRef: { name: 'lib', template: 'build' }, ...more }]],
    });
  const idle = ['info ineffective-setting'];
  const pause = (value: string) => ({ parameters: [{ name: 'pause', value }] });

  it.each([
    [
      "ends at the caller's deadline",
      [
        lender({ activeDeadlineSeconds: 900 }, work('build', 'sleep $(echo 300)')),
        caller({ activeDeadlineSeconds: 40 }),
      ],
      'Failed',
      undefined,
    ],
    [
      'outlasts its own deadline',
      [lender({ activeDeadlineSeconds: 5 }, work('build', 'sleep $(echo 25)')), caller()],
      'Succeeded',
      idle,
    ],
    [
      'outlasts its `templateDefaults`',
      [lender({ templateDefaults: { timeout: '5s' } }, work('build', 'sleep $(echo 25)')), caller()],
      'Succeeded',
      idle,
    ],
    ['is not retried', [lender({ retryStrategy: { limit: 2 } }, work('build', 'false')), caller()], 'Failed', idle],
    [
      "sees the caller's workflow parameters",
      [
        lender({ arguments: pause('900') }, work('build', 'sleep {{workflow.parameters.pause}}', { timeout: '4m' })),
        caller({ arguments: pause('1') }),
      ],
      'Succeeded',
      [],
    ],
  ])('%s', async (_, documents, phase, expected = ['warning unreachable-timeout']) => {
    expect(verdicts(lint(documents))).toEqual(expected);
    const ran = await ended(await start(documents));
    expect([ran.status.phase, podsOf(ran).length]).toEqual([phase, 1]);
  });
});

it.concurrent.each([
  ['OnError', 'lastRetry.status == "Failed" && asInt(lastRetry.exitCode) == 75', 1],
  ['OnError', 'asInt(lastRetry.exitCode) in [75, 143]', 1],
  ['Always', 'asInt(lastRetry.exitCode) in [75, 143]', 2],
  [undefined, 'lastRetry.exitCode == "75"', 2],
])('the policy %s with %s gives %i attempts', async (retryPolicy, expression, attempts) => {
  const file = workflow({}, work('main', 'exit 75', { retryStrategy: { limit: 1, retryPolicy, expression } }));
  expect(loud(lint(file))).toEqual(attempts > 1 ? [] : ['warning ineffective-setting']);
  expect(podsOf(await ended(await start([file])))).toHaveLength(attempts);
});

it.concurrent.each([
  ['fails before it writes', 'exit 1', true],
  ['fails after it has written', 'printf 1 > $(results.lease.path); exit 1', false],
])('a finally task whose result is of a task that %s', async (_, script, isSkipped) => {
  const take = { name: 'take', taskSpec: { results: [{ name: 'lease' }], steps: [step(script)] } };
  const release = {
    name: 'release-lease',
    params: [{ name: 'lease', value: '$(tasks.take.results.lease)' }],
    taskSpec: { params: [{ name: 'lease' }], steps: [step('true')] },
  };
  const file = run({ pipeline: '10m', tasks: '6m' }, [take], [release]);
  expect(verdicts(lint(file))).toEqual(['info finally-at-risk']);
  const { status } = await ended(await start([file]), 'pipelineruns');
  expect(status.skippedTasks ?? []).toMatchObject(isSkipped ? [{ name: 'release-lease' }] : []);
});
