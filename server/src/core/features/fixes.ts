/** Turns fixes into text edits, and offers only those that have been seen to work. */
import type { Fix } from '../model';
import type { Claim, Project } from '../project';
import { applyEdits, fileOfEdit, lineBreakOf, renderEdits, type TextEdit } from '../yaml';

export interface Change {
  title: string;
  /** By file. */
  edits: Map<string, TextEdit[]>;
  safe: boolean;
}

export const textsAfter = (project: Project, { edits }: Change): Map<string, string> =>
  new Map([...edits].map(([path, inFile]) => [path, applyEdits(project.documentOf(path)?.text ?? '', inFile)]));

export function render(project: Project, { title, edits, safe = false }: Fix): Change | undefined {
  const change: Change = { title, edits: new Map(), safe };
  for (const path of new Set(edits.map(fileOfEdit))) {
    const rendered = renderEdits(
      project.documentOf(path)?.text ?? '',
      edits.filter((edit) => fileOfEdit(edit) === path),
    );
    if (!rendered) return undefined;
    change.edits.set(path, rendered.edits);
    if (rendered.shared) Object.assign(change, { safe: false, title: `${title} (in an anchor, for every use)` });
  }
  return change;
}

/** The remedies for a finding. Each is tried first: the finding must be gone, and no error new. */
export function remediesOf(project: Project, found: Claim, only: (fix: Fix) => boolean = () => true): Change[] {
  const changes = (found.fixes?.() ?? []).filter(only).flatMap((fix) => render(project, fix) ?? []);
  const isSame = (other: Claim): boolean =>
    other.rule === found.rule &&
    other.work?.name === found.work?.name &&
    other.plan?.root.name === found.plan?.root.name;

  return changes.filter((change) => {
    const paths = [...new Set([found.span.file, ...change.edits.keys()])];
    const tally = (): { same: number; errors: string[] } => {
      const all = paths.flatMap((path) => project.findingsOf(path));
      return {
        same: all.filter(isSame).length,
        errors: all.filter(({ severity }) => severity === 'error').map(({ rule }) => rule),
      };
    };
    const [before, after] = [tally(), project.preview(textsAfter(project, change), tally)];
    // Respelling a value adds no fault, though it may bring to light one that the bad spelling hid.
    const isNew = (rule: string): boolean =>
      (!change.safe || rule === 'unreadable-file') && count(after.errors, rule) > count(before.errors, rule);
    return after.same < before.same && !after.errors.some(isNew);
  });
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

/** Applies to one file, in the project, every fix that cannot change intent. Returns their titles. */
export function applySafeFixes(project: Project, path: string): string[] {
  const applied: string[] = [];
  // Each fix removes a finding and moves the rest, so they are looked up afresh.
  for (let tried = 0; ;) {
    const found = project.findingsOf(path)[tried];
    if (!found) return applied;
    const change = remediesOf(project, found, ({ safe }) => safe === true).find(
      ({ safe, edits }) => safe && edits.size === 1 && edits.has(path),
    );
    if (change) {
      project.setFile(path, textsAfter(project, change).get(path));
      applied.push(change.title);
    }
    tried = change ? 0 : tried + 1;
  }
}
