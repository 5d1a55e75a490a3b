import { beforeAll, describe, expect, it } from 'vitest';
import { accountOf, type Account } from '../../cluster/runs/account';
import { Run, RunStore } from '../../cluster/runs/store';
import { finalObjects, replayInto } from '../support/cluster-runs';
import { describeCluster } from '../support/cluster-vitest';

const RAN = 'Cleanup ran: cleanup.';
const LOST = 'Cleanup did not run: cleanup.';
const DERIVED = 'the tasks budget (20s: timeouts.pipeline less timeouts.finally)';
const PAST_DEADLINE = 'timeouts.tasks (25s) ran out. No task was cut: Tekton kept that clock running during cleanup.';
const overrun = (seconds: number): string[] => [
  'Out of time: timeouts.tasks (38s) ran out.',
  `hang: attempt 3 of 4 was cut after ${seconds}s by timeouts.tasks (38s), and attempt 4 never started.`,
  'Never started: after.',
];

/** The ending, then a part of each line. */
const EXPECTED: Record<string, [Account['ending'], ...string[]]> = {
  cancelled: ['stop', '(stop now, skip cleanup), not by a budget', 'attempt 1 of 2 was stopped', 'after', LOST],
  'cancelled-run-finally': ['stop', '(stop now, then clean up)', 'attempt 1 of 2 was stopped', 'after', RAN],
  'chain-overrun': ['budget', 'timeouts.tasks (40s) ran out', 'c was cut after 6s', 'Never started: d.', RAN],
  'child-timeout-pipeline': ['succeeded', 'Succeeded after 12s.', RAN],
  'child-timeout-small': ['succeeded', 'Succeeded', RAN],
  'child-timeout-tasks': ['succeeded', 'Succeeded', RAN],
  'child-timeout-tasks-v1.0.4': ['succeeded', 'Succeeded', RAN],
  'child-timeout-zero': ['succeeded', 'Succeeded', RAN],
  'default-cuts-task': ['timeout', 'because work timed out', 'work reached its timeout of 1m.'],
  'failure-stops-dag': ['failed', 'because fail failed', '(exit code 1)', 'attempt 2 of 2 succeeded', 'after', RAN],
  'finally-equal-pipeline': ['succeeded', 'Succeeded', RAN],
  'finally-past-tasks-deadline': ['budget', PAST_DEADLINE, RAN],
  'finally-past-tasks-deadline-v1.0.4': ['succeeded', 'Succeeded after 39s.', RAN],
  'finally-past-tasks-deadline-v1.12.2': ['budget', PAST_DEADLINE, 'Cleanup was still going when the run ended'],
  'finally-retries-overrun': ['budget', 'timeouts.finally (25s) ran out', 'attempt 3 of 4 was cut', 'did not succeed'],
  'issue-first': [
    'budget',
    'timeouts.tasks (5s) ran out, and then timeouts.pipeline (10s).',
    'work: attempt 1 of 3 was cut after 5s by timeouts.tasks (5s), and attempts 2 and 3 never started.',
    RAN,
  ],
  'issue-second': ['budget', 'timeouts.tasks (19s) ran out', 'attempt 2 of 3 was cut after 5s', RAN],
  'issue-second-orphan-pod': ['budget', 'timeouts.tasks (19s) ran out', 'a pod may have been left behind', RAN],
  'negative-retries': ['failed', '-1 should be >= 0: spec.retries', 'Never started: work.', LOST],
  'negative-task-timeout': ['failed', '-1m0s should be >= 0: spec.timeout', 'Never started: work.', LOST],
  'on-error-continue': ['succeeded', 'hang and fail allowed to fail', 'its timeout of 10s', 'exit code 1'],
  'oom-killed': ['memory', 'hog ran out of memory', 'attempt 2 of 2 ran out of memory in step run'],
  'pending-counts': [
    'timeout',
    'timed out',
    'attempt 2 of 2 reached its timeout of 10s while its pod was still pending',
  ],
  'per-attempt-timeout': ['timeout', 'hang timed out', 'attempt 3 of 3 reached its timeout of 12s', RAN],
  'pipeline-and-finally': ['budget', `${DERIVED} ran out`, `hang was cut after 20s by ${DERIVED}`, RAN],
  'pipeline-only': ['budget', 'timeouts.pipeline (20s) ran out.', 'by timeouts.pipeline (20s)', 'after', LOST],
  'results-and-matrix': ['succeeded', 'Succeeded', RAN],
  'retries-fit': ['succeeded', 'Succeeded', 'flaky: attempt 3 of 3 succeeded.', RAN],
  'retries-overrun': ['budget', ...overrun(8), RAN],
  'retries-overrun-v1.0.4': ['budget', ...overrun(7), RAN],
  'retries-overrun-v1.12.2': ['budget', ...overrun(8), LOST],
  'step-template-ref': ['failed', '(PipelineValidationFailed)', 'Never started: a and b.'],
  'step-timeout': [
    'timeout',
    'timed out',
    'slow: attempt 2 of 2 reached the timeout of step first',
    'tolerant reached',
  ],
  'stopped-run-finally': ['stop', '(let running tasks end, then clean up)', 'attempt 2 of 2 succeeded', 'after', RAN],
  'tasks-equal-pipeline': ['budget', 'timeouts.pipeline (20s) ran out.', 'hang was cut after 20s', LOST],
  'when-skip': ['succeeded', 'Succeeded', 'Skipped: guarded, consumer and downstream.'],
};

