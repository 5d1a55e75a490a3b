import { unquoted } from '../base';
import { bySeverity, type Resource } from '../model';
import type { Claim, Project } from '../project';
import { contains } from '../yaml';
import { budgetsOf, variantOf, type Owned } from './uses';

export interface Choice extends Owned {
  /** Stays the same while the file is edited. */
  id: string;
  label: string;
}

/** What a timeline can show for a file: each run that involves it, then its definitions alone. */
export function choicesOf(project: Project, path: string): Choice[] {
  const taken = new Map<string, number>();
  return budgetsOf(project, path)
    .filter(
      ({ plan, analysis }) =>
        plan.isRun || [analysis.subject.span, ...(analysis.variant?.places ?? [])].some(({ file }) => file === path),
    )
    .map((budget) => {
      const { kind, title, span } = budget.analysis.subject;
      const variant = unquoted(variantOf(budget.analysis));
      const key = `${span.file} ${kind} ${title}${variant}`;
      const nth = (taken.get(key) ?? 0) + 1;
      taken.set(key, nth);
      const where = span.file === path ? '' : ` in ${span.file.slice(span.file.lastIndexOf('/') + 1)}`;
      return {
        ...budget,
        id: `${key} ${nth}`,
        label: `${kind} ${title}${nth > 1 ? ` (${nth})` : ''}${budget.plan.isRun ? where : ', with no run'}${variant}`,
      };
    });
}

/** The resource at `offset` if it is a run, or else a run of it: the one that a finding names, if any does. */
export function choiceAt(project: Project, choices: Choice[], path: string, offset: number): Choice | undefined {
  const isHere = ({ span }: Resource): boolean => contains(span, path, offset);
  const here = choices.filter(({ analysis: { subject, links } }) =>
    [subject, ...links.flatMap(({ resolution }) => resolution.target ?? [])].some(isHere),
  );
  const own = here.filter(({ plan, analysis }) => plan.isRun && isHere(analysis.subject));
  const candidates = [own, here, choices].find(({ length }) => length) ?? [];

  const lineOf = (at: number): number | undefined => project.documentOf(path)?.lines().positionAt(at).line;
  const isOnLine = ({ span }: Claim): number => Number(lineOf(span.start) === lineOf(offset));
  const byPlan = new Map(candidates.map((choice) => [choice.plan, choice]));
  const named = project
    .findingsOf(path)
    .filter(({ plan, limit }) => plan?.isRun && limit)
    .sort((a, b) => isOnLine(b) - isOnLine(a) || bySeverity(a.severity, b.severity))
    .flatMap(({ plan }) => byPlan.get(plan!) ?? []);
  return named[0] ?? candidates[0];
}
