import { beforeAll, describe, expect, it } from 'vitest';
import { Run } from '../../cluster/runs/run';
import { RunStore } from '../../cluster/runs/store';
import { explainRun, type RunExplanation } from '../../core/run';
import { finalObjects, replayInto } from '../support/cluster-runs';
import { describeCluster } from '../support/cluster-vitest';
import { recording, recordingsOf, runIn } from '../support/recordings';

const RAN = 'Cleanup ran: cleanup.';
const LOST = 'Cleanup did not run: cleanup.';
const DERIVED = 'the tasks budget (20s: timeouts.pipeline 50s − timeouts.finally 30s)';
const TIDIED = 'Cleanup ran: tidy.';
const NOTHING_CUT = 'ran out. No task was cut, but passing that budget fails the run all the same.';
const PAST_DEADLINE = `timeouts.tasks (25s) ${NOTHING_CUT}`;
const overrun = (seconds: number): string[] => [
  'Out of time: timeouts.tasks (38s) ran out.',
  `hang: attempt 3 of 4 was cut after ${seconds}s by timeouts.tasks (38s), and attempt 4 never started.`,
  'Never started: after.',
];

/** The ending, then a part of each line. */
const EXPECTED: Record<string, [RunExplanation['ending'], ...string[]]> = {
  'bad-image-v1.15.0': ['failed', 'because build could not pull its image', 'in step compile'],
  cancelled: ['stop', '(stop now, skip cleanup), not by a budget', 'attempt 1 of 2 was stopped', 'after', LOST],
  'cancelled-run-finally': ['stop', '(stop now, then clean up)', 'attempt 1 of 2 was stopped', 'after', RAN],
  'chain-overrun': ['budget', 'timeouts.tasks (40s) ran out', 'c was cut after 6s', 'Never started: d.', RAN],
  'child-pipeline-timeout-v1.15.0': ['budget', `timeouts.tasks (20s) ${NOTHING_CUT}`, TIDIED],
  'child-timeout-pipeline': ['succeeded', 'Succeeded after 12s.', RAN],
  'child-timeout-small': ['succeeded', 'Succeeded', RAN],
  'child-timeout-tasks': ['succeeded', 'Succeeded', RAN],
  'child-timeout-tasks-v1.0.4': ['succeeded', 'Succeeded', RAN],
  'child-timeout-zero': ['succeeded', 'Succeeded', RAN],
  'default-cuts-task': ['timeout', 'because work timed out', 'work reached its timeout of 1m.'],
  'evicted-v1.15.0': ['succeeded', 'Succeeded', 'build: attempt 2 of 2 succeeded.', TIDIED],
  'exceeded-node-resources-v1.15.0': ['timeout', 'timed out before it could start', 'while it was still pending'],
  'failure-after-continue-v1.15.0': ['failed', 'because check failed', 'in step test after 11s (exit code 7)'],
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
  'matrix-display-name-v1.15.0': ['failed', 'test (browser: safari) failed', 'attempt 2 of 2 failed'],
  'negative-retries': ['failed', '-1 should be >= 0: spec.retries', 'Never started: work.', LOST],
  'negative-task-timeout': ['failed', '-1m0s should be >= 0: spec.timeout', 'Never started: work.', LOST],
  'on-error-continue': ['succeeded', 'hang and fail allowed to fail', 'its timeout of 10s', 'exit code 1'],
  'oom-killed': ['memory', 'hog ran out of memory', 'attempt 2 of 2 ran out of memory in step run'],
  'oom-then-step-v1.15.0': ['memory', 'build ran out of memory', 'in step hog'],
  'pending-counts': ['timeout', 'timed out', 'attempt 2 of 2 reached its timeout of 10s while it was still pending'],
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
  'cleanup-lacks-result-v1.15.0': [
    'stop',
    '(stop now, then clean up)',
    'provision was stopped',
    'unlock failed',
    'deploy',
    'Cleanup did not succeed: unlock.',
  ],
  'stopped-lacks-result-v1.15.0': ['stop', '(let running tasks end', 'deploy', 'Cleanup ran: destroy and unlock.'],
  'child-pipeline-fails-v1.15.0': ['failed', 'because inner failed', 'inner failed'],
  'evicted-once-v1.15.0': ['failed', 'because build failed', 'exit code 255'],
  'late-node-v1.15.0': ['timeout', 'because build timed out', 'its timeout of 1m30s', 'deploy', 'Cleanup ran: notify.'],
  'missing-secret-v1.15.0': ['failed', 'because build failed', 'in step compile (secret "absent" not found)'],
  'missing-task-v1.15.0': ['failed', '(CouldntGetTask)', 'Never started: build.'],
  'no-node-in-budget-v1.15.0': ['budget', 'timeouts.pipeline (30s) ran out', 'while it was still pending'],
  'when-skip': ['succeeded', 'Succeeded', 'Skipped: guarded, consumer and downstream.'],
};

