// Foresees what the eviction API will say about a pod's disruption budgets, and whether waiting can help.
import { brief, conditionOf, controllerOf, formatList, hasEnded, plural, statusesOf, type Pod } from '../../core/base';
import { RUN_KINDS } from '../../core/engines';
import { isLooping } from './health';
import { isReady, isTerminating, type DisruptionBudget } from './objects';
import { runName } from './pipeline';
import { selects } from './selector';

export interface BudgetFacts {
  budgets: DisruptionBudget[];
  /** By the uid of a budget that lacks healthy pods: the pods it covers, on any node. */
  members: ReadonlyMap<string, Pod[]>;
}

export interface Refusal {
  /** `opens` as pods move, or is `stuck` until something changes. */
  outlook: 'opens' | 'stuck';
  reason: string;
}

/** The pods that are to be evicted together, and whether some other node takes a pod's replacement. */
export interface EvictionBatch {
  pods: readonly Pod[];
  hasRoom(pod: Pod): boolean;
}

const covers = (budget: DisruptionBudget, { metadata }: Pod): boolean =>
  budget.metadata.namespace === metadata.namespace && selects(budget.spec.selector, metadata.labels);

/** The budgets that the server consults before it evicts this pod. */
export function budgetsOf(pod: Pod, budgets: readonly DisruptionBudget[]): DisruptionBudget[] {
  if (hasEnded(pod) || isTerminating(pod) || (pod.status?.phase ?? 'Pending') === 'Pending') return [];
  return budgets.filter((budget) => covers(budget, pod));
}

const isCurrent = ({ metadata, status }: DisruptionBudget): boolean =>
  (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);

export const allowedBy = (budget: DisruptionBudget): number =>
  isCurrent(budget) ? (budget.status?.disruptionsAllowed ?? 0) : 0;

/** An unready pod may go without using up a disruption. */
export function goesFree(pod: Pod, { spec, status }: DisruptionBudget): boolean {
  const { currentHealthy = 0, desiredHealthy = 0 } = status ?? {};
  if (isReady(pod)) return false;
  return spec.unhealthyPodEvictionPolicy === 'AlwaysAllow' || (desiredHealthy > 0 && currentHealthy >= desiredHealthy);
}

export const lacksHealthyPods = (budget: DisruptionBudget): boolean =>
  allowedBy(budget) <= 0 && (budget.status?.currentHealthy ?? 0) < (budget.status?.expectedPods ?? 0);

/** By uid, for each pod that is or may be refused. */
export function foresee({ budgets, members }: BudgetFacts, batch: EvictionBatch): Map<string, Refusal> {
  const refusals = new Map<string, Refusal>();
  const claims = new Map<DisruptionBudget, Pod[]>();
  for (const pod of batch.pods) {
    const [budget, ...others] = budgetsOf(pod, budgets);
    if (!budget) continue;
    if (others.length) refusals.set(pod.metadata.uid, overlap([budget, ...others]));
    else if (!goesFree(pod, budget)) claims.set(budget, [...(claims.get(budget) ?? []), pod]);
  }
  for (const [budget, pods] of claims) {
    if (allowedBy(budget) >= pods.length) continue;
    const shared =
      allowedBy(budget) > 0
        ? rationed(budget, pods, batch)
        : (withoutSlack(budget) ?? shortOfPods(budget, members.get(budget.metadata.uid)));
    for (const pod of pods) refusals.set(pod.metadata.uid, unready(pod, budget) ?? shared);
  }
  return refusals;
}

const stuck = ({ metadata }: DisruptionBudget, cause: string, remedy: string): Refusal => ({
  outlook: 'stuck',
  reason: `PodDisruptionBudget "${metadata.name}" will not open until something changes: ${cause}. ${remedy}`,
});

const opens = ({ metadata }: DisruptionBudget, cause: string): Refusal => ({
  outlook: 'opens',
  reason: `PodDisruptionBudget "${metadata.name}" will open as pods move: ${cause}.`,
});

function overlap(budgets: DisruptionBudget[]): Refusal {
  const names = formatList(budgets.map(({ metadata }) => `"${metadata.name}"`));
  const cause = 'Kubernetes never evicts a pod that has more than one budget';
  return {
    outlook: 'stuck',
    reason: `PodDisruptionBudgets ${names} will not open until something changes: ${cause}. Narrow their selectors, or delete all but one.`,
  };
}