const recordings = (): string[] => Object.keys(EXPECTED);

describeCluster('the account of each recorded run', {}, (cluster) => {
  const runs = new Map<string, Run | undefined>();
  beforeAll(async () => {
    const to = cluster().connect();
    const namespace = await cluster().namespace('accounts');
    const uids = await Promise.all(
      recordings().map(async (name, index) => {
        const replay = replayInto(to, namespace, `r${index}-`);
        const [run, ...children] = finalObjects(name);
        const { uid } = (await replay(run)).metadata;
        await Promise.all(children.map(replay));
        return uid;
      }),
    );
    const store = new RunStore(to, namespace);
    await new Promise<void>((loaded) => {
      const release = store.listen(() => {
        if (!store.loaded) return;
        recordings().forEach((name, index) => runs.set(name, store.get(uids[index]!)));
        release();
        loaded();
      });
    });
  });

  it.each(recordings())('%s', (name) => {
    const [ending, ...parts] = EXPECTED[name]!;
    expect(accountOf(runs.get(name)!.state)).toMatchObject({
      ending,
      lines: parts.map((part) => expect.stringContaining(part)),
    });
  });
});

describe('an account with less to go on', () => {
  it('claims nothing about tasks whose TaskRuns have been pruned', () => {
    const [run] = finalObjects('retries-overrun');
    expect(accountOf(new Run(run).state)?.lines).toEqual([
      'Out of time: timeouts.tasks (38s) ran out.',
      'Never started: after.',
      'Cleanup started, but its result is not known: cleanup.',
    ]);
  });

  it.each([
    ['retries-overrun', 'budget'],
    ['cancelled', 'stop'],
    ['oom-killed', 'memory'],
    ['per-attempt-timeout', 'timeout'],
  ])('tells from the TaskRun of %s alone that it was %s', (name, ending) => {
    const [, ...children] = finalObjects(name);
    const work = children.find(({ metadata }) => metadata.labels?.['tekton.dev/memberOf'] === 'tasks')!;
    expect(accountOf(new Run(work).state)?.ending).toBe(ending);
  });

  it('does not blame a task that was allowed to fail', () => {
    const [run, ...children] = finalObjects('on-error-continue');
    run.status!.conditions = [{ type: 'Succeeded', status: 'False', reason: 'Failed' }];
    delete run.status!.pipelineSpec!.tasks!.find(({ name }) => name === 'hang')!.onError;
    expect(accountOf(new Run(run, children).state)?.summary).toBe('hang timed out');
  });
});
