import { formatVersion, hasReached, type Version } from '../../common/version';
import { finding, type Planner } from '../model';
import type { Span } from '../yaml';

const version = (major: number, minor: number): Version => ({ major, minor });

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

/** Whether the configured version knows a field. If it does not, and the field is written, that is reported. */
export function supports(
  planner: Planner,
  feature: keyof typeof SINCE,
  label: string,
  written: Span | undefined,
): boolean {
  const configured = planner.settings.tektonVersion;
  if (!configured || has(planner, feature)) return true;
  const message = `${label} needs Tekton ${formatVersion(SINCE[feature])}, but the configured version is ${formatVersion(configured)}: it is refused or ignored.`;
  if (written) planner.report(finding('misplaced-field', written, message, { severity: 'warning' }));
  return false;
}
