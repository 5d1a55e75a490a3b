import { RUN_KINDS } from '../../core/engines';
import type { Runnable } from '../../core/protocol';

/** The one at `line`, or else the ones that the file as a whole could mean: its runs, or what nothing else in it uses. */
export function candidates(runnables: Runnable[], line?: number): Runnable[] {
  if (line !== undefined) {
    return runnables.filter(({ place: { range } }) => range.start.line <= line && line <= range.end.line).slice(-1);
  }
  const runs = runnables.filter(({ kind }) => RUN_KINDS.includes(kind));
  const isUsed = (one: Runnable): boolean =>
    runnables.some(
      (other) => other !== one && other.definitions.some(({ kind, title }) => kind === one.kind && title === one.title),
    );
  const unused = runnables.filter((one) => !isUsed(one));
  return [runs, unused].find(({ length }) => length) ?? runnables;
}
