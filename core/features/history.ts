import { engineOf } from '../engines';
import { wantedPlanOf } from '../history';
import { historyKey } from '../model';
import type { Project } from '../project';
import type { Wanted } from '../protocol';
import { budgetsOf } from './uses';

/** What tells the past runs of these files from others. */
export function wantedRunsOf(project: Project, paths: string[]): Wanted {
  const isOwn = new Set(paths);
  const budgets = [
    ...new Map(paths.flatMap((path) => budgetsOf(project, path)).map((one) => [one.plan, one])).values(),
  ];
  const resources = paths
    .flatMap((path) => project.documentOf(path)?.resources ?? [])
    .filter(({ isFragment }) => !isFragment);
  const keys = [
    ...resources.flatMap(({ kind, title }) => historyKey(kind, title)),
    ...budgets.flatMap(({ plan, analysis }) => (isOwn.has(analysis.subject.span.file) ? plan.historyKeys : [])),
  ];
  return {
    kinds: [...new Set(resources.flatMap(({ kind }) => engineOf(kind).runKinds.map((run) => run.kind)))],
    keys: [...new Set(keys)],
    plans: budgets.map(({ plan }) => wantedPlanOf(plan)),
  };
}
