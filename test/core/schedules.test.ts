import { describe, expect, it } from 'vitest';
import { hintsOf, hoverAt, lensesOf } from '../../core';
import { formatDuration } from '../../core/base';
import { gapsOf } from '../../core/engines/argo/schedule';
import { argo, FILE, lint, offsetOf, pod, projectOf, verdicts } from '../support/project';

it.each([
  [['*/15 * * * *'], '15m 15m'],
  [['*/7 * * * *'], '4m 7m'],
  [['@every 90s'], '1m30s 1m30s'],
  [['@daily'], '24h 24h'],
  [['0 9-17 * * 1-5'], '1h 64h'],
  [['0 0 * * 0,1'], '24h 144h'],
  [['@monthly'], '672h 744h'],
  [['0 0 31 * *'], '744h 1464h'],
  [['0 0 29 2 *'], '35064h 35064h'],
  // A day of the month or a day of the week.
  [['0 0 13 * 5'], '24h 168h'],
  [['0 * * * *', '10 3 * * *'], '10m 1h'],
  [['0 * * * *', '0 */2 * * *'], '1h 1h'],
  [['55 23 31 12 *', '0 0 * * 1'], '5m 168h'],
  [['0 0 30 2 *'], undefined],
  [['@every 1h', '0 * * * *'], undefined],
  [['CRON_TZ=Asia/Tokyo 0 0 * * *', '0 0 * * *'], undefined],
  [['often'], undefined],
  [[], undefined],
])('the gaps of %j are %s', (schedules, expected) => {
  const gaps = gapsOf(schedules);
  expect(gaps && `${formatDuration(gaps.shortest)} ${formatDuration(gaps.longest)}`).toBe(expected);
});

const cron = (concurrencyPolicy: string | undefined, main: object, more: object = {}, spec: object = {}) =>
  argo('CronWorkflow', {
    schedules: ['*/5 * * * *'],
    concurrencyPolicy,
    ...more,
    workflowSpec: { entrypoint: 'main', templates: [main], ...spec },
  });
const [slow, quick, timed] = [
  pod('main', 'sleep 480'),
  pod('main', 'sleep 60'),
  pod('main', 'make', { timeout: '20m' }),
];

describe('a run against its schedule', () => {
  it.each([
    ['Replace, too slow', cron('Replace', slow), ['error cannot-finish']],
    ['Replace, in time', cron('Replace', quick), []],
    ['Replace, a longer timeout', cron('Replace', timed), ['warning unreachable-timeout']],
    [
      'Replace, a longer deadline',
      cron('Replace', quick, {}, { activeDeadlineSeconds: 600 }),
      ['warning unreachable-timeout'],
    ],
    ['Replace, an equal deadline', cron('Replace', quick, {}, { activeDeadlineSeconds: 300 }), []],
    [
      'Replace, one gap is long enough',
      cron('Replace', slow, { schedules: ['0,5 * * * *'] }),
      ['warning cannot-finish'],
    ],
    [
      'Replace, a timeout that one gap has room for',
      cron('Replace', timed, { schedules: ['0,5 * * * *'] }),
      ['info unreachable-timeout'],
    ],
    ['Replace, an exit handler', cron('Replace', quick, {}, { onExit: 'main' }), ['info finally-at-risk']],
    [
      'Replace, an exit handler after an earlier deadline',
      cron('Replace', quick, {}, { onExit: 'main', activeDeadlineSeconds: 120 }),
      [],
    ],
    ['Replace, no gap is', cron('Replace', slow, { schedules: ['*/7 * * * *'] }), ['error cannot-finish']],
    ['Replace, with `when`', cron('Replace', slow, { when: '{{= true }}' }), []],
    ['Replace, suspended', cron('Replace', slow, { suspend: true }), []],
    ['Replace, a templated schedule', cron('Replace', slow, { schedules: ['{{ .Values.at }}'] }), []],
    ['Forbid, too slow', cron('Forbid', slow), ['warning cron-overlap']],
    ['Forbid, a longer timeout', cron('Forbid', timed), ['info cron-overlap']],
    ['Forbid, a longer deadline', cron('Forbid', quick, {}, { activeDeadlineSeconds: 600 }), ['info cron-overlap']],
    ['Forbid, an equal deadline', cron('Forbid', quick, {}, { activeDeadlineSeconds: 300 }), []],
    ['Forbid, no timeout', cron('Forbid', quick), []],
    ['no policy', cron(undefined, timed), ['info cron-overlap']],
    ['Allow, a longer timeout', cron('Allow', timed), []],
    ['Allow, too slow', cron('Allow', slow), ['info cron-overlap']],
  ])('%s', (_, file, expected) => {
    expect(verdicts(lint(file))).toEqual(expected);
  });

  it("does not take the controller's deadline for the length of a run", () => {
    const data = { workflowDefaults: 'spec: {activeDeadlineSeconds: 86400}' };
    const defaults = { apiVersion: 'v1', kind: 'ConfigMap', data };
    expect(lint([defaults, cron('Forbid', quick)])).toEqual([]);
    expect(lint([defaults, cron('Forbid', timed)])[0].message).toContain('may take 20m');
  });

  it('says that Forbid may only delay a start, with `startingDeadlineSeconds`', () => {
    expect(lint(cron('Forbid', slow, { startingDeadlineSeconds: 240 }))[0].message).toContain('drops or delays');
    expect(lint(cron('Forbid', slow, { startingDeadlineSeconds: 0 }))[0].message).toContain('drops the starts');
  });

  it('follows `workflowTemplateRef`', () => {
    const template = argo('WorkflowTemplate', { entrypoint: 'main', templates: [slow] }, 'base');
    const spec = { workflowTemplateRef: { name: 'base' }, entrypoint: undefined, templates: undefined };
    expect(verdicts(lint([template, cron('Replace', slow, {}, spec)]))).toEqual(['error cannot-finish']);
  });

  it.each([
    ['Replace', 'replaced after 5m', '`Replace` ends a run'],
    ['Forbid', 'next start after 5m', 'a start is dropped'],
  ])('%s shows in the hint, the lens and the hover', (policy, brief, sentence) => {
    const project = projectOf({ 'run.yaml': cron(policy, quick) });
    expect(hintsOf(project, FILE).map(({ label }) => label)).toEqual([brief]);
    expect(lensesOf(project, FILE)[0].summary).toContain(brief);
    expect(JSON.stringify(hoverAt(project, FILE, offsetOf(project, '*/5')))).toContain(sentence);
  });
});
