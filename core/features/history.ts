import { runsMatching } from '../history';
import type { Project } from '../project';
import type { HistoryQuery } from '../protocol';
import { budgetsOf } from './uses';

const ARGO = 'workflows.argoproj.io';

/** By the kind in a history key. A Tekton run is found through its definition's label. */
const QUERIES: Record<string, [HistoryQuery['plural'][], label?: string]> = {
  Pipeline: [['pipelineruns', 'taskruns'], 'tekton.dev/pipeline'],
  Task: [['taskruns'], 'tekton.dev/task'],
  TaskRun: [['taskruns']],
  Workflow: [['workflows']],
  // Only a submission from the template gets its label; a `workflowTemplateRef` in a file does not.
  WorkflowTemplate: [['workflows']],
  ClusterWorkflowTemplate: [['workflows']],
  CronWorkflow: [['workflows'], `${ARGO}/cron-workflow`],
};

export function historyQueriesOf(project: Project, path: string): HistoryQuery[] {
  const own = budgetsOf(project, path).filter(({ analysis }) => analysis.subject.span.file === path);
  const queries = own
    .flatMap(({ plan }) => plan.historyKeys)
    .flatMap((key): HistoryQuery[] => {
      const [kind = '', name = ''] = key.split(/ (.*)/);
      const [plurals = [], label] = QUERIES[kind] ?? [];
      // What cannot be a label's value matches no run, and would break the selector.
      if (label && !/^[a-z\d][\w.-]*$/i.test(name)) return [];
      return plurals.map((plural) => ({
        plural,
        labelSelector: label ? `${label}=${name}` : plural === 'taskruns' ? '!tekton.dev/pipelineTask' : undefined,
      }));
    });
  return [...new Map(queries.map((query) => [JSON.stringify(query), query])).values()];
}

export const countMatchingRuns = (project: Project, paths: string[]): number =>
  new Set(
    paths.flatMap((path) => budgetsOf(project, path)).flatMap(({ plan }) => [...runsMatching(project.history(), plan)]),
  ).size;
