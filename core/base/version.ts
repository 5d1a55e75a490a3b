/** A release line. No patch release of either engine changes a timing rule that we rely on, so patches are dropped. */
export interface Version {
  major: number;
  minor: number;
}

export function parseVersion(text: string): Version | undefined {
  const match = /^v?(\d+)\.(\d+)(\.\d+)?$/.exec(text);
  return match ? { major: Number(match[1]), minor: Number(match[2]) } : undefined;
}

export const formatVersion = ({ major, minor }: Version): string => `${major}.${minor}`;

/** Whether `version` is `since` or later. No version stands for the newest. */
export function hasReached(version: Version | undefined, since: Version): boolean {
  return !version || (version.major - since.major || version.minor - since.minor) >= 0;
}
