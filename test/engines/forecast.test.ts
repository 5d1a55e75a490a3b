// Fresh runs on real controllers, against the linter's forecast.
import { randomBytes } from 'node:crypto';
import { expect, it } from 'vitest';
import { expectAsForecast } from '../support/forecast';
import { lint, loud } from '../support/project';
import { recording } from '../support/recordings';
import { perform } from './perform';

const namespace = (): string => `headroom-${randomBytes(4).toString('hex')}`;

it.concurrent.each([
  ['timeout-replaces-deadline', 'Succeeded'],
  ['timeout-two-seconds', 'Error'],
  ['retries-over-deadline', 'Failed'],
  ['backoff-max-duration', 'Failed'],
  ['inherited-retries-multiply', 'Failed'],
  ['one-template-two-timeouts', 'Failed'],
])('the workflow %s goes as forecast', async (name, phase) => {
  const { input } = recording('argo', name);
  const { items } = await perform(input, namespace());
  expect(items[0].status.phase).toBe(phase);
  expect(expectAsForecast(input, items).attempts).toBeGreaterThan(0);
});

it.concurrent.each([
  ['retries-fit', 'Succeeded', 3],
  ['retries-overrun', 'PipelineRunTimeout', 3],
  ['per-attempt-timeout', 'Failed', 3],
])('the pipeline %s goes as forecast', async (name, reason, attempts) => {
  const { input } = recording('tekton', name);
  const { items } = await perform(input, namespace());
  const retried = items.find(({ status }) => status.retriesStatus);
  expect([items[0].status.conditions[0].reason, retried.status.retriesStatus.length + 1]).toEqual([reason, attempts]);
  expect(loud(lint(input)).length > 0).toBe(reason !== 'Succeeded');
});
