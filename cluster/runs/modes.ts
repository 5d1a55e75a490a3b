import type { RunKind } from './kinds';
import type { RunObject } from './objects';

/** From the gentlest. */
export const STOP_MODES = ['finish', 'cleanup', 'now'] as const;
export type StopMode = (typeof STOP_MODES)[number];

export const MODE_WORDS: Record<StopMode, string> = {
  finish: 'Let running tasks end, then clean up',
  cleanup: 'Stop now, then clean up',
  now: 'Stop now, skip cleanup',
};

/** A TaskRun has no cleanup, so its one way to stop serves for two modes. */
const VALUES: Record<RunKind, Partial<Record<StopMode, string>>> = {
  PipelineRun: { finish: 'StoppedRunFinally', cleanup: 'CancelledRunFinally', now: 'Cancelled' },
  TaskRun: { cleanup: 'TaskRunCancelled', now: 'TaskRunCancelled' },
  Workflow: { cleanup: 'Stop', now: 'Terminate' },
};

export const modesOf = (kind: RunKind): StopMode[] => STOP_MODES.filter((mode) => VALUES[kind][mode]);

/** The stop that has already been asked of a run. */
export function requestedMode(run: RunObject): StopMode | undefined {
  const value = run.kind === 'Workflow' ? run.spec?.shutdown : run.spec?.status;
  return modesOf(run.kind).findLast((mode) => VALUES[run.kind][mode] === value);
}

/** The modes that would do more than `mode` has. */
export const strongerModes = (kind: RunKind, mode?: StopMode): StopMode[] =>
  modesOf(kind).filter((other) => !mode || STOP_MODES.indexOf(other) > STOP_MODES.indexOf(mode));

/** The merge patch that stops a run, or undefined if there is nothing to add. It never weakens an earlier stop. */
export function stopPatch(run: RunObject, mode: StopMode): { spec: object } | undefined {
  const value = strongerModes(run.kind, requestedMode(run)).includes(mode) ? VALUES[run.kind][mode] : undefined;
  if (run.kind !== 'Workflow') return value ? { spec: { status: value } } : undefined;

  // Argo does not finish a suspended workflow. One suspended by its template needs an explicit false to override that.
  const suspended = run.spec?.suspend ?? run.status?.storedWorkflowTemplateSpec?.suspend;
  if (!value && !suspended) return undefined;
  return { spec: { shutdown: value, ...(suspended && { suspend: run.spec?.workflowTemplateRef ? false : null }) } };
}
