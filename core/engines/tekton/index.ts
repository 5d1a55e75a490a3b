import { controllerOf } from '../../base';
import type { Engine } from '../engine';
import { checkAcross, checkTekton } from './check';
import { readConfigDefaults } from './defaults';
import { executorOf } from './executor';
import { labelOf, PIPELINE_RUN, TASK_RUN, type TektonRun } from './objects';
import { fromRecord, historyKeys, isInline, trim } from './past';
import { anchoredRun, placementsOf, serviceOf } from './placement';
import { planTekton } from './plan';
import { readTekton } from './read';
import { readPipelineRun, readTaskRun, verdictOf } from './status';
import { submit } from './submit';
import { TIMEOUTS } from './timeouts';
import { heldByTriggers, readTriggers } from './triggers';
import { FIELD_RULES } from './versions';

export const tekton: Engine = {
  api: { product: 'Tekton Pipelines', group: 'tekton.dev', version: 'v1', older: 'v1beta1' },
  runKinds: [PIPELINE_RUN, TASK_RUN],
  definitionKinds: ['Pipeline', 'Task', 'ClusterTask', 'StepAction'],
  clusterKinds: ['ClusterTask'],

  files: {
    looksLike: { apiVersion: String.raw`(triggers\.)?tekton\.dev/`, kind: '' },
    fields: FIELD_RULES,
    read: readTekton,
    heldBy: heldByTriggers,
    readOthers: (_, root) => [...readConfigDefaults(root), ...readTriggers(root)],
    othersLookLike: /\bdefault-(timeout-minutes|task-run-workspace-binding)["']?:/,
    fillersLookLike: /\$\(tt\.params\./,
    plan: planTekton,
    check: checkTekton,
    checkAcross,
  },

  runs: {
    isFinished: ({ status }: TektonRun) => ['True', 'False'].includes(verdictOf(status).status ?? ''),
    parentOf(run) {
      const { namespace = '', ownerReferences } = run.metadata;
      const owner = ownerReferences?.find(({ kind }) => kind === PIPELINE_RUN.kind);
      const name = owner?.name ?? (labelOf(run, 'pipelineTask') && labelOf(run, 'pipelineRun'));
      return name
        ? { kind: PIPELINE_RUN.kind, namespace, name, uid: owner?.uid ?? labelOf(run, 'pipelineRunUID') }
        : undefined;
    },
    childKinds({ kind, status }: TektonRun) {
      const nests =
        Array.isArray(status?.childReferences) && status.childReferences.some((child) => child?.kind === kind);
      return kind === PIPELINE_RUN.kind ? [TASK_RUN.kind, ...(nests ? [kind] : [])] : [];
    },
    readStatus: (run: TektonRun, children: TektonRun[]) =>
      run.kind === TASK_RUN.kind ? readTaskRun(run) : readPipelineRun(run, children),
    asResolved({ spec, status: { pipelineSpec, taskSpec } = {} }: TektonRun, children: TektonRun[]) {
      // A TaskRun's status holds the Task that it resolved.
      const tasks = new Map(children.map(({ spec, status }) => [spec?.taskRef?.name, status?.taskSpec]));
      return [
        { spec: { ...spec, ...(pipelineSpec && { pipelineSpec }), ...(taskSpec && { taskSpec }) } },
        ...[...tasks].flatMap(([name, spec]) =>
          name && spec ? { apiVersion: 'tekton.dev/v1', kind: 'Task', metadata: { name }, spec } : [],
        ),
      ];
    },
    historyKeys,
    isInline,
    trim,
    fromArchive: fromRecord,
  },

  submit,

  pods: {
    executorOf,
    timeouts: TIMEOUTS,
    attemptOf: (pod) => controllerOf(pod)?.name ?? labelOf(pod, 'taskRun'),
    purposeOf: (pod) => (labelOf(pod, 'memberOf') === 'finally' ? 'cleanup' : undefined),
    placementsOf,
    runSelectors: { [TASK_RUN.kind]: '!tekton.dev/pipelineTask' },
    anchoredRun,
    serviceOf,
    remakesMissing: true,
  },
};
