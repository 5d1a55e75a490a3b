// What a CronWorkflow's policy does to a run that outlasts its gap.
import { afterAll, expect, it } from 'vitest';
import { work } from '../support/default-cases';
import { argo, lint, verdicts } from '../support/project';
import { kubectl } from './cluster';
import { deleteNamespaces, hasEnded, podsOf, start, until } from './runs';

afterAll(deleteNamespaces, 120_000);

const pause = (name: string, seconds: number) => ({ name, suspend: { duration: `${seconds}s` } });
const cron = (concurrencyPolicy: string | undefined, templates: object[], spec: object = {}, more: object = {}) =>
  argo('CronWorkflow', {
    schedules: ['* * * * *'],
    concurrencyPolicy,
    ...more,
    workflowSpec: { entrypoint: 'main', templates, ...spec },
  });
const seconds = (time: string): number => Date.parse(time) / 1000;
const slotOf = ({ metadata }): number => seconds(metadata.annotations['workflows.argoproj.io/scheduled-time']);

/** Its runs, once the first has ended and a second has begun. */
async function runsOf(file: object) {
  const namespace = await start([file]);
  const runs = await until(namespace, 'workflows', ([first, second]) => hasEnded(first) && second);
  await kubectl(['delete', 'cronworkflows', '--all', '-n', namespace]);
  return runs;
}

it.concurrent('Replace ends a run at the next start, without its exit handler', async () => {
  const file = cron('Replace', [work('main', 'sleep 100'), work('tidy')], { onExit: 'tidy' });
  expect(verdicts(lint(file)).sort()).toEqual(['error cannot-finish', 'info finally-at-risk']);
  const [first] = await runsOf(file);
  expect(first.status).toMatchObject({ phase: 'Failed', message: expect.stringContaining('Terminate') });
  expect(podsOf(first).filter(({ phase }) => phase === 'Succeeded')).toEqual([]);
});

it.concurrent('Replace ends an exit handler too', async () => {
  const file = cron('Replace', [pause('main', 1), work('tidy', 'sleep 100')], { onExit: 'tidy' });
  expect(verdicts(lint(file))).toContain('error cannot-finish');
  const [first] = await runsOf(file);
  expect(podsOf(first)).toMatchObject([{ templateName: 'tidy', phase: 'Failed' }]);
  expect(first.status.phase).toBe('Failed');
});

it.concurrent('Forbid drops the starts during a run', async () => {
  const file = cron('Forbid', [pause('main', 70)]);
  expect(verdicts(lint(file))).toEqual(['warning cron-overlap']);
  const [first, second] = await runsOf(file);
  expect([first.status.phase, slotOf(second) - slotOf(first)]).toEqual(['Succeeded', 120]);
});

it.concurrent('Forbid starts the last of them late, within `startingDeadlineSeconds`', async () => {
  const file = cron('Forbid', [pause('main', 70)], {}, { startingDeadlineSeconds: 55 });
  expect(lint(file)[0].message).toContain('delays');
  const [first, second] = await runsOf(file);
  expect(slotOf(second) - slotOf(first)).toBe(60);
  expect(seconds(second.metadata.creationTimestamp)).toBeGreaterThanOrEqual(seconds(first.status.finishedAt));
});

it.concurrent('with no policy, runs overlap', async () => {
  const file = cron(undefined, [pause('main', 70)]);
  expect(verdicts(lint(file))).toEqual(['info cron-overlap']);
  const [first, second] = await runsOf(file);
  expect(first.status.phase).toBe('Succeeded');
  expect(seconds(second.metadata.creationTimestamp)).toBeLessThan(seconds(first.status.finishedAt));
});
