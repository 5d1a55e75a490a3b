import { parentOf, readRun } from '../../core/engines';
import type { RunObject } from '../../core/run';

/** The newest run that failed, or else the newest that was stopped. A child run is told through its parent. */
export function newestFailed(runs: RunObject[]): RunObject | undefined {
  const uids = new Set(runs.map(({ metadata }) => metadata.uid));
  const unsuccessful = runs
    .filter((run) => !uids.has(parentOf(run)?.uid ?? ''))
    .map((run) => ({ run, state: readRun(run) }))
    .filter(({ state }) => state.cause)
    .sort((a, b) => (b.state.end ?? 0) - (a.state.end ?? 0));
  return (unsuccessful.find(({ state }) => !state.stop) ?? unsuccessful[0])?.run;
}
