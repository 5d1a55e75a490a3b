import { SECOND, type Nanos } from '../base';
import { clocksInside, hasBudget, isKnownLimit, isTight, withRoom, type Observed } from '../budget';
import { capitalise, code, compact, figure, finding, formatPercent, inNamespace, number, plural } from '../model';
import { stateLimit, time, type Finding } from '../model';
import { raiseClocks } from './remedies';
import type { Subject } from './subject';

export function tightTimeout({ plan, placements }: Subject): Finding[] {
  return placements.flatMap((placement) => {
    const { work, observed } = placement.node;
    const { limit, role } = work;
    const usual = observed?.usual;
    if (!observed?.figures || usual === undefined || !isKnownLimit(limit) || !isTight(limit, observed)) return [];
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
    const past = `${plural(runs.size, 'past run')}${inNamespace(observed)}`;
    const verdict = cut.size
      ? `it would have cut ${number(cut.size)} of ${past}`
      : `it would have cut none of ${past}, but leaves 10% or less to spare`;
    const sentence = `${capitalise(stateLimit(limit))}, and the 95th percentile of ${what} is ${figure(observed.figures.p95)}: ${verdict}.`;
    const message = [sentence, ...otherCauses(observed, usual)].join(' ');
    return finding('tight-timeout', limit.span ?? (isBudget ? plan.anchor : work.span), message, {
      work,
      limit,
      excess: usual - limit.amount,
      fixes: () => raiseClocks(plan, clocksInside(placement), withRoom(usual)),
    });
  });
}

/** More time is not the only remedy for these. */
function otherCauses({ apart, containers }: Observed, usual: Nanos): string[] {
  const pending = apart?.pending ?? 0n;
  const throttled = Math.max(0, ...[...containers.values()].map((container) => container.throttled ?? 0));
  return compact(
    pending * 4n >= usual && `As much as ${time(pending)} of an attempt was spent Pending.`,
    throttled >= 0.25 && `A CPU limit throttled it in ${formatPercent(throttled)} of periods.`,
  );
}
