import { slotKey } from '../../budget';
import type { Edit, Span } from '../../yaml';

/** One value to write. In its texts, names stand between backticks. */
export interface Suggestion {
  kind: 'timeout' | 'budget' | 'memory';
  /** The value, or else the name of what it is for. */
  span: Span;
  /** Such as "the timeout of `build`". */
  what: string;
  /** Absent if none is written. */
  from?: string;
  to: string;
  /** What was seen, and the margin on top. */
  evidence: string;
  /** Runs were cut off or killed, so the need may be higher still. */
  isLowerBound: boolean;
}

export interface Proposal {
  edit: Edit & { op: 'set' | 'remove' };
  /** Of two for one place, the larger wins. */
  size: number;
  /** Absent for an edit that only goes with another. */
  suggestion?: Suggestion;
  /** Made only if this one is. */
  follower?: Proposal;
}

export function largest(proposals: Proposal[]): Proposal[] {
  const byPlace = new Map<string, Proposal>();
  for (const proposal of proposals) {
    const key = slotKey(proposal.edit);
    if (proposal.size > (byPlace.get(key)?.size ?? -1)) byPlace.set(key, proposal);
  }
  return [...byPlace.values()];
}
