// The parts of nodes, pods, volumes and disruption budgets that matter to a drain.
import type {
  V1NodeStatus,
  V1OwnerReference,
  V1PersistentVolumeClaimSpec,
  V1PersistentVolumeSpec,
  V1PodDisruptionBudgetSpec,
  V1PodDisruptionBudgetStatus,
} from '@kubernetes/client-node';
import { conditionOf, controllerOf, statusesOf } from '../../core/base';
import type { KubeObject, Pod, TaintEffect, Wire } from '../../core/base';
import { core, NODES, PODS, type Resource, type Selection, type Target } from '../kube';

export const DISRUPTION_BUDGETS: Resource = { group: 'policy', version: 'v1', plural: 'poddisruptionbudgets' };
export const DAEMON_SETS: Resource = { group: 'apps', version: 'v1', plural: 'daemonsets' };
export const CLAIMS = core('persistentvolumeclaims');
export const VOLUMES = core('persistentvolumes');

export interface Taint {
  key: string;
  value?: string;
  effect: TaintEffect;
  timeAdded?: string;
}

export interface Node extends KubeObject {
  spec: { unschedulable?: boolean; taints?: Taint[] };
  status?: Wire<V1NodeStatus>;
}

export interface DisruptionBudget extends KubeObject {
  spec: Wire<V1PodDisruptionBudgetSpec>;
  status?: Wire<V1PodDisruptionBudgetStatus>;
}

export interface Claim extends KubeObject {
  spec: Wire<V1PersistentVolumeClaimSpec>;
}

export interface PersistentVolume extends KubeObject {
  spec: Wire<V1PersistentVolumeSpec>;
}

export const nodeTarget = (name: string): Target => ({ resource: NODES, name });

export const podsOn = (node: string, labelSelector?: string): Selection => ({
  resource: PODS,
  fieldSelector: `spec.nodeName=${node}`,
  labelSelector,
});

export const isReady = (object: Node | Pod): boolean => conditionOf(object.status, 'Ready')?.status === 'True';

export const isTerminating = ({ metadata }: Pod): boolean => metadata.deletionTimestamp !== undefined;

export const isMirror = ({ metadata }: Pod): boolean =>
  metadata.annotations?.['kubernetes.io/config.mirror'] !== undefined;

export function daemonSetOf(pod: Pod): V1OwnerReference | undefined {
  const owner = controllerOf(pod);
  return owner?.kind === 'DaemonSet' && owner.apiVersion === 'apps/v1' ? owner : undefined;
}

/** When its last container ended, or -Infinity if none says. */
export const endOf = (pod: Pod): number =>
  Math.max(...statusesOf(pod).map(({ state }) => Date.parse(state?.terminated?.finishedAt ?? '') || -Infinity));

export interface SelectedPods {
  /** The pods that the selector matches. */
  pods: Pod[];
  unselected: Pod[];
  /** Whether there is a selector. */
  narrowed?: boolean;
}