/** Tekton cannot stop a child PipelineRun, and its parent is then left as it is. */
const NEVER_ENDED = ['child-pipeline-cancelled-v1.15.0', 'child-pipeline-run-timeout-v1.15.0'];

const recordings = (): string[] => recordingsOf('tekton').map(({ name }) => name);

describeCluster('the explanation of each recorded run', {}, (cluster) => {
  const runs = new Map<string, Run | undefined>();
  beforeAll(async () => {
    const connection = cluster().connect();
    const namespace = await cluster().namespace('accounts');
    const uids = await Promise.all(
      recordings().map(async (name, index) => {
        const replay = replayInto(connection, namespace, `r${index}-`);
        const [run, ...children] = finalObjects(name);
        const { uid } = (await replay(run)).metadata;
        for (const child of children) await replay(child);
        return uid;
      }),
    );
    const store = new RunStore(connection, namespace);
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
    if (NEVER_ENDED.includes(name)) return expect(explainRun(runs.get(name)!)).toBeUndefined();
    const [ending, ...parts] = EXPECTED[name]!;
    expect(explainRun(runs.get(name)!)).toMatchObject({
      ending,
      lines: parts.map((part) => expect.stringContaining(part)),
    });
  });
});

describe('the explanation of a recorded workflow', () => {
  it.each<[string, RunExplanation['ending'], ...string[]]>([
    ['application-deadline-message', 'failed', 'because main failed', 'context deadline exceeded'],
    ['backoff-over-deadline', 'budget', '(1m10s) ran out', '(exit code 1)), and attempts 3 and 4 never started. Then'],
    ['compressed-nodes-zstd', 'timeout', 'because work timed out', 'after 20s'],
    ['continue-on-failure', 'failed', 'because ship failed', 'cache failed', 'exit code 7'],
    ['depends-absorbs-failure', 'failed', 'because ship failed', 'cache failed', 'exit code 7'],
    ['depends-absorbs-timeout', 'succeeded', 'with cache allowed to fail', 'cache reached its timeout'],
    ['evicted-on-failure', 'failed', 'because main lost its pod', 'attempt 2 never started'],
    ['hook-fails', 'succeeded', 'with work.hooks.running allowed to fail', 'exit code 3'],
    ['max-duration-on-steps', 'failed', 'because work failed', 'exit code 1', 'gave up: Max duration limit exceeded'],
    ['max-duration-cuts-retry', 'timeout', 'because main timed out', 'gave up: Max duration limit exceeded'],
    ['never-scheduled', 'timeout', 'before it could start', 'while it was still pending'],
    ['oom-killed', 'memory', 'because main ran out of memory', 'attempt 2 of 2'],
    [
      'steps-fail-alone',
      'failed',
      'because release failed',
      "Invalid 'when' expression",
      'tidy failed',
      'did not succeed',
    ],
    ['stop', 'stop', '(stop now, then clean up)', 'attempt 1 of 3 was stopped', TIDIED],
    ['terminate-queued-v3.7', 'stop', '(stop now, skip cleanup)', 'main was stopped', 'Cleanup did not run: tidy.'],
    ['workflow-deadline', 'budget', '(30s) ran out', 'main was cut after 30s', TIDIED],
  ])('%s', (name, ending, ...parts) => {
    const lines = parts.map((part) => expect.stringContaining(part));
    expect(explainRun(runIn(recording('argo', name).final()))).toMatchObject({ ending, lines });
  });
});

describe('an explanation with less to go on', () => {
  it('claims nothing about tasks whose TaskRuns have been pruned', () => {
    const [run] = finalObjects('retries-overrun');
    expect(explainRun(new Run(run))?.lines).toEqual([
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
    expect(explainRun(new Run(work))?.ending).toBe(ending);
  });

  it('does not blame a task that was allowed to fail', () => {
    const [run, ...children] = finalObjects('on-error-continue');
    run.status!.conditions = [{ type: 'Succeeded', status: 'False', reason: 'Failed' }];
    delete run.status!.pipelineSpec!.tasks!.find(({ name }) => name === 'hang')!.onError;
    expect(explainRun(new Run(run, children))?.summary).toBe('hang timed out');
  });
});
