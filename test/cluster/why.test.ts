// The report on every recorded run. The true causes are model-labelled, from what each input was written to do.
import { describe, expect, it } from 'vitest';
import { newestFailed, reportOn, savedSource } from '../../cluster/why';
import type { Cause } from '../../core/run';
import { momentsOf, recording, recordingsOf, type Engine } from '../support/recordings';

const reportOf = async (objects) => (await reportOn(savedSource(objects), objects[0])).report;
const whole = ({ final, podEvents }: ReturnType<typeof recording>) => reportOf([...final(), ...podEvents()]);

/** A name stands for each version's recording of it. Those that are not here succeeded. */
const TRUE_CAUSES: Record<Engine, Partial<Record<Cause, string>>> = {
  tekton: {
    'run-timeout': `chain-overrun child-pipeline-run-timeout child-pipeline-timeout finally-past-tasks-deadline
      finally-retries-overrun issue-first issue-second issue-second-orphan-pod pipeline-and-finally pipeline-only
      retries-overrun tasks-equal-pipeline`,
    'task-timeout': 'default-cuts-task per-attempt-timeout',
    'step-timeout': 'step-timeout',
    'never-started': 'exceeded-node-resources late-node no-node-in-budget pending-counts',
    'image-pull-failed': 'bad-image',
    'oom-killed': 'oom-killed oom-then-step',
    evicted: 'evicted-once',
    'step-failed': 'child-pipeline-fails failure-after-continue failure-stops-dag matrix-display-name',
    stopped:
      'cancelled cancelled-run-finally child-pipeline-cancelled cleanup-lacks-result stopped-lacks-result stopped-run-finally',
    invalid: 'missing-secret missing-task negative-retries negative-task-timeout step-template-ref',
  },
  argo: {
    'run-timeout': `backoff-over-deadline exit-handler-not-retried exit-handler-slow-start exit-handler-slow-start-retried
      hooks-after-deadline loop-parallelism retries-over-deadline retries-without-timeout step-handler-holds-up
      steps-over-deadline suspend-over-deadline suspended-past-deadline timeout-over-workflow-deadline workflow-deadline
      workflow-deadline-zero workflow-defaults workflow-parallelism workflow-template-ref`,
    'task-timeout': `compressed-nodes compressed-nodes-zstd container-set-over-deadline deadline-per-attempt
      exit-handler-timeout http-timeout max-duration-cuts-retry one-template-two-timeouts policy-on-error
      template-deadline template-timeout timeout-late-scheduling timeout-one-second-continue-on timeout-three-seconds
      timeout-two-seconds timeout-two-seconds-retried`,
    'never-started': `missing-secret never-scheduled pending-timeout pending-timeout-over-timeout
      pending-timeout-retried-mutex quota-over-deadline template-mutex-timeout`,
    'image-pull-failed': 'bad-image bad-image-workflow-deadline',
    'oom-killed': 'oom-killed',
    evicted: 'evicted evicted-on-failure evicted-past-max-duration evicted-steps-on-error',
    'step-failed': `application-deadline-message backoff-cap backoff-max-duration backoff-without-limit
      container-set-retries continue-on-failure default-retries-multiply defaults-merge-by-field depends-absorbs-failure
      exit-handler-fails inherited-retries-multiply max-duration-on-steps nested-retries policy-expression
      policy-on-transient-error spec-strategy-is-whole`,
    stopped: `artifact-gc cron-replace handler-in-template-ref never-scheduled-deadline never-scheduled-retried
      pending-timeout-retried retries-unbounded stop stop-handler-lacks-output stop-queued stop-step-handlers
      stop-task-handlers suspended-stop terminate terminate-queued`,
    invalid: 'missing-template-ref missing-workflow-template steps-fail-alone unusable-values',
  },
};

/** Before 1.2, the tasks clock stopped when the tasks were done. */
const SUCCEEDED_THEN = 'finally-past-tasks-deadline-v1.0.4';

