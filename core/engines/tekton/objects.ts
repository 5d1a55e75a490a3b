/** The parts of Tekton's runs that Headroom reads. A new object has no status at all. */
import type { Condition, ContainerStatus, KubeObject } from '../../base';
import type { RunKind } from '../engine';

export const PIPELINE_RUN: RunKind = {
  kind: 'PipelineRun',
  shortName: 'pr',
  podLabel: 'tekton.dev/pipelineRun',
  stopField: 'status',
  stops: { finish: 'StoppedRunFinally', cleanup: 'CancelledRunFinally', now: 'Cancelled' },
  terms: { work: 'tasks', cleanup: 'finally task' },
};

/** It has no cleanup, so its one way to stop serves for two modes. */
export const TASK_RUN: RunKind = {
  kind: 'TaskRun',
  shortName: 'tr',
  podLabel: 'tekton.dev/taskRun',
  stopField: 'status',
  stops: { cleanup: 'TaskRunCancelled', now: 'TaskRunCancelled' },
};

export const labelOf = ({ metadata }: KubeObject, name: string): string | undefined =>
  metadata.labels?.[`tekton.dev/${name}`];

export type StepStatus = NonNullable<ContainerStatus['state']> & {
  name?: string;
  container?: string;
  terminationReason?: string;
};

export interface Status {
  conditions?: Condition[];
  startTime?: string;
  completionTime?: string;
  podName?: string;
  steps?: StepStatus[];
  sidecars?: StepStatus[];
  retriesStatus?: Status[];
  taskSpec?: object;
  results?: { name: string }[];
  /** The same in v1beta1. */
  taskResults?: { name: string }[];
  finallyStartTime?: string;
  pipelineSpec?: PipelineSpec;
  childReferences?: { kind?: string; name: string; displayName?: string; pipelineTaskName: string }[];
  skippedTasks?: { name: string; reason?: string }[];
}

type PipelineSpec = Partial<Record<'tasks' | 'finally', PipelineTask[]>>;

export interface PipelineTask {
  name: string;
  onError?: string;
  when?: object[];
}

/** A PipelineRun or a TaskRun. */
export interface TektonRun extends KubeObject {
  kind: string;
  spec?: {
    status?: string;
    statusMessage?: string;
    params?: { name: string; value?: unknown }[];
    retries?: number;
    timeout?: string;
    timeouts?: { pipeline?: string };
    taskRef?: { name?: string };
    taskSpec?: object;
    pipelineSpec?: PipelineSpec;
  };
  status?: Status;
}
