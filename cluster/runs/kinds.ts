import { PIPELINE_RUNS, TASK_RUNS, WORKFLOWS, type KubeObject, type Resource, type Target } from '../kube/resources';
import type { Condition, RunObject, TektonStatus } from './objects';

export const RUN_KINDS = ['PipelineRun', 'TaskRun', 'Workflow'] as const;
export type RunKind = (typeof RUN_KINDS)[number];

export interface RunRef {
  kind: RunKind;
  namespace: string;
  name: string;
  /** Tells a run from a later one with the same name. */
  uid?: string;
}

export const RUN_RESOURCES: Record<RunKind, Resource> = {
  PipelineRun: PIPELINE_RUNS,
  TaskRun: TASK_RUNS,
  Workflow: WORKFLOWS,
};

/** The label that holds the run's name on each of its pods. */
export const POD_LABELS: Record<RunKind, string> = {
  PipelineRun: 'tekton.dev/pipelineRun',
  TaskRun: 'tekton.dev/taskRun',
  Workflow: 'workflows.argoproj.io/workflow',
};

export const targetOf = ({ kind, namespace, name }: RunRef): Target => ({
  resource: RUN_RESOURCES[kind],
  namespace,
  name,
});

export const refOf = ({ kind, metadata: { namespace = '', name, uid } }: RunObject): Required<RunRef> => ({
  kind,
  namespace,
  name,
  uid,
});

/** The outermost run that a pod works for. */
export function runOfPod({ metadata: { labels = {}, namespace = '' } }: KubeObject): RunRef | undefined {
  const kind = RUN_KINDS.find((candidate) => labels[POD_LABELS[candidate]]);
  return kind && { kind, namespace, name: labels[POD_LABELS[kind]]! };
}

/** The uid of the PipelineRun that a TaskRun belongs to. */
export const parentOf = ({ kind, metadata }: RunObject): string | undefined =>
  kind === 'TaskRun' ? metadata.ownerReferences?.find((owner) => owner.kind === 'PipelineRun')?.uid : undefined;

export const conditionOf = (status?: TektonStatus): Condition | undefined =>
  Array.isArray(status?.conditions) ? status.conditions.find((one) => one?.type === 'Succeeded') : undefined;

export function isFinished(run: RunObject): boolean {
  return run.kind === 'Workflow'
    ? ['Succeeded', 'Failed', 'Error'].includes(run.status?.phase ?? '')
    : ['True', 'False'].includes(conditionOf(run.status)?.status ?? '');
}
