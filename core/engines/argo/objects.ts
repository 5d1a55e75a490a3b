/** The parts of a Workflow that Headroom reads. A new object has no status at all. */
import { objectOf, objectsOf, type JsonObject, type KubeObject } from '../../base';
import type { RunKind } from '../engine';

export const PREFIX = 'workflows.argoproj.io';

export const WORKFLOW: RunKind = {
  kind: 'Workflow',
  shortName: 'wf',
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
  hostNodeName?: string;
  children?: string[];
  memoizationStatus?: { hit?: boolean };
  startedAt?: string | null;
  finishedAt?: string | null;
}

interface Invocation {
  template?: string;
  templateRef?: WorkflowNode['templateRef'];
}

export interface ExitHooks {
  onExit?: string;
  hooks?: Record<string, (Invocation & { expression?: string }) | undefined>;
}

/** A step or a DAG task. */
export interface Caller extends ExitHooks, Invocation {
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
    outputs?: Partial<Record<string, { name: string }[]>>;
    compressedNodes?: string;
    offloadNodeStatusVersion?: string;
    /** By `namespaced/NAME/TEMPLATE` or `cluster/NAME/TEMPLATE`. */
    storedTemplates?: Record<string, JsonObject | undefined>;
    storedWorkflowTemplateSpec?: WorkflowSpec;
  };
}

/** `namespaced/NAME`, `cluster/NAME` or `local/WORKFLOW`. */
export const scopeOf = ({ templateRef: ref, templateScope = '' }: Partial<WorkflowNode>): string =>
  ref ? `${ref.clusterScope ? 'cluster' : 'namespaced'}/${ref.name}` : templateScope;

export const templateNameOf = (node: Partial<WorkflowNode>): string | undefined =>
  node.templateRef?.template ?? node.templateName;

export function templateOf({ status }: Workflow, spec: WorkflowSpec, node: Partial<WorkflowNode>): JsonObject {
  const name = templateNameOf(node);
  return (
    status?.storedTemplates?.[`${scopeOf(node)}/${name}`] ?? spec.templates?.find((one) => one.name === name) ?? {}
  );
}
