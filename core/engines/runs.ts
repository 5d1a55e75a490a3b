import { messageOf } from '../base';
import { refOf, STOP_MODES, type RunObject, type RunRef, type RunState, type StopMode } from '../run';
import { modesOf, stopOfKind } from './engine';
import { engineOf, runKindOf } from './registry';

export function readRun(run: RunObject, children: RunObject[] = []): RunState {
  const known = { ...refOf(run), terms: runKindOf(run.kind).terms };
  try {
    return { ...known, ...engineOf(run.kind).runs.readStatus(run, children) };
  } catch (error) {
    // Minimal CRDs let anyone store anything, and one malformed run must not take the others down with it.
    const hidden = `It is not shaped like a ${run.kind}: ${messageOf(error)}`;
    return { ...known, phase: 'unknown', budgets: [], tasks: [], hidden };
  }
}

export const isFinished = (run: RunObject): boolean => engineOf(run.kind).runs.isFinished(run);

export const parentOf = (run: RunObject): RunRef | undefined => engineOf(run.kind).runs.parentOf?.(run);

export const childKindsOf = (run: RunObject): string[] => engineOf(run.kind).runs.childKinds?.(run) ?? [];

/** Whether it is one task of a run among `uids`, and so is shown inside that run alone. */
export const isTaskOf = (run: RunObject, uids: { has(uid: string): boolean }): boolean =>
  !runKindOf(run.kind).terms && uids.has(parentOf(run)?.uid ?? '');

/** The stop that has already been asked of a run. */
export const requestedMode = (run: RunObject): StopMode | undefined => stopOfKind(runKindOf(run.kind), run);

/** The modes that a kind has and that would do more than `mode` has. */
export const stopModes = (kind: string, mode?: StopMode): StopMode[] =>
  modesOf(runKindOf(kind)).filter((other) => !mode || STOP_MODES.indexOf(other) > STOP_MODES.indexOf(mode));

/** The merge patch that stops a run, or undefined if there is nothing to add. It never weakens an earlier stop. */
export function stopPatch(run: RunObject, mode: StopMode): { spec: object } | undefined {
  const { stopField, stops } = runKindOf(run.kind);
  const value = stopModes(run.kind, requestedMode(run)).includes(mode) ? stops[mode] : undefined;
  const unblocking = engineOf(run.kind).runs.unblock?.(run);
  return value || unblocking ? { spec: { [stopField]: value, ...unblocking } } : undefined;
}