function rationed(budget: DisruptionBudget, pods: Pod[], batch: EvictionBatch): Refusal {
  const allowed = allowedBy(budget);
  const share = `it lets ${allowed} of these ${pods.length} pods go`;
  // Each pod that is not replaced uses up a disruption for good, and those pods may well be the first to go.
  const unmanaged = pods.filter((pod) => !controllerOf(pod));
  const lost = pods.filter((pod) => !controllerOf(pod) || !batch.hasRoom(pod));
  if (lost.length < allowed) return opens(budget, `${share} at a time, and the rest as replacements become Ready`);
  const which = ({ length }: Pod[]): string => (length < pods.length ? `${length} of them` : 'them');
  return unmanaged.length >= allowed
    ? stuck(
        budget,
        `${share}, and no controller replaces ${which(unmanaged)}`,
        'Start replacements, or relax the budget.',
      )
    : stuck(budget, `${share}, and no other node takes replacements for ${which(lost)}`, 'Uncordon or add a node.');
}

/** A budget that would refuse even if all of its pods were healthy. */
function withoutSlack(budget: DisruptionBudget): Refusal | undefined {
  const { minAvailable, maxUnavailable } = budget.spec;
  const { desiredHealthy = 0, expectedPods = 0 } = budget.status ?? {};
  const run = budget.metadata.ownerReferences?.find(({ kind }) => RUN_KINDS.includes(kind));
  const failure = conditionOf(budget.status, 'DisruptionAllowed');
  const useNumber = 'Give it a whole number as minAvailable.';
  const remedy = (usual: string): string =>
    run ? `It protects ${runName(run)}: wait for the pod to finish, or stop the run.` : usual;

  if (failure?.reason === 'SyncFailed') {
    return stuck(budget, `Kubernetes cannot compute it (${brief(failure.message ?? '', 200)})`, remedy(useNumber));
  }
  if (/^0+%?$/.test(String(maxUnavailable))) {
    return stuck(budget, `maxUnavailable is ${maxUnavailable}`, remedy('Raise it.'));
  }
  if (minAvailable === '100%') return stuck(budget, 'minAvailable is 100%', remedy('Lower it.'));
  if (minAvailable === undefined && maxUnavailable === undefined) {
    return stuck(budget, 'it sets neither minAvailable nor maxUnavailable', 'Set one, or delete the budget.');
  }
  if (!isCurrent(budget)) {
    const reason = `PodDisruptionBudget "${budget.metadata.name}" has just changed, and refuses until Kubernetes has caught up with it.`;
    return { outlook: 'opens', reason };
  }
  if (expectedPods === 0) return stuck(budget, 'it counts only pods that have a controller', remedy(useNumber));
  if (desiredHealthy < expectedPods) return undefined;
  const cause = `it needs ${plural(desiredHealthy, 'healthy pod')} and covers only ${expectedPods}`;
  return stuck(budget, cause, remedy('Scale the workload up, or lower minAvailable.'));
}

function shortOfPods(budget: DisruptionBudget, members: Pod[] = []): Refusal {
  const { currentHealthy = 0, desiredHealthy = 0, expectedPods = 0 } = budget.status ?? {};
  const need = `it needs ${plural(desiredHealthy + 1, 'Ready pod')} to let one go, and has ${currentHealthy}`;
  // A finished pod is counted as expected only by a budget that counts pods rather than replicas.
  const countsPods = typeof budget.spec.minAvailable === 'number';
  const troubles = members
    .filter((pod) => countsPods || !hasEnded(pod))
    .flatMap((pod) => (troubleOf(pod) ? `${pod.metadata.name} ${troubleOf(pod)}` : []));
  if (expectedPods - troubles.length > desiredHealthy) return opens(budget, need);
  return stuck(budget, `${need}, while ${formatList(troubles, 3)}`, 'Get those pods Ready, or scale the workload up.');
}

function unready(pod: Pod, budget: DisruptionBudget): Refusal | undefined {
  const trouble = allowedBy(budget) <= 0 && troubleOf(pod);
  if (!trouble) return undefined;
  const remedy = 'Repair the pod, or set unhealthyPodEvictionPolicy: AlwaysAllow on the budget.';
  return stuck(budget, `this pod ${trouble}, and the budget protects unready pods too`, remedy);
}

/** Longer than a pod usually takes to start. */
const SLOW_START = 10 * 60_000;

/** Why a pod is not about to become Ready. */
function troubleOf(pod: Pod): string | undefined {
  if (isReady(pod) || isTerminating(pod)) return undefined;
  if (hasEnded(pod)) return 'has finished';
  const scheduled = conditionOf(pod.status, 'PodScheduled');
  if (scheduled?.reason === 'Unschedulable') {
    return `cannot be scheduled (${brief(scheduled.message?.split(/\.(?: |$)/)[0] ?? '', 200)})`;
  }
  for (const container of statusesOf(pod)) {
    const reason = container.state?.waiting?.reason ?? '';
    if (/BackOff|Err|Invalid/.test(reason)) return `is in ${reason}`;
    if (isLooping(container, Date.now())) return 'keeps crashing';
  }
  const since = conditionOf(pod.status, 'Ready')?.lastTransitionTime ?? pod.metadata.creationTimestamp;
  return Date.now() - Date.parse(since) > SLOW_START ? 'has not been Ready for over 10m' : undefined;
}
