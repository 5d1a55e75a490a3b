import type { Derived, Placement, Work } from '../budget';
import type { Plan } from '../model';

/** What the rules look at. They run in order, and each leaves alone what an earlier one has explained. */
export interface Subject {
  plan: Plan;
  root: Derived;
  /** Parents first. */
  placements: Placement[];
  /** Work that a finding already shows not to fit under a limit around it. */
  explained: Set<Work>;
}
