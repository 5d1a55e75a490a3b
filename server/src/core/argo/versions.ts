import { formatVersion, hasReached, type Version } from '../../common/version';
import { code, finding, type Planner } from '../model';
import type { Span } from '../yaml';

const version = (major: number, minor: number): Version => ({ major, minor });

/** The first release line with each field. */
const SINCE = {
  timeout: version(2, 11),
  templateDefaults: version(3, 1),
  expression: version(3, 2),
  cap: version(3, 7),
  pendingTimeout: version(4, 1),
};

/** Backoff stopped being waited without a limit partway through 3.3. */
export const skipsBackoffWithoutLimit = ({ settings }: Planner): boolean =>
  hasReached(settings.argoVersion, version(3, 4));

/** Whether the configured version knows a field. If it does not, and the field is written, that is reported. */
export function supports(planner: Planner, field: keyof typeof SINCE, written: Span | undefined): boolean {
  const configured = planner.settings.argoVersion;
  if (!configured || hasReached(configured, SINCE[field])) return true;
  const message = `${code(field)} needs Argo ${formatVersion(SINCE[field])}, but the configured version is ${formatVersion(configured)}: it is refused or ignored.`;
  if (written) planner.report(finding('misplaced-field', written, message, { severity: 'warning' }));
  return false;
}
