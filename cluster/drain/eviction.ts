// One request to the eviction API, and what its answer means. There is no other way by which a drain removes a pod.
import { create } from '../kube/api';
import { brief, ClusterError, isProblem } from '../kube/errors';
import { podTarget, type Pod } from './objects';
import type { Reach } from './survey';

export interface Setback {
  /** `missing` usually means that the pod is gone, but a conflict over its budget looks the same. */
  kind: 'budget' | 'missing' | 'passing' | 'fatal';
  reason: string;
  retryAfterSeconds?: number;
}

/** Undefined if the eviction was accepted. */
export async function evict(
  { to, signal }: Reach,
  pod: Pod,
  gracePeriodSeconds?: number,
): Promise<Setback | undefined> {
  const { namespace, name, uid } = pod.metadata;
  // Without the uid, this could evict a replacement of the same name from another node.
  const deleteOptions = { gracePeriodSeconds, preconditions: { uid } };
  const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { namespace, name }, deleteOptions };
  try {
    await create(to, { ...podTarget(pod), subresource: 'eviction' }, eviction, { signal });
    return undefined;
  } catch (error) {
    return setbackOf(error);
  }
}

/** Rethrows what is not the cluster's doing, such as a cancellation. */
export function setbackOf(error: unknown): Setback {
  if (!(error instanceof ClusterError)) throw error;
  const { status, body, message, retryAfterSeconds } = error;
  const cause = (reason: string): { message?: string } | undefined =>
    body?.details?.causes?.find((given) => given.reason === reason);
  const setback = (kind: Setback['kind'], reason = message): Setback => ({ kind, reason, retryAfterSeconds });

  const budget = cause('DisruptionBudget');
  if (budget) return setback('budget', `${brief(budget.message ?? 'A disruption budget refuses').replace(/\.$/, '')}.`);
  if (status === 500 && body?.message?.includes('more than one PodDisruptionBudget')) {
    return setback('budget', 'It has more than one PodDisruptionBudget, and Kubernetes never evicts such a pod.');
  }
  if (cause('NamespaceTerminating')) return setback('passing', 'Its namespace is being deleted, which will remove it.');
  if (status === 404 || status === 409) return setback('missing');
  // Another try at a login could open the user's browser again for each pod.
  return setback(isProblem(error, 'forbidden', 'login', 'config') ? 'fatal' : 'passing');
}
