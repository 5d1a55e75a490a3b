// What a NoExecute taint will delete, in the form of a drain's plan.
import { formatElapsed, hasEnded, type TaintChange } from '../../core/base';
import { budgetsOf } from './disruption-budgets';
import { daemonSetOf } from './objects';
import { planDrain, type Plan, type PlannedPod } from './plan';
import type { NodeSnapshot } from './snapshot';
import { applyChanges, taintEvictions } from './taints';

const REGARDLESS = { force: true, deleteEmptyDirData: true, pipelinePods: 'evict', timeoutSeconds: Infinity } as const;

export function planTaint(snapshot: NodeSnapshot, changes: readonly TaintChange[]): Plan {
  const { taints = [] } = snapshot.node.spec;
  const doomed = taintEvictions(snapshot.pods, taints, applyChanges(taints, changes));
  // These deletions are not evictions: no budget and no right of the user's comes into them.
  const facts = {
    ...snapshot.facts,
    budgets: { budgets: [], members: new Map(), unreadable: [] },
    denied: new Set<string>(),
  };
  const plan = planDrain({ ...snapshot, tied: undefined, facts, pods: doomed.map(({ pod }) => pod) }, REGARDLESS);

  const pods = doomed.map(({ pod, afterSeconds }, index): PlannedPod => {
    const planned = plan.pods[index]!;
    const daemonSet = !hasEnded(pod) && daemonSetOf(pod);
    const reasons = [
      ...(afterSeconds ? [`It tolerates the taint for ${formatElapsed(afterSeconds)}, and is deleted then.`] : []),
      ...(daemonSet
        ? [`DaemonSet "${daemonSet.name}" will not put it back while the taint stays.`]
        : planned.reasons.filter((reason) => reason !== planned.last)),
      ...budgetsOf(pod, snapshot.facts.budgets.budgets).map(
        ({ metadata }) => `PodDisruptionBudget "${metadata.name}" does not protect it from a taint.`,
      ),
    ];
    return { ...planned, action: 'evict', reasons, last: undefined };
  });
  return { ...plan, pods };
}
