import { isKnown, max, placeAll, seriesOf, type Derived } from '../budget';
import { code, finding, plural, seriesSum, stateLimit, time, type Finding } from '../model';
import type { Subject } from './subject';

export function cronOverlap({ root }: Subject): Finding[] {
  const { work, floor, ceiling, written } = root;
  const { period } = work;
  if (!period?.span) return [];
  // Work with no timeout counts at its floor, as it does on a path. A deadline of the run's own counts in full.
  // One that the controller gives to every run says nothing about this one.
  const isOwn = (node: Derived): boolean => node.work.limit?.origin !== 'configured' || isKnown(node.demand);
  const deadlines = root.parts.map(({ node }) => (isKnown(node.ceiling) && isOwn(node) ? node.ceiling : node.written));
  const allowed =
    isKnown(ceiling) && root.parts.every(({ node }) => isOwn(node)) ? ceiling : max(written, deadlines.reduce(max, 0n));
  const must = floor >= period.amount && floor <= allowed;
  if (!must && (allowed <= period.amount || period.isMeant)) return [];

  const length = must ? floor : allowed;
  const passed = Number((must ? length : length - 1n) / period.amount);
  const outcome = period.dropsStarts
    ? `\`Forbid\` drops${period.startsLate ? ' or delays' : ''} ${must ? 'the starts' : `up to ${plural(passed, 'start')}`} in that time`
    : `runs ${must ? 'overlap' : 'can overlap'}${period.isMeant ? '' : ', since no `concurrencyPolicy` is set'}`;
  const need = must ? `needs at least ${time(floor)}` : `may take ${time(allowed)}${causeOf(root, allowed)}`;
  return [
    finding('cron-overlap', period.span, `A run ${need}, but ${stateLimit(period)}: ${outcome}.`, {
      severity: must && period.dropsStarts ? 'warning' : 'info',
      work,
      limit: period,
      excess: length - period.amount,
    }),
  ];
}

/** The retries that account for all of it, if any do. */
function causeOf(root: Derived, length: bigint): string {
  const { node } = placeAll(root).find(({ node }) => node.work.retry && node.ceiling === length) ?? {};
  const series =
    node && isKnown(node.attemptCeiling) && !node.work.retry?.window && seriesOf(node.work.retry, node.attemptCeiling);
  return series ? ` (${code(node.work.name)}: ${seriesSum(series)})` : '';
}
