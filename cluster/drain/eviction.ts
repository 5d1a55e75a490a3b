// One request to the eviction API, and what its answer means. There is no other way by which a drain removes a pod.
import { brief, type Pod } from '../../core/base';
import { ClusterError, create, isProblem, podTarget } from '../kube';
import type { Operation } from './operation';

export interface EvictionError {
  /** `missing` usually means that the pod is gone, but a conflict over its budget looks the same. */
  kind: 'budget' | 'missing' | 'passing' | 'fatal';
  reason: string;
  retryAfterSeconds?: number;
}

/** Undefined if the eviction was accepted. */
export async function evict(
  { connection, signal }: Operation,
  pod: Pod,
  gracePeriodSeconds?: number,
): Promise<EvictionError | undefined> {
  const { namespace, name, uid } = pod.metadata;
  // Without the uid, this could evict a replacement of the same name from another node.
  const deleteOptions = { gracePeriodSeconds, preconditions: { uid } };
  const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { namespace, name }, deleteOptions };
  try {
    await create(connection, { ...podTarget(pod), subresource: 'eviction' }, eviction, { signal });
    return undefined;
  } catch (error) {
    return evictionErrorOf(error);
  }
}

/** Rethrows what is not the cluster's doing, such as a cancellation. */
export function evictionErrorOf(error: unknown): EvictionError {
  if (!(error instanceof ClusterError)) throw error;
  const { status, body, message, retryAfterSeconds } = error;
  const cause = (reason: string): { message?: string } | undefined =>
    body?.details?.causes?.find((given) => given.reason === reason);
  const failure = (kind: EvictionError['kind'], reason = message): EvictionError => ({
    kind,
    reason,
    retryAfterSeconds,
  });

  const budget = cause('DisruptionBudget');
  if (budget) return failure('budget', `${brief(budget.message ?? 'A disruption budget refuses').replace(/\.$/, '')}.`);
  if (status === 500 && body?.message?.includes('more than one PodDisruptionBudget')) {
    return failure('budget', 'It has more than one PodDisruptionBudget, and Kubernetes never evicts such a pod.');
  }
  if (cause('NamespaceTerminating')) return failure('passing', 'Its namespace is being deleted, which will remove it.');
  if (status === 404 || status === 409) return failure('missing');
  // Another try at a login could open the user's browser again for each pod.
  return failure(isProblem(error, 'forbidden', 'login', 'config') ? 'fatal' : 'passing');
}
