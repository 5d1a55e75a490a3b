import { historyKey } from '../model';
import type { Json } from '../protocol';
import { at, attempt, between, idOf, listAt, stemOf, textAt, type Attempt, type Entry } from './record';

const label = (object: Json, name: string): string | undefined =>
  textAt(object, 'metadata', 'labels', `tekton.dev/${name}`);

const condition = (status: Json | undefined): Json | undefined =>
  listAt(status, 'conditions').find((entry) => at(entry, 'type') === 'Succeeded');

export function readPipelineRun(run: Json): Entry[] {
  const status = at(run, 'status');
  const [start, cleanup, end] = ['startTime', 'finallyStartTime', 'completionTime'].map((key) => textAt(status, key));
  if (!end) return [];
  const succeeded = at(condition(status), 'status') === 'True';
  const timedOut = at(condition(status), 'reason') === 'PipelineRunTimeout';
  const keys = [...historyKey('PipelineRun', stemOf(run)), ...historyKey('Pipeline', label(run, 'pipeline'))];
  const entry = (work: string, from: string | undefined, to: string, isCut: boolean): Entry => ({
    run: idOf(run),
    keys,
    work,
    attempts: attempt(from, to, succeeded ? 'succeeded' : isCut ? 'cut' : 'other'),
  });
  // Only the message tells an expired tasks budget from an expired run.
  const byTasks = /\btasks\b/.test(textAt(condition(status), 'message')?.replace(/"[^"]*"/g, '') ?? '');
  return [
    entry('run', start, end, timedOut),
    entry('phase tasks', start, cleanup ?? end, timedOut && (byTasks || !cleanup)),
    ...(cleanup ? [entry('phase finally', cleanup, end, timedOut && !byTasks)] : []),
  ];
}

/** `owners` are the PipelineRuns that came with it, by UID and by name. */
export function readTaskRun(run: Json, owners: Map<string, Json>): Entry[] {
  const status = at(run, 'status');
  if (!textAt(status, 'completionTime')) return [];
  const attempts = [...listAt(status, 'retriesStatus'), status].flatMap(readAttempt);
  const task = label(run, 'pipelineTask');
  if (!task)
    return [
      {
        run: idOf(run),
        keys: [...historyKey('TaskRun', stemOf(run)), ...historyKey('Task', label(run, 'task'))],
        work: 'run',
        attempts,
      },
    ];

  const ownerId =
    label(run, 'pipelineRunUID') ?? `${textAt(run, 'metadata', 'namespace')}/${label(run, 'pipelineRun')}`;
  const owner = owners.get(ownerId);
  const keys = [
    ...historyKey('PipelineRun', owner ? stemOf(owner) : undefined),
    ...historyKey('Pipeline', label(run, 'pipeline')),
  ];
  const id = owner ? idOf(owner) : ownerId;
  const entries: Entry[] = [
    { run: id, keys, work: `task ${task}`, attempts },
    { run: id, keys: historyKey('Task', label(run, 'task')), work: 'run', attempts },
  ];
  // The run's own status does not say that the finally budget expired.
  const endedCleanup =
    label(run, 'memberOf') === 'finally' &&
    at(condition(status), 'reason') === 'TaskRunCancelled' &&
    attempts.at(-1)?.outcome === 'cut' &&
    at(condition(at(owner, 'status')), 'reason') === 'Failed';
  return endedCleanup
    ? [
        ...entries,
        {
          run: id,
          keys,
          work: 'phase finally',
          attempts: attempt(textAt(owner, 'status', 'finallyStartTime'), textAt(status, 'completionTime'), 'cut'),
        },
      ]
    : entries;
}

function readAttempt(status: Json | undefined): Attempt[] {
  const [start, end] = [textAt(status, 'startTime'), textAt(status, 'completionTime')];
  const steps = listAt(status, 'steps');
  const reason = at(condition(status), 'reason');
  const isCut =
    reason === 'TaskRunTimeout' ||
    (reason === 'TaskRunCancelled' && /timed out/.test(textAt(condition(status), 'message') ?? '')) ||
    steps.some((step) => at(step, 'terminationReason') === 'TimeoutExceeded');
  const outcome = at(condition(status), 'status') === 'True' ? 'succeeded' : isCut ? 'cut' : 'other';
  // An attempt whose pod was never scheduled has no steps.
  return attempt(
    start,
    end,
    outcome,
    between(start, steps.length ? textAt(steps[0], 'terminated', 'startedAt') : isCut ? end : undefined),
  );
}
