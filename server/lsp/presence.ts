/** Which open files have left the disk. An editor keeps the tab of one that git or a terminal has moved or deleted. */
import { existsSync } from 'node:fs';

export interface Presence {
  isGone(path: string): boolean;
  /** Looks at the disk. Returns whether the file has gone or come back. */
  check(path: string): boolean;
  forget(path: string): void;
}

/** Some editors name a file before it is first saved, and that one is new, not gone. `opensOnlySaved` rules this out. */
export function createPresence(opensOnlySaved: () => boolean): Presence {
  const wasPresent = new Map<string, boolean>();
  const isGone = (path: string): boolean => wasPresent.get(path) === false;
  return {
    isGone,
    check(path) {
      const [wasGone, isPresent] = [isGone(path), existsSync(path)];
      if (isPresent || wasPresent.has(path) || opensOnlySaved()) wasPresent.set(path, isPresent);
      return isGone(path) !== wasGone;
    },
    forget: (path) => void wasPresent.delete(path),
  };
}
