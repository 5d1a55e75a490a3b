// What a stop will cost, and what came of it.
import type { StopMode } from './modes';
import { isActive, type RunState } from './state';
import type { StopResult } from './stop';
import { enumerate, spell } from './words';

export function consequences({ kind, cleanup, suspended }: RunState, mode: StopMode): string {
  if (kind === 'TaskRun') return 'Its pod is deleted, and it is not retried.';
  const isArgo = kind === 'Workflow';
  const work = {
    finish: 'No new task starts. Running ones finish, with their retries.',
    cleanup: `Running ${isArgo ? 'steps' : 'tasks'} are killed.`,
  }[mode === 'finish' ? mode : 'cleanup'];
  const noun = isArgo ? 'exit handler' : 'finally task';
  const which = cleanup ? `the ${noun}${cleanup.length > 1 ? 's' : ''} ${enumerate(cleanup, 8)}` : `any ${noun}`;
  const after = cleanup?.length === 0 ? `It has no ${noun}.` : `${mode === 'now' ? 'Skips' : 'Runs'} ${which}.`;
  return `${after} ${work}${isArgo && suspended ? ' It is also resumed, or it could not end.' : ''}`;
}

/** `latest` is the run as last seen, which tells a stop that is taking its course from one that is being ignored. */
export function outcome(latest: RunState, result: StopResult, waited: number): string {
  const { stopped, alreadyFinished, runEnded, pods, unverified, mode } = result;
  const run = `${latest.kind} ${latest.name}`;
  const ended = alreadyFinished ? `${run} had already finished` : `${run} has stopped`;
  if (stopped)
    return unverified
      ? `${ended}, but its pods were not checked. ${unverified}`
      : `${ended}, and no pod of it is running.`;

  const alive = `${pods.length > 1 ? 'pods' : 'pod'} ${enumerate(pods)} ${pods.length > 1 ? 'are' : 'is'} still alive`;
  const doubt = unverified ? ` The last check failed: ${unverified}` : '';
  if (runEnded) return `${run} says that it has ended, but after ${spell(waited)} its ${alive}.${doubt}`;

  const going = latest.tasks.filter((task) => isActive(task) && task.attempts.length);
  const names = enumerate(going.map(({ label }) => label));
  const cleaning = mode !== 'now' && going.length > 0 && going.every(({ cleanup }) => cleanup);
  const waiting = mode === 'finish' && going.length > 0;
  // A look that failed is no evidence against the controller.
  if (unverified && !(cleaning || waiting || pods.length))
    return `${run} was not seen to stop in ${spell(waited)}.${doubt}`;
  const cause = cleaning
    ? `its cleanup is still going (${names})`
    : waiting
      ? `it is waiting for ${names}`
      : pods.length
        ? `its ${alive}`
        : 'its controller has not ended it';
  return `${run} has not stopped after ${spell(waited)}: ${cause}.${doubt}`;
}
