import { engineOf } from '../engines';
import { runsMatching } from '../history';
import type { Project } from '../project';
import type { HistoryQuery } from '../protocol';
import { budgetsOf } from './uses';

export function historyQueriesOf(project: Project, path: string): HistoryQuery[] {
  const own = budgetsOf(project, path).filter(({ analysis }) => analysis.subject.span.file === path);
  const queries = own
    .flatMap(({ plan }) => plan.historyKeys)
    .flatMap((key): HistoryQuery[] => {
      const [kind = '', name = ''] = key.split(/ (.*)/);
      return engineOf(kind).runs.pastRuns(kind, name);
    });
  return [...new Map(queries.map((query) => [JSON.stringify(query), query])).values()];
}

export const countMatchingRuns = (project: Project, paths: string[]): number =>
  new Set(
    paths.flatMap((path) =>
      budgetsOf(project, path).flatMap(({ plan }) => [...runsMatching(project.historyFor(path), plan)]),
    ),
  ).size;
