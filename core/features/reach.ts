/** Whom a change affects besides the run or file in which it was asked for. */
import { compact, formatList, number } from '../model';
import type { Analysis, Project } from '../project';
import { contains, spanKey, type Span, type TextEdit } from '../yaml';

/** By file. */
type Edits = Map<string, TextEdit[]>;

type IsEdited = (span: Span) => boolean;

/** For each edit, the analyses that read its file and pass the test. */
const readersOf = (
  project: Project,
  edits: Edits,
  test: (one: Analysis, isEdited: IsEdited) => boolean,
): Analysis[][] =>
  [...edits].flatMap(([file, inFile]) =>
    inFile.map(({ start }) =>
      project.analysesOf(file).filter((one) => test(one, (span) => contains(span, file, start))),
    ),
  );

const refersTo = ({ links }: Analysis, isEdited: IsEdited): boolean =>
  links.some(({ resolution: { target } }) => target && isEdited(target.span));

const dependsOn = (one: Analysis, isEdited: IsEdited): boolean =>
  refersTo(one, isEdited) || (one.variant?.places.some(isEdited) ?? false);

/** What refers to an edited definition, or takes an edited value from a trigger or a patch. */
export const usersOf = (project: Project, edits: Edits): Analysis[] => readersOf(project, edits, dependsOn).flat();

function countRuns(analyses: Analysis[]): number {
  const runs = analyses.filter(({ budgets }) => budgets.some(({ plan }) => plan.isRun));
  return new Set(runs.map(({ subject }) => spanKey(subject.span))).size;
}

/** The words for a title, as seen from `path`. Runs are not counted for a change that `keepsIntent`. */
export function reachOf(
  project: Project,
  path: string,
  edits: Edits,
  keepsIntent: boolean,
): { words: string[]; isShared: boolean } {
  const others = [...edits.keys()].filter((file) => file !== path).map((file) => nameFrom(path, file));
  const files = compact(
    others.length > 0 && `in ${formatList([...(edits.has(path) ? ['this file'] : []), ...others], Infinity)}`,
  );
  if (keepsIntent) return { words: files, isShared: false };

  const users = readersOf(project, edits, dependsOn);
  const runs = countRuns(users.flat());
  const isPartly = users.some((ofEdit) => countRuns(ofEdit) < runs);
  const inBase = readersOf(project, edits, (one, isEdited) => isEdited(one.subject.span) || refersTo(one, isEdited));
  const overlays = new Set(inBase.flat().flatMap(({ variant }) => variant?.overlays ?? [])).size;
  const beyond = compact(
    runs > 1 && `${isPartly ? 'partly ' : ''}for ${runs > 2 ? `all ${number(runs)}` : 'both'} runs`,
    overlays > 1 && `in the base of ${number(overlays)} overlays`,
  );
  return {
    words: [...files, ...beyond],
    isShared: beyond.length > 0 || countRuns(readersOf(project, edits, refersTo).flat()) > 0,
  };
}

/** The path of `file` below the folder that it shares with `from`. */
function nameFrom(from: string, file: string): string {
  const [own, other] = [from.split('/'), file.split('/')];
  const shared = other.findIndex((name, index) => name !== own[index]);
  return other.slice(Math.max(shared, other.length - 3)).join('/');
}
