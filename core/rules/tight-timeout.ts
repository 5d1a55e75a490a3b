import { SECOND } from '../base';
import { clocksInside, hasBudget, isKnownLimit, withRoom } from '../budget';
import { capitalise, code, figure, finding, number, plural, stateLimit, type Finding } from '../model';
import { raiseClocks } from './remedies';
import type { Subject } from './subject';

export function tightTimeout({ plan, placements }: Subject): Finding[] {
  return placements.flatMap((placement) => {
    const { work, observed } = placement.node;
    const { limit, role } = work;
    const usual = observed?.usual;
    if (!observed?.figures || usual === undefined || !isKnownLimit(limit) || usual * 10n < limit.amount * 9n) return [];
    const isBudget = hasBudget(work);
    // A limit that a task inherits is its phase's, and is reported there.
    if (!isBudget && limit.origin === 'derived') return [];

    const runs = new Set(observed.samples.map(({ run }) => run));
    // Timestamps are whole seconds, so an attempt that this very limit ended can look a second short.
    const cut = new Set(
      observed.samples
        .filter(({ length, isCut }) => (isCut ? length + SECOND >= limit.amount : length > limit.amount))
        .map(({ run }) => run),
    );
    const what = role === 'run' ? 'the whole run' : code(work.name);
    const verdict = cut.size
      ? `it would have cut ${number(cut.size)} of ${plural(runs.size, 'past run')}`
      : `it would have cut none of ${plural(runs.size, 'past run')}, but leaves 10% or less to spare`;
    const message = `${capitalise(stateLimit(limit))}, and the 95th percentile of ${what} is ${figure(observed.figures.p95)}: ${verdict}.`;
    return finding('tight-timeout', limit.span ?? (isBudget ? plan.anchor : work.span), message, {
      work,
      limit,
      excess: usual - limit.amount,
      fixes: () => raiseClocks(plan, clocksInside(placement), withRoom(usual)),
    });
  });
}
