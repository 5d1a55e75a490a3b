/** A run that gives a shared definition less time than other runs do has made a choice, not a mistake. */
import { lineage, placeAll } from '../budget';
import { encloses, spanKey, type Span } from '../yaml';
import { coexist, type Analysis, type Claim } from './analysis';

/** The run writes a budget itself, and the timeout that this cuts short is in a definition that it refers to. */
export const mayBeChosen = ({ subject }: Analysis, { rule, severity, plan, limit, span }: Claim): boolean =>
  rule === 'unreachable-timeout' &&
  severity === 'warning' &&
  plan?.isRun === true &&
  limit?.origin === 'written' &&
  limit.span !== undefined &&
  encloses(subject.span, limit.span) &&
  !encloses(subject.span, span);

/** One of `analyses` that is a run with a known budget beside `of`, in which the timeout at `span` can be reached. */
export function runWithRoom(analyses: Analysis[], span: Span, of: Analysis): Analysis | undefined {
  const isIt = (other: Span | undefined): boolean => other !== undefined && spanKey(other) === spanKey(span);
  return analyses.find(
    (analysis) =>
      !analysis.variant?.isHidden &&
      coexist(analysis, of) &&
      !analysis.findings.some((found) => isIt(found.span)) &&
      analysis.budgets.some(
        ({ plan, root }) =>
          plan.isRun &&
          placeAll(root).some((placement) => {
            const { amount, span: written } = placement.node.work.limit ?? {};
            return (
              isIt(written) &&
              placement.clocks.every(({ limit }) => typeof amount === 'bigint' && limit.amount >= amount) &&
              lineage(placement).every(({ node }) => node.work.limit?.amount !== 'unknown')
            );
          }),
      ),
  );
}
