// What Stop says before and after, against what real controllers then did.
import { expect, it } from 'vitest';
import { formatStopEffects, formatStopResult, isStopClean, strongerMode, type StopResult } from '../../cluster/runs';
import { cleanupOf, type StopMode } from '../../core/run';
import { momentsOf, recording, recordingsOf, runIn, type Engine } from '../support/recordings';

/** The run when it was last seen before the stop, and at its end. */
function stopIn(engine: Engine, name: string) {
  const recorded = recording(engine, name);
  const before = momentsOf(recorded).findLast(({ run }) => !run.state.stop)!.run.state;
  const after = runIn(recorded.final()).state;
  const ended = { stopped: true, runEnded: true, alreadyFinished: false, pods: [], childRuns: [] };
  const result: StopResult = { ...ended, mode: after.stop!, cleanup: cleanupOf(after) };
  return { before, after, result };
}

it.each<[Engine, string, string, string, boolean]>([
  [
    'tekton',
    'cleanup-lacks-result-v1.15.0',
    'destroy will be skipped: it lacks the result id of provision. unpublish will be skipped: it lacks the result url of deploy. Runs the finally task unlock. Runs the finally task celebrate only if its condition holds. Running tasks are killed.',
    'Cleanup did not succeed: unlock. Cleanup was skipped for a missing result: destroy and unpublish. Cleanup was left out by its own condition: celebrate.',
    false,
  ],
  [
    'tekton',
    'stopped-lacks-result-v1.15.0',
    'unpublish will be skipped: it lacks the result url of deploy. Runs the finally tasks destroy and unlock. Runs the finally task celebrate only if its condition holds. No new task starts. Running ones finish, with their retries.',
    'Cleanup ran: destroy and unlock. Cleanup was skipped for a missing result: unpublish. Cleanup was left out by its own condition: celebrate.',
    false,
  ],
  ['argo', 'stop', 'Runs the exit handler tidy. Running steps are killed.', 'Cleanup ran: tidy.', true],
  [
    'argo',
    'stop-step-handlers',
    'Runs the exit handlers report and after-second. Running steps are killed.',
    'Cleanup ran: first.onExit and second.onExit. Cleanup did not succeed: unlock. Cleanup was left out by its own condition: celebrate.',
    false,
  ],
  [
    'argo',
    'stop-handler-lacks-output',
    'teardown will lack workflow.outputs.parameters.id, which has not been set. Runs the exit handler teardown. Running steps are killed.',
    'Cleanup ran: destroy. Cleanup ran without a value that it takes: teardown (workflow.outputs.parameters.id).',
    false,
  ],
  [
    'argo',
    'stop-task-handlers',
    'unlock will be skipped: a stop ends a DAG without the exit handlers in it. Runs the exit handler report. Running steps are killed.',
    'Cleanup ran: report. Cleanup did not run: unlock.',
    false,
  ],
])('%s %s', (engine, name, promise, report, isClean) => {
  const { before, after, result } = stopIn(engine, name);
  expect(formatStopEffects(before, result.mode)).toBe(promise);
  expect(formatStopResult(after, result, 60)).toBe(
    `${after.kind} ${after.name} has stopped, and no pod of it is running. ${report}`,
  );
  expect(isStopClean(result)).toBe(isClean);
});

it('says that a queued workflow ends at once only without cleanup, and why it has not ended', () => {
  const { before, result } = stopIn('argo', 'stop-queued');
  const lock = 'because it waits for a lock (stop-queued/Mutex/production)';
  expect(formatStopEffects(before, 'cleanup')).toContain(`It is queued, ${lock}, and does not end in this way`);
  expect(formatStopEffects(before, 'now')).toMatch(/^Ends it at once\./);
  expect(formatStopResult(before, { ...result, stopped: false, runEnded: false }, 5)).toBe(
    `Workflow stop-queued has not stopped after 5s: it is still queued, ${lock}.`,
  );
});

it('offers no stronger mode that would change nothing, once only cleanup is going', () => {
  const name = 'stopped-lacks-result-v1.15.0';
  const { before, after, result } = stopIn('tekton', name);
  const cleaning = momentsOf(recording('tekton', name)).find(({ run }) =>
    run.state.tasks.some(({ cleanup, phase }) => cleanup && phase === 'running'),
  )!.run.state;
  const pending = { ...result, stopped: false, runEnded: false };
  expect(strongerMode(before, pending)).toBe('cleanup');
  expect(strongerMode(cleaning, pending)).toBe('now');
  expect(strongerMode(after, result)).toBeUndefined();
});

it('says when the task that a stop waits for cannot start', () => {
  const { state } = momentsOf(recording('tekton', 'exceeded-node-resources-v1.15.0')).findLast(({ run }) =>
    run.state.tasks.some(({ phase, wait }) => phase === 'pending' && wait?.on === 'node'),
  )!.run;
  const result = { stopped: false, runEnded: false, alreadyFinished: false, pods: [], childRuns: [] };
  expect(formatStopResult(state, { ...result, mode: 'finish' }, 5)).toMatch(
    /it is waiting for build\. build is pending: no node takes its pod/,
  );
});

it('warns that Tekton cannot cancel a run with a child run, and sees that it has not', () => {
  const { before, after } = stopIn('tekton', 'child-pipeline-cancelled-v1.15.0');
  const doubts = (mode: StopMode) => formatStopEffects(before, mode).includes('may never mark it as ended');
  expect([doubts('now'), doubts('cleanup'), before.isStuck, after.isStuck]).toEqual([true, false, false, true]);
  expect(after.childRuns).toMatchObject([{ name: 'child-pipeline-cancelled-inner', cleanup: false }]);
});

it('finds no cleanup missing in a workflow that succeeded', () => {
  const states = recordingsOf('argo').map(({ final }) => runIn(final()).state);
  const outcomes = states.filter(({ phase }) => phase === 'succeeded').map(cleanupOf);
  expect(outcomes.filter(({ succeeded }) => succeeded).length).toBeGreaterThan(1);
  expect(outcomes.filter(({ notRun, skipped }) => notRun ?? skipped)).toEqual([]);
});
