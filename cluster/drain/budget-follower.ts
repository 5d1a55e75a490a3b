// Reads the budgets of refused pods while a drain runs: to say why each is refused, and to retry as soon as one opens.
import { ClusterError } from '../kube/errors';
import { sleep } from '../kube/time';
import { allowedBy, budgetsOf, foresee, goesFree, type BudgetFacts } from './budgets';
import type { Departure } from './departure';
import type { Budget } from './objects';
import { readBudgets, type Reach } from './survey';

const SHORTEST_PAUSE = 300;
const FAULT_PAUSE = 5000;
/** A budget may cover thousands of pods, so they are listed less often than it is. */
const MEMBERS_AGE = 5000;

/** Runs until the signal fires. Each pod also retries by itself, so a drain finishes without this. */
export async function followBudgets(reach: Reach, departures: () => Departure[]): Promise<never> {
  let known: BudgetFacts['members'] | undefined;
  for (let [pause, listedAt] = [SHORTEST_PAUSE, 0]; ;) {
    await sleep(pause, reach.signal);
    const refused = departures().filter(({ refusedByBudget }) => refusedByBudget);
    if (!refused.length) continue;

    const began = Date.now();
    if (began - listedAt > MEMBERS_AGE) [known, listedAt] = [undefined, began];
    const pods = refused.map(({ pod }) => pod);
    try {
      const facts = await readBudgets(reach, pods, known);
      known = facts.members;
      // By now a replacement with nowhere to go is to be seen among the budget's pods.
      const refusals = foresee(facts, { pods, hasRoom: () => true });
      for (const departure of refused) departure.diagnosis = refusals.get(departure.planned.uid);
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
function nudgeThoseLetThrough(refused: Departure[], budgets: Budget[]): void {
  const room = new Map(budgets.map((budget) => [budget, allowedBy(budget)]));
  for (const departure of refused) {
    const [budget, ...others] = budgetsOf(departure.pod, budgets);
    if (others.length) continue;
    if (budget && !goesFree(departure.pod, budget)) {
      if (room.get(budget)! <= 0) continue;
      room.set(budget, room.get(budget)! - 1);
    }
    departure.nudge();
  }
}
