// What a stop will cost, and what came of it.
import { formatList, formatSeconds } from '../../core/base';
import { isActive, type RunState, type StopMode } from '../../core/run';
import type { StopResult } from './stop';

export function formatStopEffects({ terms, cleanup, held }: RunState, mode: StopMode): string {
  if (!terms) return 'Its pod is deleted, and it is not retried.';
  const work =
    mode === 'finish'
      ? 'No new task starts. Running ones finish, with their retries.'
      : `Running ${terms.work} are killed.`;
  const noun = terms.cleanup;
  const which = cleanup ? `the ${noun}${cleanup.length > 1 ? 's' : ''} ${formatList(cleanup, 8)}` : `any ${noun}`;
  const after = cleanup?.length === 0 ? `It has no ${noun}.` : `${mode === 'now' ? 'Skips' : 'Runs'} ${which}.`;
  return `${after} ${work}${held === 'suspended' ? ' It is also resumed, or it could not end.' : ''}`;
}

/** `latest` is the run as last seen, which tells a stop that is taking its course from one that is being ignored. */
export function formatStopResult(latest: RunState, result: StopResult, waited: number): string {
  const { stopped, alreadyFinished, runEnded, pods, unverified, mode } = result;
  const run = `${latest.kind} ${latest.name}`;
  const ended = alreadyFinished ? `${run} had already finished` : `${run} has stopped`;
  if (stopped)
    return unverified
      ? `${ended}, but its pods were not checked. ${unverified}`
      : `${ended}, and no pod of it is running.`;

  const alive = `${pods.length > 1 ? 'pods' : 'pod'} ${formatList(pods)} ${pods.length > 1 ? 'are' : 'is'} still alive`;
  const doubt = unverified ? ` The last check failed: ${unverified}` : '';
  if (runEnded) return `${run} says that it has ended, but after ${formatSeconds(waited)} its ${alive}.${doubt}`;

  const going = latest.tasks.filter((task) => isActive(task) && task.attempts.length);
  const names = formatList(going.map(({ label }) => label));
  const cleaning = mode !== 'now' && going.length > 0 && going.every(({ cleanup }) => cleanup);
  const waiting = mode === 'finish' && going.length > 0;
  // A look that failed is no evidence against the controller.
  if (unverified && !(cleaning || waiting || pods.length))
    return `${run} was not seen to stop in ${formatSeconds(waited)}.${doubt}`;
  const cause = cleaning
    ? `its cleanup is still going (${names})`
    : waiting
      ? `it is waiting for ${names}`
      : pods.length
        ? `its ${alive}`
        : 'its controller has not ended it';
  return `${run} has not stopped after ${formatSeconds(waited)}: ${cause}.${doubt}`;
}
