// The parts of each engine's objects that Headroom reads. A new object has no status at all.
import type { KubeObject } from '../kube/resources';

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
}

export interface TektonStatus {
  conditions?: Condition[];
  startTime?: string;
  completionTime?: string;
}

export interface StepStatus {
  name?: string;
  container?: string;
  waiting?: { reason?: string };
  running?: { startedAt?: string };
  terminated?: { exitCode?: number; reason?: string; startedAt?: string; finishedAt?: string };
  terminationReason?: string;
}

export interface AttemptStatus extends TektonStatus {
  podName?: string;
  steps?: StepStatus[];
}

export interface TaskRun extends KubeObject {
  kind: 'TaskRun';
  spec?: { status?: string; statusMessage?: string; retries?: number; timeout?: string; taskRef?: { name?: string } };
  status?: AttemptStatus & { retriesStatus?: AttemptStatus[]; taskSpec?: object };
}

export interface PipelineSpec {
  tasks?: { name: string; onError?: string }[];
  finally?: { name: string; onError?: string }[];
}

export interface PipelineRun extends KubeObject {
  kind: 'PipelineRun';
  spec?: {
    status?: string;
    timeouts?: { pipeline?: string; tasks?: string; finally?: string };
    pipelineSpec?: PipelineSpec;
  };
  status?: TektonStatus & {
    finallyStartTime?: string;
    pipelineSpec?: PipelineSpec;
    childReferences?: { kind?: string; name: string; pipelineTaskName: string }[];
    skippedTasks?: { name: string; reason?: string }[];
  };
}

export interface WorkflowNode {
  id: string;
  name: string;
  displayName?: string;
  type: string;
  phase?: string;
  message?: string;
  templateName?: string;
  templateRef?: { name?: string; template?: string; clusterScope?: boolean };
  templateScope?: string;
  boundaryID?: string;
  children?: string[];
  startedAt?: string | null;
  finishedAt?: string | null;
}

export interface ExitHooks {
  onExit?: string;
  hooks?: Record<string, { template?: string; templateRef?: { template?: string } } | undefined>;
}

/** A step or a DAG task. */
export interface Caller extends ExitHooks {
  name?: string;
  continueOn?: { failed?: boolean; error?: boolean };
}

export interface Template {
  name?: string;
  steps?: Caller[][];
  dag?: { tasks?: Caller[] };
}

export interface WorkflowSpec extends ExitHooks {
  shutdown?: string;
  suspend?: boolean;
  activeDeadlineSeconds?: number;
  workflowTemplateRef?: { name?: string };
  templates?: Template[];
}

export interface Workflow extends KubeObject {
  kind: 'Workflow';
  spec?: WorkflowSpec;
  status?: {
    phase?: string;
    message?: string;
    startedAt?: string | null;
    finishedAt?: string | null;
    nodes?: Record<string, WorkflowNode>;
    compressedNodes?: string;
    offloadNodeStatusVersion?: string;
    /** By `namespaced/NAME/TEMPLATE` or `cluster/NAME/TEMPLATE`. */
    storedTemplates?: Record<string, Template | undefined>;
    storedWorkflowTemplateSpec?: WorkflowSpec;
  };
}

export type RunObject = PipelineRun | TaskRun | Workflow;
