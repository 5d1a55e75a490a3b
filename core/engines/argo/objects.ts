/** The parts of a Workflow that Headroom reads. A new object has no status at all. */
import { objectOf, objectsOf, type JsonObject, type KubeObject } from '../../base';
import type { RunKind } from '../engine';

export const PREFIX = 'workflows.argoproj.io';

export const WORKFLOW: RunKind = {
  kind: 'Workflow',
  podLabel: `${PREFIX}/workflow`,
  stopField: 'shutdown',
  stops: { cleanup: 'Stop', now: 'Terminate' },
  terms: { work: 'steps', cleanup: 'exit handler' },
};

export const labelOf = ({ metadata }: KubeObject, name: string): string | undefined =>
  metadata.labels?.[`${PREFIX}/${name}`];

export const templateKind = (clusterScope: unknown): string => `${clusterScope ? 'Cluster' : ''}WorkflowTemplate`;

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
  memoizationStatus?: { hit?: boolean };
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
  depends?: string;
  dependencies?: string[];
  continueOn?: { failed?: boolean; error?: boolean };
}

/** From 4.0 the cluster may return each group of steps as `{steps: […]}`. */
export function callsIn({ steps, dag }: JsonObject = {}): Caller[] {
  const groups = Array.isArray(steps) ? steps : [];
  return [...groups.map((group) => objectOf(group).steps ?? group), objectOf(dag).tasks].flatMap(objectsOf);
}

export interface WorkflowSpec extends ExitHooks {
  shutdown?: string;
  suspend?: boolean;
  activeDeadlineSeconds?: number;
  workflowTemplateRef?: { name?: string; clusterScope?: boolean };
  templates?: JsonObject[];
}

export interface Workflow extends KubeObject {
  kind: string;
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
    storedTemplates?: Record<string, JsonObject | undefined>;
    storedWorkflowTemplateSpec?: WorkflowSpec;
  };
}
