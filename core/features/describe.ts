/** The derivation in sentences, for hovers, the timeline and `explain`. Names stand between backticks. */
import { compare, isKnown, isKnownLimit, lineage, placeAll, seriesOf, tightest, timeLeft } from '../budget';
import type { Amount, Derived, KnownLimit, Limit, Placement } from '../budget';
import { backoffSum, capitalise, code, compact, number, plural, seriesSum, stateLimit, time } from '../model';
import { isGroup } from './layout';
import { describePast } from './past';

const amountOf = (amount: Amount): string => (amount === 'unlimited' ? 'no limit' : time(amount));

export function describeLimit({ label, amount, detail, origin, span }: Limit): string {
  const assumed = origin === 'assumed' ? ', assumed: set `defaultTimeout` to confirm it' : '';
  const source = detail ?? (origin === 'written' && span ? 'as written' : undefined);
  if (amount === 'unknown')
    return `${capitalise(label)} is not judged${detail ? `: ${detail}` : ', as its value is not known'}.`;
  const value = amount !== 'unlimited' ? `is ${time(amount)}` : span || detail ? 'sets no limit' : 'is not set';
  return `${capitalise(label)} ${value}${source ? ` (${source}${assumed})` : ''}.`;
}

/** "4 × 15m = 1h", or as much of that as is known. */
export function attemptsSum({ work: { retry }, attemptCeiling }: Derived): string | undefined {
  if (!retry) return undefined;
  const series = seriesOf(retry, isKnown(attemptCeiling) ? attemptCeiling : 0n);
  if (!series) return `${retry.count} retries`;
  return isKnown(attemptCeiling)
    ? seriesSum(series)
    : `${number(series.retries + 1)} attempts, each ${attemptCeiling === 'unknown' ? 'of unknown length' : 'with no limit'}`;
}

export function waitsSum({ work: { retry } }: Derived): string | undefined {
  const series = seriesOf(retry, 0n);
  return series?.backoff && backoffSum(series.backoff, series.retries);
}

const commandLimits = ({ parts }: Derived): KnownLimit[] =>
  parts.flatMap(({ node }) =>
    node.work.role === 'command' ? [node.work.limit].filter(isKnownLimit) : commandLimits(node),
  );

/** The longest ceiling in the scripts of a task or a step. */
function describeScript(node: Derived): string | undefined {
  const [longest] = commandLimits(node).sort((a, b) => compare(b.amount, a.amount));
  return longest && `Inside it, ${stateLimit(longest)}.`;
}

export const remarksOn = (node: Derived, now?: number): string[] =>
  compact(
    ...describePast(node, now),
    node.work.note,
    node.work.assumption,
    node.work.ignored && `${capitalise(node.work.ignored.label)} does not apply here.`,
  );

/** With `now`, in milliseconds since the epoch, it gives the age of past runs. */
export function describe(placement: Placement, now?: number): string[] {
  const { node, clocks } = placement;
  const { work, floor, demand, ceiling } = node;
  const { retry, limit, parallelism, period } = work;
  const clock = tightest(clocks);
  const phases = work.role === 'run' ? node.parts.flatMap((part) => part.work.limit ?? []) : [];

  return compact(
    limit && describeLimit(limit),
    ...phases.map(describeLimit),
    ...(work.told ?? []).map((told) => `${capitalise(stateLimit(told))}, and is named like a timeout.`),
    isGroup(node) ? undefined : describeScript(node),
    period &&
      `${capitalise(stateLimit(period))}: ${period.dropsStarts ? `a start is dropped${period.startsLate ? ' or delayed' : ''} while a run is going` : 'a run that takes longer overlaps the next'}.`,
    retry && `Attempts: ${attemptsSum(node)}${retry.inheritedFrom ? `, from ${retry.inheritedFrom}` : ''}.`,
    waitsSum(node) && `Waits: ${waitsSum(node)}.`,
    retry?.window &&
      `${stateLimit(retry.window)}: no retry starts later than that${isKnown(ceiling) ? `, so all attempts take at most ${time(ceiling)}` : ''}.`,
    floor > 0n && `${retry ? 'An attempt needs' : 'Needs'} at least ${time(floor)}.`,
    isGroup(node) &&
      node.parts.length > 0 &&
      `${work.role === 'run' && !phases.length ? 'Its work' : 'What it holds'} ${isKnown(demand) ? `may take ${time(demand)}` : demand === 'unknown' ? 'takes an unknown time' : 'has no limit of its own'}.`,
    parallelism && `${number(parallelism.count)} may run at once.`,
    clock &&
      `It runs inside ${clock.limit.label} of ${time(clock.limit.amount)}${clock.spent ? `, with at most ${time(timeLeft(clock) > 0n ? timeLeft(clock) : 0n)} left when it starts` : ''}.`,
    ...lineage(placement).map((around) => around.node.work.within),
    ...remarksOn(node, now),
  );
}

/** A run's worst case against its budget, in one line. */
export function summarise(root: Derived): string {
  const phases = root.parts.map(({ node }) => node).filter(({ work, parts }) => work.role === 'phase' && parts.length);
  const budgeted = phases.filter(({ work }) => work.limit);
  const against = (need: Amount, limit: Limit | undefined): string =>
    `${need === 'unlimited' ? 'unbounded' : time(need)}${limit ? `, budget ${limit.amount === 'unlimited' ? 'none' : time(limit.amount)}` : ''}`;

  const tallies =
    root.work.role === 'task'
      ? [`${attemptsSum(root) ?? amountOf(root.ceiling)}`]
      : budgeted.length
        ? phases.map(({ work, demand }) => `${phases.length > 1 ? `${work.name} ` : ''}${against(demand, work.limit)}`)
        : [against(root.demand, root.work.limit)];
  const untimed = placeAll(root).filter(
    ({ node }) => node !== root && node.work.isPod && node.work.limit?.origin !== 'written',
  ).length;
  const gap =
    root.work.period ?? (budgeted.length && root.work.limit?.origin === 'derived' ? root.work.limit : undefined);
  const next = gap && `${root.work.period ? 'next start' : 'replaced'} after ${time(gap.amount)}`;
  return `Worst case: ${compact(...tallies, next, untimed && `${plural(untimed, 'task has', 'tasks have')} no timeout`).join(' · ')}`;
}

export const titleOf = (kind: string, title: string): string => `${kind} ${code(title)}`;
