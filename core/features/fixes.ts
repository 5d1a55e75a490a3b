/** Turns fixes into text edits, and offers only those that have been seen to work. */
import { groupBy, type Fix } from '../model';
import type { Claim, Project } from '../project';
import { applyEdits, fileOfEdit, lineBreakOf, renderEdits, type TextEdit } from '../yaml';
import { reachOf, usersOf } from './reach';

export interface Change {
  title: string;
  /** By file. */
  edits: Map<string, TextEdit[]>;
  safe: boolean;
  isRespelling?: boolean;
  /** It edits a file other than that of its finding, where the user would not see it happen. */
  needsPreview?: boolean;
}

export const textsAfter = (project: Project, { edits }: Change): Map<string, string> =>
  new Map([...edits].map(([path, inFile]) => [path, applyEdits(project.documentOf(path)?.text ?? '', inFile)]));

export function render(project: Project, { title, edits, safe = false, isRespelling }: Fix): Change | undefined {
  const change: Change = { title, edits: new Map(), safe, isRespelling };
  for (const [path, inFile] of groupBy(edits, fileOfEdit)) {
    const rendered = renderEdits(project.documentOf(path)?.text ?? '', inFile);
    if (!rendered) return undefined;
    change.edits.set(path, rendered.edits);
    if (rendered.shared) Object.assign(change, { safe: false, title: `${title} (in an anchor, for every use)` });
  }
  return change;
}

/** The title says how far a change reaches beyond the finding, and one that touches no other run comes first. */
function withReach(project: Project, path: string, changes: Change[]): Change[] {
  return changes
    .map((change) => ({ change, ...reachOf(project, path, change.edits, keepsIntent(change)) }))
    .sort((a, b) => Number(a.isShared) - Number(b.isShared))
    .map(({ change, words }) => ({
      ...change,
      title: words.length ? `${change.title} (${words.join(', ')})` : change.title,
      needsPreview: [...change.edits.keys()].some((file) => file !== path),
    }));
}

const keepsIntent = ({ safe, isRespelling = false }: Change): boolean => safe || isRespelling;

/** The remedies for a finding. Each is tried first: the finding must be gone, and no error new. */
export function remediesOf(project: Project, found: Claim): Change[] {
  const changes = (found.fixes?.() ?? []).flatMap((fix) => render(project, fix) ?? []);
  // A finding with no work is about one value, which its message quotes.
  const isSame = (other: Claim): boolean =>
    other.rule === found.rule &&
    (found.work ? other.work?.name === found.work.name : other.message === found.message) &&
    other.plan?.root.name === found.plan?.root.name;

  const working = changes.filter((change) => {
    const paths = [...new Set([found.span.file, ...change.edits.keys()])];
    // A shared line shows one error however many runs have it, so each run's own file is asked too.
    const users = keepsIntent(change) ? [] : usersOf(project, change.edits).map(({ subject }) => subject.span.file);
    const counts = ({ rule, severity }: Claim): boolean =>
      severity === 'error' && (!keepsIntent(change) || rule === 'unreadable-file');
    const tally = (): { same: number; errors: Map<string, Claim[]> } => ({
      same: paths.flatMap((path) => project.findingsOf(path)).filter(isSame).length,
      errors: groupBy(
        [...new Set([...paths, ...users])].flatMap((path) => project.findingsOf(path)).filter(counts),
        ({ rule, span }) => `${rule} ${span.file}`,
      ),
    });
    const [before, after] = [tally(), project.preview(textsAfter(project, change), tally)];
    const hasNewError = [...after.errors].some(([key, { length }]) => length > (before.errors.get(key)?.length ?? 0));
    return after.same < before.same && !hasNewError;
  });
  return withReach(project, found.span.file, working);
}

/** A comment above the line. For a command that is the line on which its script starts: a script is not edited. */
export function suppressionOf(project: Project, { rule, span }: Claim): Change | undefined {
  const document = project.documentOf(span.file);
  if (!document || rule === 'unreadable-file' || /^\s*\{\s*"/.test(document.text)) return undefined;
  const lines = document.lines();
  const { line } = lines.positionAt(span.within ?? span.start);
  const start = lines.offsetAt({ line, character: 0 });
  const text = `${/^ */.exec(lines.textOf(line))?.[0]}# headroom: ignore ${rule}${lineBreakOf(document.text)}`;
  return { title: `Ignore ${rule} here`, edits: new Map([[span.file, [{ start, end: start, text }]]]), safe: false };
}

/** A line shows one finding of a rule at a time, so mending one may bring up another. */
const MOST_ROUNDS = 20;

/** Applies to one file, in the project, every fix that cannot change intent. Returns their titles. */
export function applySafeFixes(project: Project, path: string): string[] {
  const together = (fixes: Fix[]): Change | undefined => {
    const change = render(project, { title: '', edits: fixes.flatMap(({ edits }) => edits), safe: true });
    const unreadable = (): number => project.findingsOf(path).filter(({ rule }) => rule === 'unreadable-file').length;
    return change?.safe && unreadable() >= project.preview(textsAfter(project, change), unreadable)
      ? change
      : undefined;
  };
  // Each trial reads the file again, so fixes are tried all at once, and only a set that fails is halved.
  const usable = (fixes: Fix[]): Fix[] => {
    if (!fixes.length || together(fixes)) return fixes;
    return fixes.length > 1 ? [fixes.slice(0, fixes.length >> 1), fixes.slice(fixes.length >> 1)].flatMap(usable) : [];
  };

  const applied: string[] = [];
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const isWanted = ({ safe, edits }: Fix): boolean =>
      safe === true && edits.every((edit) => fileOfEdit(edit) === path);
    const fixes = usable(project.findingsOf(path).flatMap((found) => found.fixes?.().find(isWanted) ?? []));
    if (!fixes.length) break;
    const all = together(fixes);
    const change = all ?? together(fixes.slice(0, 1))!;
    project.setFile(path, textsAfter(project, change).get(path));
    for (const { title } of all ? fixes : fixes.slice(0, 1)) applied.push(title);
  }
  return applied;
}
