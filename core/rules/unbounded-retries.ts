import { lineage } from '../budget';
import { code, finding, setSlot, type Finding } from '../model';
import type { Subject } from './subject';

const USUAL_RETRIES = 3;

export function unboundedRetries({ placements }: Subject): Finding[] {
  return placements.flatMap(({ node: { work }, parent, clocks }) => {
    const { retry } = work;
    if (retry?.count !== 'unlimited' || retry.window || retry.conditional || clocks.length) return [];
    if (lineage(parent).some(({ node }) => node.work.limit?.amount === 'unknown')) return [];
    const { slot } = retry;
    const message = `${code(work.name)} is retried for ever if it keeps failing: there is no \`limit\`, \`maxDuration\`, \`expression\` or workflow deadline.`;
    const fixes = slot ? [{ title: `Set limit to ${USUAL_RETRIES}`, edits: [setSlot(slot, USUAL_RETRIES)] }] : [];
    return finding('unbounded-retries', retry.span, message, { work, fixes: () => fixes });
  });
}
