// What a stop will cost, and what came of it.
import { compact, formatList, formatSeconds } from '../../core/base';
import { stopModes } from '../../core/engines';
import {
  allTasks,
  formatCleanup,
  formatWait,
  isActive,
  isCleanedUp,
  type CleanupDoubt,
  type RunState,
  type StopMode,
  type Task,
} from '../../core/run';
import type { StopResult } from './stop';

const whyQueued = ({ wait }: RunState): string => (wait ? `, because ${formatWait(wait)}` : '');

/** The surprises come first, because a list may show only the start. */
export function formatStopEffects(run: RunState, mode: StopMode): string {
  const { terms, held, childRuns = [] } = run;
  if (!terms) return 'Its pod is deleted, and it is not retried.';
  if (held === 'queued' && mode === 'now')
    return `Ends it at once. It is queued, so nothing has run, and no ${terms.cleanup} will.`;
  const children = childRuns.length ? ', child runs included' : '';
  return compact(
    held === 'queued' && `It is queued${whyQueued(run)}, and does not end in this way until its turn comes.`,
    mode === 'now' && children && 'Its work stops, but Tekton may never mark it as ended, because it has child runs.',
    ...formatCleanupEffects(run, terms.cleanup, mode),
    mode === 'finish'
      ? 'No new task starts. Running ones finish, with their retries.'
      : `Running ${terms.work} are killed${children}.`,
    held === 'suspended' && 'It is also resumed, or it could not end.',
  ).join(' ');
}

function formatCleanupEffects(
  { cleanup, cleanupDoubts = [], tasks }: RunState,
  noun: string,
  mode: StopMode,
): string[] {
  const the = (names: string[]): string => `the ${noun}${names.length > 1 ? 's' : ''} ${formatList(names, 8)}`;
  if (!cleanup) return [`${mode === 'now' ? 'Skips' : 'Runs'} any ${noun}.`];
  const begun = allTasks(tasks).filter((task) => task.cleanup && !task.parent?.cleanup && task.attempts.length);
  const going = begun.filter(isActive).map(({ label }) => label);
  const present = going.length > 0 && (mode === 'now' ? `Kills ${the(going)}.` : `Lets ${the(going)} finish.`);
  if (!cleanup.length) return [present || (begun.length ? `No ${noun} is left to run.` : `It has no ${noun}.`)];
  if (mode === 'now') return compact(`Skips ${the(cleanup)}.`, present);

  const mayFinish = (name?: string): boolean =>
    mode === 'finish' && tasks.some((task) => task.work.template === name && isActive(task) && task.attempts.length);
  const doubts = cleanupDoubts.filter(
    (one) => cleanup.includes(one.cleanup) && !(one.why === 'result' && mayFinish(one.task)),
  );
  const has = (name: string, ...whys: CleanupDoubt['why'][]): boolean =>
    doubts.some((one) => one.cleanup === name && whys.includes(one.why));
  const kept = cleanup.filter((name) => !has(name, 'result', 'dag'));
  const [sure, guarded] = [
    kept.filter((name) => !has(name, 'condition')),
    kept.filter((name) => has(name, 'condition')),
  ];
  return compact(
    ...doubts.map(formatDoubt),
    sure.length && `Runs ${the(sure)}.`,
    guarded.length &&
      `Runs ${the(guarded)} only if ${guarded.length > 1 ? 'their conditions hold' : 'its condition holds'}.`,
    present,
  );
}

function formatDoubt(doubt: CleanupDoubt): string | undefined {
  const { cleanup, why } = doubt;
  if (why === 'result') return `${cleanup} will be skipped: it lacks the result ${doubt.result} of ${doubt.task}.`;
  if (why === 'output') return `${cleanup} will lack ${doubt.output}, which has not been set.`;
  return why === 'dag' ? `${cleanup} will be skipped: a stop ends a DAG without the exit handlers in it.` : undefined;
}

/** Whether the run has stopped, and has done the cleanup that its mode promised. */
export const isStopClean = ({ stopped, alreadyFinished, mode, cleanup }: StopResult): boolean =>
  stopped && (alreadyFinished || mode === 'now' || isCleanedUp(cleanup ?? {}));

const goingIn = ({ tasks }: RunState): Task[] => tasks.filter((task) => isActive(task) && task.attempts.length);

const isAllCleanup = (going: Task[]): boolean => going.length > 0 && going.every(({ cleanup }) => cleanup);

/** The gentlest mode that would end more of a run than the stop in force does. */
export function strongerMode(latest: RunState, { runEnded, mode }: StopResult): StopMode | undefined {
  const modes = runEnded ? [] : stopModes(latest.kind, mode);
  return modes.find((other) => other === 'now' || !isAllCleanup(goingIn(latest)));
}

/** `latest` is the run as last seen, which tells a stop that is taking its course from one that is being ignored. */
export function formatStopResult(latest: RunState, result: StopResult, waited: number): string {
  const { stopped, alreadyFinished, runEnded, pods, childRuns, unverified, mode } = result;
  const run = `${latest.kind} ${latest.name}`;
  const ended = alreadyFinished ? `${run} had already finished` : `${run} has stopped`;
  const hasCleanup = latest.cleanup?.length !== 0 || allTasks(latest.tasks).some(({ cleanup }) => cleanup);
  const unchecked = mode !== 'now' && hasCleanup && 'Its cleanup could not be checked.';
  if (stopped) {
    return compact(
      unverified ? `${ended}, but its pods were not checked. ${unverified}` : `${ended}, and no pod of it is running.`,
      result.cleanup ? formatCleanup(result.cleanup) : unchecked,
    ).join(' ');
  }
  if (result.stuck)
    return `The work of ${run} has stopped, but its controller cannot end a run that has child runs in this way. It shows as running until it is deleted.`;

  const [noun, left] = childRuns.length ? ['child run', childRuns] : ['pod', pods];
  const alive = `${noun}${left.length > 1 ? 's' : ''} ${formatList(left)} ${left.length > 1 ? 'are' : 'is'} still alive`;
  const doubt = unverified ? ` The last check failed: ${unverified}` : '';
  if (runEnded) return `${run} says that it has ended, but after ${formatSeconds(waited)} its ${alive}.${doubt}`;

  const going = goingIn(latest);
  const names = formatList(going.map(({ label }) => label));
  const held = going.find(({ wait }) => wait && wait.on !== 'start');
  const pending = held?.wait ? ` ${held.label} is pending: ${formatWait(held.wait)}.` : '';
  const cleaning = mode !== 'now' && isAllCleanup(going);
  const waiting = mode === 'finish' && going.length > 0;
  // A look that failed is no evidence against the controller.
  if (unverified && !(cleaning || waiting || left.length))
    return `${run} was not seen to stop in ${formatSeconds(waited)}.${doubt}`;
  const cause = cleaning
    ? `its cleanup is still going (${names})`
    : waiting
      ? `it is waiting for ${names}`
      : left.length
        ? `its ${alive}`
        : latest.held === 'queued' && mode !== 'now'
          ? `it is still queued${whyQueued(latest)}`
          : 'its controller has not ended it';
  return `${run} has not stopped after ${formatSeconds(waited)}: ${cause}.${cleaning || waiting ? pending : ''}${doubt}`;
}
