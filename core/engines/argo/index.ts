import { groupBy } from '../../base';
import { historyKey } from '../../model';
import { stemOf, type Engine } from '../engine';
import { taskAlone } from './alone';
import { checkAcross, checkArgo } from './check';
import { readConfigured, readControllerDefaults } from './defaults';
import { withoutCopies } from './embed';
import { executorOf } from './executor';
import { heldByArgo } from './held';
import { labelOf, PREFIX, templateKind, WORKFLOW, type Workflow } from './objects';
import { fromArchive, trim } from './past';
import { placementsOf, serviceOf } from './placement';
import { planArgo } from './plan';
import { readArgo } from './read';
import { readWorkflow } from './status';
import { submit } from './submit';
import { TIMEOUTS } from './timeouts';
import { FIELD_RULES } from './versions';

/** Each definition, and the label that its runs have. */
const LABELS = {
  WorkflowTemplate: 'workflow-template',
  ClusterWorkflowTemplate: 'cluster-workflow-template',
  CronWorkflow: 'cron-workflow',
};

export const argo: Engine = {
  api: { product: 'Argo Workflows', group: 'argoproj.io', version: 'v1alpha1' },
  runKinds: [WORKFLOW],
  definitionKinds: Object.keys(LABELS),
  clusterKinds: [templateKind(true)],

  files: {
    // Argo CD and Argo Events share the group.
    looksLike: { apiVersion: String.raw`argoproj\.io/`, kind: '(Cluster|Cron)?Workflow' },
    variables:
      /^\{\{(=|\s*(workflow|inputs|outputs|steps|tasks|item|pod|node|retries|lastRetry|cronworkflow|status|exitCode|duration|resourcesDuration)\b)/,
    fields: FIELD_RULES,
    read: readArgo,
    heldBy: heldByArgo,
    readOthers: readControllerDefaults,
    othersLookLike: /\bworkflowDefaults["']?:/,
    readConfigured,
    plan: planArgo,
    check: checkArgo,
    checkAcross,
  },

  runs: {
    isFinished: ({ status }: Workflow) => ['Succeeded', 'Failed', 'Error'].includes(status?.phase ?? ''),
    readStatus: readWorkflow,
    asResolved(run: Workflow) {
      const { spec, copies } = withoutCopies(run);
      const merged = run.status?.storedWorkflowTemplateSpec;
      const storedTemplates = { ...run.status?.storedTemplates, ...copies };
      const borrowed = groupBy(Object.keys(storedTemplates), (key) => key.slice(0, key.lastIndexOf('/')));
      return [
        { spec: merged ? { ...merged, workflowTemplateRef: undefined } : spec },
        ...[...borrowed].map(([scope, keys]) => ({
          apiVersion: 'argoproj.io/v1alpha1',
          kind: templateKind(scope.startsWith('cluster/')),
          metadata: { name: scope.split('/')[1] },
          spec: { templates: keys.map((key) => storedTemplates[key]) },
        })),
      ];
    },
    // Argo does not finish a suspended workflow. One suspended by its template needs an explicit false to override that.
    unblock: ({ spec, status }: Workflow) =>
      (spec?.suspend ?? status?.storedWorkflowTemplateSpec?.suspend)
        ? { suspend: spec?.workflowTemplateRef ? false : null }
        : undefined,
    historyKeys: (run: Workflow) => [
      ...historyKey(run.kind, stemOf(run)),
      ...Object.entries(LABELS).flatMap(([kind, label]) => historyKey(kind, labelOf(run, label))),
      ...historyKey(templateKind(run.spec?.workflowTemplateRef?.clusterScope), run.spec?.workflowTemplateRef?.name),
    ],
    isInline: ({ spec }: Workflow) => !spec?.workflowTemplateRef,
    trim,
    fromArchive,
  },

  submit,

  pods: {
    executorOf,
    timeouts: TIMEOUTS,
    chatter: /^time=\S+ level=(info|debug) .* argo=true( |$)/i,
    attemptOf: ({ metadata }) => metadata.annotations?.[`${PREFIX}/node-id`] ?? metadata.name,
    purposeOf: (pod) =>
      labelOf(pod, 'component') === 'artifact-gc' ? 'housekeeping' : labelOf(pod, 'on-exit') ? 'cleanup' : undefined,
    isUnrecorded: (pod) => labelOf(pod, 'completed') === 'false',
    deadlineSelector: `${PREFIX}/completed=false`,
    placementsOf,
    runSelectors: { [WORKFLOW.kind]: `${PREFIX}/completed!=true` },
    serviceOf,
    taskAlone,
  },
};
