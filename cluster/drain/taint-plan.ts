// What a NoExecute taint will delete, in the form of a drain's plan.
import type { TaintChange } from '../../core/base/taint';
import { budgetsOf } from './budgets';
import { daemonSetOf, isFinished } from './objects';
import { planDrain, type Plan, type PlannedPod } from './plan';
import type { Survey } from './survey';
import { applyChanges, casualties } from './taints';
import { span } from './words';

const REGARDLESS = { force: true, deleteEmptyDirData: true, pipelinePods: 'evict', timeoutSeconds: Infinity } as const;

export function planTaint(survey: Survey, changes: readonly TaintChange[]): Plan {
  const { taints = [] } = survey.node.spec;
  const doomed = casualties(survey.pods, taints, applyChanges(taints, changes));
  // These deletions are not evictions: no budget and no right of the user's comes into them.
  const facts = {
    ...survey.facts,
    budgets: { budgets: [], members: new Map(), unreadable: [] },
    denied: new Set<string>(),
  };
  const plan = planDrain({ ...survey, facts, pods: doomed.map(({ pod }) => pod) }, REGARDLESS);

  const pods = doomed.map(({ pod, afterSeconds }, index): PlannedPod => {
    const planned = plan.pods[index]!;
    const daemonSet = !isFinished(pod) && daemonSetOf(pod);
    const reasons = [
      ...(afterSeconds ? [`It tolerates the taint for ${span(afterSeconds)}, and is deleted then.`] : []),
      ...(daemonSet ? [`DaemonSet "${daemonSet.name}" will not put it back while the taint stays.`] : planned.reasons),
      ...budgetsOf(pod, survey.facts.budgets.budgets).map(
        ({ metadata }) => `PodDisruptionBudget "${metadata.name}" does not protect it from a taint.`,
      ),
    ];
    return { ...planned, action: 'evict', reasons };
  });
  return { ...plan, pods };
}
