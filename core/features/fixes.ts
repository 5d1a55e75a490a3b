/** Turns fixes into text edits, and offers only those that have been seen to work. */
import { compact, formatList, groupBy, number, type Fix, type Resource } from '../model';
import type { Claim, Project } from '../project';
import { applyEdits, contains, fileOfEdit, lineBreakOf, renderEdits, spanKey, type TextEdit } from '../yaml';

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

/** How many runs refer to a definition that the change edits. */
function runsReached(project: Project, { edits }: Change): number {
  const runs = [...edits].flatMap(([file, inFile]) => {
    const isEdited = ({ span }: Resource): boolean => inFile.some(({ start }) => contains(span, file, start));
    return project
      .analysesOf(file)
      .filter(({ links }) => links.some(({ resolution: { target } }) => target && isEdited(target)))
      .filter(({ budgets }) => budgets.some(({ plan }) => plan.isRun))
      .map(({ subject }) => spanKey(subject.span));
  });
  return new Set(runs).size;
}

/** The title says how far a change reaches beyond the finding, and one that touches no other run comes first. */
function withReach(project: Project, path: string, changes: Change[]): Change[] {
  const told = changes.map((change) => {
    const others = [...change.edits.keys()].filter((file) => file !== path);
    const runs = change.safe || change.isRespelling ? 0 : runsReached(project, change);
    const names = others.map((file) => nameFrom(path, file));
    const reach = compact(
      others.length > 0 && `in ${formatList([...(change.edits.has(path) ? ['this file'] : []), ...names], Infinity)}`,
      runs > 1 && `for ${runs > 2 ? `all ${number(runs)}` : 'both'} runs`,
    );
    const title = reach.length ? `${change.title} (${reach.join(', ')})` : change.title;
    return { change: { ...change, title, needsPreview: others.length > 0 }, isShared: runs > 0 };
  });
  return told.sort((a, b) => Number(a.isShared) - Number(b.isShared)).map(({ change }) => change);
}

/** The path of `file` below the folder that it shares with `from`. */
function nameFrom(from: string, file: string): string {
  const [own, other] = [from.split('/'), file.split('/')];
  const shared = other.findIndex((name, index) => name !== own[index]);
  return other.slice(Math.max(shared, other.length - 3)).join('/');
}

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
    const tally = (): { same: number; errors: string[] } => {
      const all = paths.flatMap((path) => project.findingsOf(path));
      return {
        same: all.filter(isSame).length,
        errors: all.filter(({ severity }) => severity === 'error').map(({ rule }) => rule),
      };
    };
    const [before, after] = [tally(), project.preview(textsAfter(project, change), tally)];
    const isNew = (rule: string): boolean =>
      (!(change.safe || change.isRespelling) || rule === 'unreadable-file') &&
      count(after.errors, rule) > count(before.errors, rule);
    return after.same < before.same && !after.errors.some(isNew);
  });
  return withReach(project, found.span.file, working);
}

const count = (rules: string[], rule: string): number => rules.filter((other) => other === rule).length;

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
