// What taints mean, and how a list of them is edited. Nothing here touches a cluster.
import type { V1Toleration as Toleration } from '@kubernetes/client-node';
import { hasEnded, parseTaint, type Pod, type TaintChange } from '../../core/base';
import type { PodPlacement } from '../../core/engines';
import { isMirror, isReady, isTerminating, type Node, type Taint } from './objects';
import { selects, selectsNode } from './selector';

export const taintText = ({ key, value, effect }: Taint): string => `${key}${value ? `=${value}` : ''}:${effect}`;

/** These mirror a node's state, and a controller adds and removes them. */
export const isManaged = ({ key }: { key: string }): boolean =>
  /^node\.kubernetes\.io\/(not-ready|unreachable|unschedulable|network-unavailable|(memory|disk|pid)-pressure)$/.test(
    key,
  );

const touches = (change: TaintChange, { key, effect }: Pick<TaintChange, 'key' | 'effect'>): boolean =>
  change.key === key && (!change.effect || !effect || change.effect === effect);

/** Reads the taints of one `kubectl taint` command, which are separated by spaces. */
export function parseChanges(text: string): TaintChange[] | { error: string } {
  const changes: TaintChange[] = [];
  for (const word of text.split(/\s+/).filter(Boolean)) {
    const change = parseTaint(word);
    if ('error' in change) return { error: `"${word}" is not a taint: ${change.error}.` };
    if (changes.some((other) => touches(other, change) && (other.action === 'add' || change.action === 'add'))) {
      return { error: `The taint "${change.key}" is changed twice.` };
    }
    changes.push(change);
  }
  return changes.length ? changes : { error: 'Write a taint as key=value:Effect or key:Effect.' };
}

export const holds = (taints: readonly Taint[], change: TaintChange): boolean =>
  change.action === 'add'
    ? taints.some((taint) => touches(change, taint) && (taint.value ?? '') === change.value)
    : !taints.some((taint) => touches(change, taint));

/** A taint is identified by its key and effect, so adding it with another value replaces it. */
export function applyChanges(taints: readonly Taint[], changes: readonly TaintChange[]): Taint[] {
  let result = [...taints];
  for (const change of changes) {
    if (holds(result, change)) continue;
    result = result.filter((taint) => !touches(change, taint));
    if (change.action === 'add') {
      result.push({ key: change.key, ...(change.value && { value: change.value }), effect: change.effect });
    }
  }
  return result;
}

const tolerates = ({ key, operator, value = '', effect }: Toleration, taint: Taint): boolean =>
  (!effect || effect === taint.effect) &&
  (!key || key === taint.key) &&
  (operator === 'Exists' || value === (taint.value ?? ''));

export const toleratesCordon = ({ spec: { tolerations = [] } }: Pod): boolean =>
  tolerations.some((one) => tolerates(one, { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' }));

/** The seconds for which a pod may stay under these `NoExecute` taints: 0 if it must go, `Infinity` if it need not. */
function stayUnder(pod: Pod, taints: readonly Taint[]): number {
  // The kubelet keeps a static pod running, whatever happens to its mirror.
  if (isMirror(pod) || isTerminating(pod)) return Infinity;
  const stays = taints.map((taint) => {
    // The controller takes the first toleration that matches, not the most lenient.
    const toleration = pod.spec.tolerations?.find((candidate) => tolerates(candidate, taint));
    return toleration ? Math.max(0, toleration.tolerationSeconds ?? Infinity) : 0;
  });
  return Math.min(...stays);
}

/** Whether a node takes a pod like this one, or with none an ordinary pod. Other pods and free capacity are not judged. */
export function takes(node: Node, pod?: { spec: PodPlacement }): boolean {
  const { tolerations = [] } = pod?.spec ?? {};
  const repels = (taint: Taint): boolean =>
    taint.effect !== 'PreferNoSchedule' && !tolerations.some((toleration) => tolerates(toleration, taint));
  return isReady(node) && !node.spec.unschedulable && !node.spec.taints?.some(repels) && asksFor(pod?.spec ?? {}, node);
}

/** Whether the node has what a pod's `nodeSelector` and required node affinity ask for. */
export const asksFor = ({ nodeSelector: matchLabels, affinity }: PodPlacement, node: Node): boolean =>
  selects({ matchLabels }, node.metadata.labels) &&
  selectsNode(affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution, node);

export interface TaintEviction {
  pod: Pod;
  afterSeconds: number;
}

/** The pods that going from one list of taints to another would delete, running ones first. */
export function taintEvictions(
  pods: readonly Pod[],
  before: readonly Taint[],
  after: readonly Taint[],
): TaintEviction[] {
  const known = new Set(before.map(taintText));
  const added = after.filter((taint) => taint.effect === 'NoExecute' && !known.has(taintText(taint)));
  return pods
    .map((pod) => ({ pod, afterSeconds: stayUnder(pod, added) }))
    .filter(({ afterSeconds }) => afterSeconds < Infinity)
    .sort((a, b) => Number(hasEnded(a.pod)) - Number(hasEnded(b.pod)));
}
