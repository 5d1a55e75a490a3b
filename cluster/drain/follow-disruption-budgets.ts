// Reads the budgets of refused pods while a drain runs: to say why each is refused, and to retry as soon as one opens.
import { ClusterError, sleep } from '../kube';
import { allowedBy, budgetsOf, foresee, goesFree, type BudgetFacts } from './disruption-budgets';
import type { DisruptionBudget } from './objects';
import type { Operation } from './operation';
import type { PodEviction } from './pod-eviction';
import { readBudgets } from './snapshot';

const SHORTEST_PAUSE = 300;
const FAULT_PAUSE = 5000;
/** A budget may cover thousands of pods, so they are listed less often than it is. */
const MEMBERS_AGE = 5000;

/** Runs until the signal fires. Each pod also retries by itself, so a drain finishes without this. */
export async function followBudgets(operation: Operation, evictions: () => PodEviction[]): Promise<never> {
  let known: BudgetFacts['members'] | undefined;
  for (let [pause, listedAt] = [SHORTEST_PAUSE, 0]; ;) {
    await sleep(pause, operation.signal);
    const refused = evictions().filter(({ refusedByBudget }) => refusedByBudget);
    if (!refused.length) continue;

    const began = Date.now();
    if (began - listedAt > MEMBERS_AGE) [known, listedAt] = [undefined, began];
    const pods = refused.map(({ pod }) => pod);
    try {
      const facts = await readBudgets(operation, pods, known);
      known = facts.members;
      // By now a replacement with nowhere to go is to be seen among the budget's pods.
      const refusals = foresee(facts, { pods, hasRoom: () => true });
      for (const eviction of refused) eviction.diagnosis = refusals.get(eviction.planned.uid);
      const informed = refused.filter(({ planned }) => !facts.unreadable.includes(planned.namespace));
      nudgeThoseLetThrough(informed, facts.budgets);
      // The more there is to read and the slower the server, the less often.
      const namespaces = new Set(pods.map(({ metadata }) => metadata.namespace)).size;
      pause = informed.length ? Math.max(SHORTEST_PAUSE, 100 * namespaces, 2 * (Date.now() - began)) : FAULT_PAUSE;
    } catch (error) {
      if (!(error instanceof ClusterError)) throw error;
      pause = FAULT_PAUSE;
    }
  }
}

/** Only as many as each budget has room for: waking them all would cost a request per pod for each one let go. */
function nudgeThoseLetThrough(refused: PodEviction[], budgets: DisruptionBudget[]): void {
  const room = new Map(budgets.map((budget) => [budget, allowedBy(budget)]));
  for (const eviction of refused) {
    const [budget, ...others] = budgetsOf(eviction.pod, budgets);
    if (others.length) continue;
    if (budget && !goesFree(eviction.pod, budget)) {
      if (room.get(budget)! <= 0) continue;
      room.set(budget, room.get(budget)! - 1);
    }
    eviction.nudge();
  }
}
