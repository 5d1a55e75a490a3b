/** The way from what ran to what was written. */
import type { Part, Work } from '../budget';

/** Names one piece of work in a run, in its file and in every past run alike. */
export interface WorkId {
  /** The phase, then each call down to it. An item of a loop is `name(index)`. */
  path: string[];
  /** The pipeline task or Argo template. A run, a phase and an inline template have none. */
  template?: string;
  /** The history key of the resource that the template is borrowed from. */
  owner?: string;
}

export interface FoundWork {
  work: Work;
  path: string[];
  /** What holds it can succeed although it fails. */
  mayFail?: boolean;
}

/** False for what stands in for a template that is missing, or that calls itself. */
const isDefined = (work: Work): boolean => work.rest !== 'unknown' || work.limit !== undefined || work.parts.length > 0;

const nameOf = ({ name, work }: Part): string => name ?? work.name;

const enter = ({ path }: FoundWork, part: Part): FoundWork => ({
  work: part.work,
  path: [...path, nameOf(part)],
  mayFail: part.mayFail,
});

export function workFinder(root: Work): (id: WorkId) => FoundWork | undefined {
  const top: FoundWork = { work: root, path: [] };
  let all: Map<Work, FoundWork> | undefined;

  return ({ path, template, owner }) => {
    if (root.role === 'task') return top;
    const called = path.reduce<FoundWork | undefined>((found, name) => {
      const named = (wanted: string): Part | undefined => found?.work.parts.find((part) => nameOf(part) === wanted);
      const part = named(name) ?? named(name.replace(/\(\d+\)/, ''));
      return found && part && enter(found, part);
    }, top);
    if (template === undefined) return called;
    // A run holds as its own the templates that were copied into it.
    if (called?.work.name === template && isDefined(called.work) && (!owner || owner === called.work.owner))
      return called;

    // The call was renamed, is recursive, or came from another workflow. Then only a sole definition will do.
    all ??= collect(top, new Map());
    const [twin, other] = [...all.values()].filter(({ work }) => work.name === template && work.owner === owner);
    return other ? undefined : twin;
  };
}

function collect(around: FoundWork, all: Map<Work, FoundWork>): Map<Work, FoundWork> {
  for (const part of around.work.parts) {
    if (all.has(part.work) || !isDefined(part.work)) continue;
    const found = enter(around, part);
    if (part.work.role !== 'phase') all.set(part.work, found);
    if (part.work.role !== 'task') collect(found, all);
  }
  return all;
}
