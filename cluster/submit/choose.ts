import { formatList } from '../../core/base';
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

/** Throws if it is a template that has not been rendered. */
export function requireRendered({ kind, title, placeholders }: Runnable): void {
  if (!placeholders.length) return;
  const unfilled = formatList([...new Set(placeholders)]);
  throw new Error(`${kind} ${title} is a template: nothing has filled ${unfilled}. Render it, then run the result.`);
}

export const formatErrorCount = ({ kind, title, errors }: Runnable): string =>
  `${kind} ${title} has ${errors.length > 1 ? `${errors.length} errors` : 'an error'}`;
