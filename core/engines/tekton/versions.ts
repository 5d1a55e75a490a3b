import { hasReached } from '../../base';
import { knowsField, version, type Planner } from '../../model';
import type { Span } from '../../yaml';

/** The first release with each behaviour. */
export const SINCE = {
  stepTimeout: version(0, 18),
  timeouts: version(0, 25),
  taskOnError: version(0, 55),
  /** An expired tasks budget fails the run, even when only `finally` is left. */
  tasksClockRunsOn: version(1, 2),
  overrideTimeout: version(1, 4),
  phaseBudgetPassedDown: version(1, 11),
  /** From `tasksClockRunsOn` until this, an expired tasks budget skips `finally`. */
  finallyRestored: version(1, 13),
};

export const has = ({ settings }: Planner, feature: keyof typeof SINCE): boolean =>
  hasReached(settings.tektonVersion, SINCE[feature]);

export const supports = (
  planner: Planner,
  feature: keyof typeof SINCE,
  label: string,
  written: Span | undefined,
): boolean => knowsField(planner, 'Tekton', planner.settings.tektonVersion, SINCE[feature], label, written);
