/** Finds the run that a timeline shows again, after an edit. */
import type { Project } from '../project';
import type { Choice } from './choices';

const fileOf = ({ analysis }: Choice): string => analysis.subject.span.file;
const withoutNumber = (id: string): string => id.replace(/ \d+$/, '');

/** The choice that had `id` among the ids `before`. No other run stands in for one that is half typed or gone. */
export function followChoice(project: Project, choices: Choice[], id: string, before: string[]): Choice | undefined {
  const atItsIndex = choices.length === before.length ? choices[before.indexOf(id)] : undefined;
  const inItsPlace = atItsIndex && id.startsWith(`${fileOf(atItsIndex)} `) ? atItsIndex : undefined;
  // A new name for one run renumbers its namesakes, but all keep their places.
  const renamed = choices.filter((choice, index) => withoutNumber(choice.id) !== withoutNumber(before[index] ?? ''));
  if (inItsPlace && renamed.length === 1) return inItsPlace;

  const same = choices.find((choice) => choice.id === id);
  if (same) {
    // Runs of one name are numbered, so while one of them cannot be read the next has its id.
    const twins = (ids: string[]): number => ids.filter((other) => withoutNumber(other) === withoutNumber(id)).length;
    const isShifted =
      twins(choices.map((choice) => choice.id)) < twins(before) &&
      project.findingsOf(fileOf(same)).some(({ rule }) => rule === 'unreadable-file');
    return isShifted ? undefined : same;
  }

  const known = new Set(before);
  const added = choices.filter((choice) => !known.has(choice.id));
  const moved = added.find((choice) => id.endsWith(choice.id.slice(fileOf(choice).length)));
  return moved ?? added.find((choice) => choice === inItsPlace);
}
