// The parts of nodes, pods and disruption budgets that matter to a drain.
import type { TaintEffect } from '../../core/base/taint';
import type { Selection } from '../kube/api';
import { NODES, PODS, type KubeObject, type Metadata, type Resource, type Target } from '../kube/resources';
import type { LabelSelector } from './selector';

export const BUDGETS: Resource = { group: 'policy', version: 'v1', plural: 'poddisruptionbudgets' };
export const DAEMON_SETS: Resource = { group: 'apps', version: 'v1', plural: 'daemonsets' };

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
}

export interface Taint {
  key: string;
  value?: string;
  effect: TaintEffect;
  timeAdded?: string;
}

export interface Toleration {
  key?: string;
  operator?: string;
  value?: string;
  effect?: string;
  tolerationSeconds?: number;
}

export interface Node extends KubeObject {
  spec: { unschedulable?: boolean; taints?: Taint[] };
  status?: { conditions?: Condition[]; nodeInfo?: { containerRuntimeVersion?: string; kubeletVersion?: string } };
}

interface Ending {
  exitCode: number;
  reason?: string;
  finishedAt?: string;
}

export interface ContainerStatus {
  name: string;
  restartCount: number;
  state?: { waiting?: { reason?: string }; terminated?: Ending };
  lastState?: { terminated?: Ending };
}

export interface Pod extends KubeObject {
  metadata: Metadata & { namespace: string };
  spec: {
    nodeName?: string;
    activeDeadlineSeconds?: number;
    nodeSelector?: Record<string, string>;
    tolerations?: Toleration[];
    volumes?: { name: string; emptyDir?: object }[];
  };
  status?: {
    phase?: string;
    startTime?: string;
    conditions?: Condition[];
    initContainerStatuses?: ContainerStatus[];
    containerStatuses?: ContainerStatus[];
  };
}

export interface Budget extends KubeObject {
  metadata: Metadata & { namespace: string; generation?: number };
  spec: {
    selector?: LabelSelector;
    minAvailable?: number | string;
    maxUnavailable?: number | string;
    unhealthyPodEvictionPolicy?: string;
  };
  status?: {
    observedGeneration?: number;
    disruptionsAllowed?: number;
    currentHealthy?: number;
    desiredHealthy?: number;
    expectedPods?: number;
    conditions?: Condition[];
  };
}

export type Owner = NonNullable<Metadata['ownerReferences']>[number];

export const nodeTarget = (name: string): Target => ({ resource: NODES, name });

export const podTarget = ({ metadata: { namespace, name } }: Pod): Target => ({ resource: PODS, namespace, name });

export const podsOn = (node: string, labelSelector?: string): Selection => ({
  resource: PODS,
  fieldSelector: `spec.nodeName=${node}`,
  labelSelector,
});

export const conditionOf = (object: { status?: { conditions?: Condition[] } }, type: string): Condition | undefined =>
  object.status?.conditions?.find((condition) => condition.type === type);

export const isReady = (object: Node | Pod): boolean => conditionOf(object, 'Ready')?.status === 'True';

export const isFinished = ({ status }: Pod): boolean => status?.phase === 'Succeeded' || status?.phase === 'Failed';

export const isTerminating = ({ metadata }: Pod): boolean => metadata.deletionTimestamp !== undefined;

export const isMirror = ({ metadata }: Pod): boolean =>
  metadata.annotations?.['kubernetes.io/config.mirror'] !== undefined;

export const controllerOf = ({ metadata }: KubeObject): Owner | undefined =>
  metadata.ownerReferences?.find(({ controller }) => controller);

export function daemonSetOf(pod: Pod): Owner | undefined {
  const owner = controllerOf(pod);
  return owner?.kind === 'DaemonSet' && owner.apiVersion === 'apps/v1' ? owner : undefined;
}

export const containersOf = ({ status }: Pod): ContainerStatus[] => [
  ...(status?.initContainerStatuses ?? []),
  ...(status?.containerStatuses ?? []),
];

/** When its last container ended, or -Infinity if none says. */
export const endOf = (pod: Pod): number =>
  Math.max(...containersOf(pod).map(({ state }) => Date.parse(state?.terminated?.finishedAt ?? '') || -Infinity));
