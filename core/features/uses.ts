/** The bridge from a place in a file to the derivations that it takes part in. */
import { placeAll, type Placement } from '../budget';
import type { Analysis, Budget, Project } from '../project';
import { spanKey, type Span } from '../yaml';

export interface Owned extends Budget {
  analysis: Analysis;
}

export interface Use extends Owned {
  placement: Placement;
}

/** What tells the variants of one resource apart, to follow its title. */
export const variantOf = ({ variant }: Analysis): string => (variant?.label ? `, ${variant.label}` : '');

/** Runs first: they know more than a definition alone does. */
export function budgetsOf(project: Project, path: string, analyses = project.analysesOf(path)): Owned[] {
  const all = analyses
    .filter(({ variant }) => !variant?.isHidden)
    .flatMap((analysis) => analysis.budgets.map((budget) => ({ ...budget, analysis })));
  return all.sort((a, b) => Number(b.plan.isRun) - Number(a.plan.isRun));
}

/** Each use of each piece of work. Work that is part of some run is not also listed without one. */
export function usesOf(project: Project, path: string, analyses?: Analysis[]): Use[] {
  const inRuns = new Set<string>();
  return budgetsOf(project, path, analyses).flatMap((budget) =>
    placeAll(budget.root).flatMap((placement) => {
      const key = spanKey(placement.node.work.span);
      if (budget.plan.isRun) inRuns.add(key);
      return budget.plan.isRun || !inRuns.has(key) ? { ...budget, placement } : [];
    }),
  );
}

/** Turns a span into whatever the host calls a place. */
export type Locate<T> = (span: Span) => T;
