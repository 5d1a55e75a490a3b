/** What came of a run's `finally` tasks or exit handlers. */
import { compact, formatList } from '../base';
import { finalTasks } from './outcome';
import { allTasks, type RunState, type Task } from './state';

/** Each fate, as it is told and in that order. */
const FATES = {
  succeeded: 'Cleanup ran',
  failed: 'Cleanup did not succeed',
  lackedOutput: 'Cleanup ran without a value that it takes',
  unfinished: 'Cleanup was still going when the run ended',
  lackedResult: 'Cleanup was skipped for a missing result',
  skipped: 'Cleanup was skipped',
  notRun: 'Cleanup did not run',
  notDue: 'Cleanup was left out by its own condition',
  unknown: 'Cleanup started, but its result is not known',
};

type Fate = keyof typeof FATES;

/** The names that met each fate. */
export type CleanupOutcome = Partial<Record<Fate, string[]>>;

/** For a run that has ended. */
export function cleanupOf({ tasks, cleanup = [], cleanupDoubts = [], cleanupStart }: RunState): CleanupOutcome {
  const own = finalTasks(allTasks(tasks).filter((task) => task.cleanup));
  const wasReached = cleanupStart ?? own.some(({ start }) => start);
  const fateOf = ({ phase, skippedBy }: Task): Fate => {
    if (skippedBy) return skippedBy === 'result' ? 'lackedResult' : 'notDue';
    if (phase === 'skipped') return wasReached ? 'skipped' : 'notRun';
    if (phase === 'succeeded' || phase === 'unknown') return phase;
    return phase === 'failed' || phase === 'cut' ? 'failed' : 'unfinished';
  };
  const outcome: CleanupOutcome = {};
  const note = (fate: Fate, name: string): void => {
    if (!outcome[fate]?.includes(name)) (outcome[fate] ??= []).push(name);
  };
  const isGuarded = (name: string): boolean =>
    cleanupDoubts.some((one) => one.cleanup === name && one.why === 'condition');

  for (const task of own) note(fateOf(task), task.label);
  for (const name of cleanup) note(isGuarded(name) ? 'notDue' : 'notRun', name);
  for (const doubt of cleanupDoubts)
    if (doubt.why === 'output' && !cleanup.includes(doubt.cleanup))
      note('lackedOutput', `${doubt.cleanup} (${doubt.output})`);
  return outcome;
}

/** Whether all that was due is known to have done its work. */
export const isCleanedUp = (outcome: CleanupOutcome): boolean =>
  Object.keys(outcome).every((fate) => fate === 'succeeded' || fate === 'notDue');

export const formatCleanup = (outcome: CleanupOutcome): string =>
  compact(
    ...Object.entries(FATES).map(([fate, words]) => {
      const names = outcome[fate as Fate];
      return names && `${words}: ${formatList(names)}.`;
    }),
  ).join(' ');
