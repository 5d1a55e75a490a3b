// The linter against what Argo really did.
import { expect, it } from 'vitest';
import { expectAsForecast } from '../support/forecast';
import { call, lint, pod, verdicts, workflow } from '../support/project';
import { recording, recordingsOf } from '../support/recordings';

const all = recordingsOf('argo');
const nodesOf = (name: string) => Object.values<any>(recording('argo', name).final()[0].status.nodes); // eslint-disable-line @typescript-eslint/no-explicit-any

it.each(all)('$name has the attempts and the cuts of its derivation', ({ input, final, settings }) => {
  expectAsForecast(input, final(), settings);
});

it('compares enough to mean something', () => {
  const results = all.map(({ input, final, settings }) => expectAsForecast(input, final(), settings));
  const total = (key: string): number => results.reduce((sum, result) => sum + Number(result[key]), 0);
  expect(total('attempts')).toBeGreaterThan(200);
  expect(total('cuts')).toBeGreaterThan(50);
  expect(total('series')).toBeGreaterThan(30);
  expect(total('ranOutOfTime')).toBeGreaterThan(35);
});

it.each([
  ['deadline-per-attempt', 'limit: 2', 'limit: 1', /attempts/],
  ['deadline-per-attempt', 'limit: 2', 'limit: 3', /attempts/],
  ['template-deadline', 'Seconds: 25', 'Seconds: 35', /the cut/],
  ['template-deadline', 'Seconds: 25', 'Seconds: 15', /the end/],
  ['template-timeout', 'timeout: 25s', 'timeout: 15s', /the end/],
  ['timeout-late-scheduling', 'timeout: 50s', 'timeout: 10s', /the end/],
  ['backoff-cap', ', cap: 30s', '', /the wait/],
])('%s does not pass for a file with %s changed', (name, from, to, complaint) => {
  const { input, final } = recording('argo', name);
  expect(() => expectAsForecast(input.replace(from, to), final())).toThrow(complaint);
});

it.each([
  ['timeout-two-seconds', ['error ineffective-setting']],
  ['timeout-one-second-continue-on', ['warning ineffective-setting']],
  ['timeout-three-seconds', ['error cannot-finish']],
  ['timeout-replaces-deadline', ['warning ineffective-setting']],
  ['timeout-over-workflow-deadline', ['warning unreachable-timeout', 'error cannot-finish']],
  ['pending-timeout', []],
  ['pending-timeout-retried', ['warning ineffective-setting']],
  ['pending-timeout-retried-mutex', []],
  ['pending-timeout-over-timeout', ['warning unreachable-timeout']],
  ['deadline-on-suspend', ['warning ineffective-setting']],
  ['backoff-without-limit', ['warning ineffective-setting']],
  ['backoff-max-duration', ['warning retries-overrun']],
  ['steps-within-deadline', ['info path-overrun']],
  ['retries-unbounded', ['info unbounded-retries']],
  ['inherited-retries-multiply', ['info nested-retries']],
  ['disruption-budget', ['warning blocks-drain']],
  ['cron-replace', ['info finally-at-risk', 'error cannot-finish']],
  ['cron-forbid', ['warning cron-overlap']],
  ['exit-handler-slow-start', ['error cannot-finish']],
  ['exit-handler-slow-start-retried', ['error cannot-finish', 'info finally-at-risk']],
  ['workflow-deadline-zero', ['error impossible-budget']],
])('%s gets %j', (name, expected) => {
  expect(verdicts(lint(recording('argo', name).input))).toEqual(expected);
});

it.each([
  ['inherited-retries-multiply', 4],
  ['default-retries-multiply', 4],
  ['nested-retries', 6],
])('%s ran its pod as often as the finding says', (name, times) => {
  expect(lint(recording('argo', name).input)[0].message).toContain(`= ${times} times`);
  expect(nodesOf(name).filter(({ type, templateName }) => type === 'Pod' && templateName === 'work')).toHaveLength(
    times,
  );
});

it('gives an error to each value that `argo lint` accepts and the controller cannot use', () => {
  const tasks = nodesOf('unusable-values').filter(({ name }) => /^[\w-]+\.[\w-]+$/.test(name));
  expect(tasks.map(({ phase }) => phase)).not.toContain('Succeeded');
  const errors = lint(recording('argo', 'unusable-values').input).filter(({ severity }) => severity === 'error');
  expect(errors).toHaveLength(tasks.length);
});

it("counts a container's retries as all its tries", () => {
  expect(nodesOf('container-set-retries')[0].message).toContain('exit code 3');
  expect(recording('argo', 'container-set-retries').input).toContain('retries: 3');
});

it('leaves alone a default pendingTimeout that only one template defeats', () => {
  const main = { name: 'main', steps: [[call('plain'), call('retried'), call('short')]] };
  const templates = [
    pod('plain'),
    pod('retried', 'make', { retryStrategy: { limit: 1 } }),
    pod('short', 'make', { timeout: '2m' }),
  ];
  expect(verdicts(lint(workflow({ templateDefaults: { pendingTimeout: '5m' } }, main, ...templates)))).toEqual([]);
});

it('tells of the risk to an exit handler whose strategy has no retries', () => {
  const handler = pod('tidy', 'make', { retryStrategy: { limit: 0 } });
  expect(verdicts(lint(workflow({ activeDeadlineSeconds: 600, onExit: 'tidy' }, pod('main'), handler)))).toEqual([
    'info finally-at-risk',
  ]);
});