it.each([...recordingsOf('tekton'), ...recordingsOf('argo')])(
  'the first cause of $engine $name is the true one',
  async (recorded) => {
    const name = recorded.name === SUCCEEDED_THEN ? '' : recorded.name.replace(/-v[\d.]+$/, '');
    const [expected] =
      Object.entries(TRUE_CAUSES[recorded.engine]).find(([, names]) => names.split(/\s+/).includes(name)) ?? [];
    const report = await whole(recorded);
    expect(report.causes[0]?.id).toBe(expected);
    expect(report.ending === 'succeeded').toBe(!expected);
    expect(JSON.stringify(report)).not.toMatch(/undefined|NaN|\[object/);
    for (const { start, end } of report.time.rows.flatMap(({ stretches }) => stretches))
      expect([0, start, end, report.time.end]).toEqual([0, start, end, report.time.end].sort((a, b) => a - b));
  },
);

it('does not call a build slow that waited most of its timeout for a node', async () => {
  const { causes, time, aftermath, evidence, advice } = await whole(recording('tekton', 'late-node-v1.15.0'));
  expect(causes).toMatchObject([
    { id: 'never-started', task: 'build', step: null },
    { id: 'task-timeout', task: 'build', step: 'compile' },
  ]);
  expect(causes[0].message).toMatch(
    /^build was not slow: it worked for 28s, after waiting 1m2s of its 1m30s for a node/,
  );
  expect(time.rows.map(({ label }) => label)).toEqual([
    'fetch',
    'build',
    'step restore',
    'step compile',
    'notify (cleanup)',
  ]);
  expect(time.rows[1].text).toBe('1m2s Pending, 28s at work, timed out');
  expect(aftermath).toEqual(['Never started: deploy.', 'Cleanup ran: notify.']);
  expect(evidence!.events.map(({ reason }) => reason)).toContain('FailedScheduling');
  expect(advice).toMatch('node selector');
});

it.each<[Engine, string, string, string | null]>([
  ['tekton', 'failure-after-continue-v1.15.0', 'check', 'test'],
  ['tekton', 'oom-then-step-v1.15.0', 'build', 'hog'],
  ['tekton', 'matrix-display-name-v1.15.0', 'test (browser: safari)', 'run'],
  ['tekton', 'child-pipeline-fails-v1.15.0', 'inner/build', 'compile'],
  ['tekton', 'retries-overrun', 'hang', 'run'],
  ['argo', 'depends-absorbs-failure', 'ship', null],
  ['argo', 'steps-fail-alone', 'release', null],
  ['argo', 'timeout-one-second-continue-on', 'hasty', null],
])('names the task and the step in %s %s', async (engine, name, task, step) => {
  expect((await whole(recording(engine, name))).causes[0]).toMatchObject({ task, step });
});

describe('with less to go on', () => {
  it('says that a cause is a guess once the events have expired', async () => {
    const { causes } = await reportOf(recording('argo', 'bad-image').final());
    expect(causes[0].message).toMatch(/most likely for an image .* no event is left to rule out/);
  });

  it('takes exit code 255 for an eviction only if the pod is known to be gone', async () => {
    const objects = recording('tekton', 'evicted-once-v1.15.0').final();
    const stranger =
      recording('tekton', 'failure-stops-dag')
        .final()
        .find(({ kind }) => kind === 'Pod') ?? recording('argo', 'bad-image').final()[1];
    expect(await reportOf(objects)).toMatchObject({
      causes: [{ id: 'step-failed' }],
      notes: [expect.stringContaining('holds no pods')],
    });
    expect((await reportOf([...objects, stranger])).causes).toMatchObject([
      { id: 'evicted', message: expect.stringContaining('most likely') },
    ]);
  });

  it('names the tasks whose TaskRuns are missing, and blames none of them', async () => {
    const { causes, notes } = await reportOf(recording('tekton', 'oom-then-step-v1.15.0').final().slice(0, 1));
    expect(causes).toMatchObject([{ task: null, step: null }]);
    expect(notes).toContainEqual(expect.stringMatching(/^Nothing is known of build/));
  });
});

describe('from files that are not quite what kubectl printed', () => {
  const recorded = recording('tekton', 'oom-then-step-v1.15.0');

  it('takes a null for an absent field', async () => {
    const objects = recorded.final();
    Object.assign(objects.at(-1).spec.containers[0], { env: null });
    Object.assign(objects.at(-1).status, { initContainerStatuses: null });
    expect((await reportOf(objects)).causes).toMatchObject([{ id: 'oom-killed', task: 'build' }]);
  });

  it('keeps the latest of an object that was saved twice, in either order', async () => {
    const twice = recording('tekton', 'bad-image-v1.15.0');
    const early = momentsOf(twice).findLast(({ objects }) => !objects[1]?.status?.completionTime)!.objects;
    for (const objects of [
      [...early, ...twice.final()],
      [...twice.final(), ...early],
    ]) {
      const source = savedSource(objects);
      const { report } = await reportOn(source, source.runs[0]!);
      expect(report.causes).toMatchObject([{ id: 'image-pull-failed', task: 'build' }]);
      expect(report.time.rows.map(({ label }) => label)).toEqual(['build']);
    }
  });
});

describe('on a run that is going', () => {
  const causesOver = async (engine: Engine, name: string) => {
    const reports = await Promise.all(momentsOf(recording(engine, name)).map(({ objects }) => reportOf(objects)));
    return [
      ...new Set(reports.filter(({ ending }) => ending === 'running').flatMap(({ causes }) => causes[0]?.id ?? [])),
    ];
  };

  it.each<[Engine, string, ...Cause[]]>([
    ['argo', 'bad-image', 'image-pull-failed'],
    ['argo', 'never-scheduled', 'never-started'],
    ['argo', 'workflow-mutex', 'never-started'],
    ['argo', 'evicted-always'],
    ['tekton', 'bad-image-v1.15.0', 'image-pull-failed'],
    ['tekton', 'retries-fit'],
    ['tekton', 'results-and-matrix'],
  ])('%s %s', async (engine, name, ...expected) => {
    expect(await causesOver(engine, name)).toEqual(expected);
  });
});

it('takes the newest run that failed, before a newer one that was stopped or succeeded', () => {
  const [older, newer, stopped, fine] = ['bad-image', 'missing-secret', 'stop-task-handlers', 'dag-target'].map(
    (name) => recording('argo', name).final()[0],
  );
  expect([
    newestFailed([older, stopped, newer, fine]),
    newestFailed([older, stopped]),
    newestFailed([stopped, fine]),
    newestFailed([fine]),
  ]).toEqual([newer, older, stopped, undefined]);
});
