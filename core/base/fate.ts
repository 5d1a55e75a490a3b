/** What a limit does to a row of the timeline, in the words that the page and the terminal share. */

interface Cut {
  start: number;
  cutAt?: number;
  cannotFinish?: boolean;
}

/** A bar is as long as its work is allowed to take, so a cut is only the worst case unless the floors prove it. */
export function fateOf({ start, cutAt, cannotFinish }: Cut, when = ''): { short: string; long: string } | undefined {
  if (cutAt === undefined)
    return cannotFinish ? { short: 'cannot finish', long: 'cannot finish within its own timeout' } : undefined;
  const [drawn, possible] = cutAt <= start ? ['never starts', 'may never start'] : [`cut off${when}`, 'may be cut off'];
  return cannotFinish
    ? { short: 'cannot finish', long: `${drawn} in the worst case, and cannot finish even in the best` }
    : { short: possible, long: `${drawn} in the worst case` };
}
