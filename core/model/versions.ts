import { formatVersion, hasReached, type Version } from '../base';
import type { Span } from '../yaml';
import { finding, type Finding } from './finding';
import type { Planner } from './resource';
import type { Settings } from './settings';

export const version = (major: number, minor: number): Version => ({ major, minor });

/** Whether the configured version knows a field. If it does not, and the field is written, that is reported. */
export function knowsField(
  planner: Planner,
  engine: string,
  configured: Version | undefined,
  since: Version,
  label: string,
  written: Span | undefined,
): boolean {
  if (!configured || hasReached(configured, since)) return true;
  const message = `${label} needs ${engine} ${formatVersion(since)}, but the configured version is ${formatVersion(configured)}: it is refused or ignored.`;
  if (written) planner.report(finding('misplaced-field', written, message, { severity: 'warning' }));
  return false;
}

export const holdsUnder = (settings: Settings, { releases }: Finding): boolean =>
  !releases ||
  ((!releases.from || hasReached(settings[releases.of], releases.from)) &&
    (!releases.before || !hasReached(settings[releases.of], releases.before)));
