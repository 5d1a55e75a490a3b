import { compact, formatAttempts, type Nanos } from '../base';
import {
  fitSeries,
  isKnownLimit,
  lengthOfSeries,
  lineage,
  min,
  roomPerAttempt,
  seriesOf,
  tightest,
  timeLeft,
  withMargin,
  type Derived,
  type Fit,
  type KnownLimit,
  type Placement,
  type Retry,
  type Series,
} from '../budget';
import { backoffSum, code, finding, number, plural, seriesSum, setSlot, stateLimit, time } from '../model';
import type { Finding, Fix, Plan } from '../model';
import { raiseClocks, roomUnder, shorten } from './remedies';
import type { Subject } from './subject';

/** What ends the series: a limit around it, or its own window. */
interface Bound {
  limit: KnownLimit;
  available: Nanos;
  /** Whether it also ends an attempt that is running. */
  cuts: boolean;
}

export function retriesOverrun({ plan, placements, explained }: Subject): Finding[] {
  // Innermost first: retries that overrun make those around them overrun too.
  return placements.toReversed().flatMap((placement) => {
    const { node } = placement;
    const { retry } = node.work;
    const series = seriesOf(retry, 0n);
    const bound = retry && boundOf(placement, retry, explained.has(node.work));
    if (!retry || !series?.retries || !bound) return [];

    const overruns = (attempt: Nanos): boolean => {
      const fit = fitSeries({ ...series, attempt }, bound.available);
      return (bound.cuts ? fit.completed : fit.started) < series.retries;
    };
    // A window shorter than one attempt's timeout is `ineffective-setting`.
    const byTimeout =
      overruns(node.writtenAttempt) &&
      !(
        bound.limit === retry.window &&
        node.work.limit?.amount === node.writtenAttempt &&
        node.writtenAttempt > bound.available
      );
    // An attempt's own limit ends it, whatever it needs.
    const floor = min(node.floor, node.writtenAttempt);
    const isFirm = node.isTimed && retry.afterTimeout;
    const attempt = byTimeout && (isFirm || !overruns(floor)) ? node.writtenAttempt : floor;
    if (!overruns(attempt)) return [];
    if (bound.limit !== retry.window) for (const around of lineage(placement)) explained.add(around.node.work);
    explained.add(node.work);

    const measured = { ...series, attempt };
    const timeout = attempt === node.work.limit?.amount ? node.work.limit.span : undefined;
    return finding('retries-overrun', retry.span, message(node, measured, bound), {
      severity: isFirm || attempt === floor ? 'warning' : 'info',
      related: timeout ? [{ span: timeout, message: `Each attempt may take ${time(attempt)}.` }] : [],
      work: node.work,
      limit: bound.limit,
      excess: lengthOfSeries(measured) - bound.available,
      fixes: () => fixes(plan, placement, retry, measured, bound),
    });
  });
}

function boundOf({ clocks }: Placement, { window, windowCuts }: Retry, isExplained: boolean): Bound | undefined {
  const clock = isExplained ? undefined : tightest(clocks);
  const outer =
    clock && timeLeft(clock) > 0n ? { limit: clock.limit, available: timeLeft(clock), cuts: true } : undefined;
  const own = isKnownLimit(window) ? { limit: window, available: window.amount, cuts: windowCuts === true } : undefined;
  return own && (!outer || own.available < outer.available) ? own : outer;
}

function message({ work }: Derived, series: Series, { limit, available, cuts }: Bound): string {
  const { retries, backoff, attempt } = series;
  const gone =
    available < limit.amount ? ` and at least ${time(limit.amount - available)} of that is gone when it starts` : '';
  const but = `but ${stateLimit(limit)}${gone}`;
  const fit = fitSeries(series, available);
  const atOnce = fitSeries({ ...series, attempt: 0n }, available).started;
  if (!backoff || atOnce === retries)
    return `${code(work.name)} may need ${seriesSum(series)}, ${but}: ${losses(retries, fit, cuts && (fit.started > 0 || limit !== work.retry?.window))}.`;

  const starts = atOnce
    ? `at most ${number(atOnce)} of ${plural(retries, 'retry', 'retries')} can start`
    : 'no retry can start';
  const slower = fit.started < atOnce ? `, or ${number(fit.started)} if each attempt takes ${time(attempt)}` : '';
  return `${code(work.name)} waits ${backoffSum(backoff, retries)} between its attempts, ${but}: ${starts}${slower}.`;
}

function losses(retries: number, { started, cutAfter }: Fit, cuts: boolean): string {
  return compact(
    cuts && cutAfter !== undefined && `attempt ${number(started + 1)} is cut off after ${time(cutAfter)}`,
    started < retries &&
      `${formatAttempts(started + 2, retries + 1)} never ${retries - started > 1 ? 'start' : 'starts'}`,
  ).join(' and ');
}

function fixes(plan: Plan, placement: Placement, retry: Retry, series: Series, bound: Bound): Fix[] {
  const { node, clocks } = placement;
  const { completed } = fitSeries(series, bound.available);
  const cut = retry.slot && {
    title: `Cut the retries to ${number(completed)}`,
    edits: [setSlot(retry.slot, completed)],
  };
  const each = roomPerAttempt(series, roomUnder(placement, bound.limit, bound.available));
  const length = series.attempt !== node.floor ? lengthOfSeries(series) : withMargin(lengthOfSeries(series));
  const isWindow = bound.limit === retry.window;
  const window = isKnownLimit(retry.window)
    ? [
        {
          limit: retry.window,
          holder: { ...node, work: { ...node.work, retry: undefined } },
          spent: 0n,
          preceded: false,
        },
      ]
    : [];
  return [
    ...(isWindow && retry.windowAsCap ? [retry.windowAsCap] : []),
    ...raiseClocks(plan, [...clocks, ...window], length),
    ...(cut ? [cut] : []),
    ...(each < series.attempt ? shorten(plan, node.work.limit, each, node.floor) : []),
  ];
}
