import { MAX_DURATION, type Nanos } from '../base';
import { compare, floorOfPart, isKnownLimit, isOptional, longestPath, wavesOf, withMargin } from '../budget';
import type { Clock, Derived, DerivedPart, KnownLimit, Placement, Work } from '../budget';
import { bySeverity, code, finding, number, plural, stateLimit, terms, time, type Finding } from '../model';
import { raiseClocks } from './remedies';
import type { Subject } from './subject';

/** The way from a limit's holder down to the work that is running when the limit expires. */
interface Way {
  node: Derived;
  /** The part that it is in its parent's way. */
  index?: number;
  parent?: Way;
  /** The time that has provably passed when it starts. */
  spent: Nanos;
  optional: boolean;
}

interface Overrun {
  way: Way;
  need: Nanos;
  /** The sum, when it is not the work's own wait. */
  queue?: string;
  inWaves?: boolean;
}

export function cannotFinish(subject: Subject): Finding[] {
  const byWork = new Map<Work, Finding & { isVerdict: boolean; way: Way }>();
  for (const holder of subject.placements) {
    for (const limit of [holder.node.work.limit, holder.node.work.verdict]) {
      if (!isKnownLimit(limit)) continue;
      for (const overrun of overrunsOf(holder, limit)) {
        const found = {
          ...report(subject, holder, limit, overrun),
          isVerdict: limit !== holder.node.work.limit,
          way: overrun.way,
        };
        const known = byWork.get(overrun.way.node.work);
        const order =
          known &&
          (bySeverity(found.severity, known.severity) ||
            Number(found.isVerdict) - Number(known.isVerdict) ||
            compare(known.excess!, found.excess!));
        if (order === undefined || order < 0) byWork.set(overrun.way.node.work, found);
      }
    }
  }
  // Work that its own timeout cuts off may still have retries that overrun the limit around it.
  for (const { way } of byWork.values())
    for (const { node } of waysDown(way).slice(1)) subject.explained.add(node.work);
  return [...byWork.values()];
}

function overrunsOf(holder: Placement, { amount }: KnownLimit): Overrun[] {
  const found: Overrun[] = [];
  // Work that is called from many places is searched once; the result is whether it proved the overrun.
  const searched = [new Map<Derived, boolean>(), new Map<Derived, boolean>()] as const;

  const search = (way: Way): boolean => {
    const { node, spent, optional } = way;
    if (spent > amount || spent + node.fullFloor < amount || node.fullFloor === 0n) return false;
    const memo = searched[optional ? 1 : 0];
    if (memo.has(node)) return memo.get(node)!;

    let isProved = false;
    node.parts.forEach((part, index) => {
      // The limit does not end exempt work, but it does end whatever has to wait for it.
      if (part.copies === 0 || (part.exempt && !node.parts.some(({ after }) => after.includes(index)))) return;
      const start = spent + node.earliest.starts[index]!;
      const inner: Way = {
        node: part.node,
        index,
        parent: way,
        spent: start,
        optional: optional || isOptional(part) || part.copies === 'unknown',
      };
      const need = start + part.node.floor * BigInt(wavesOf(part));
      const inWaves = start + part.node.floor <= amount && need > amount;
      if (inWaves) found.push({ way: inner, need, queue: describeWaves(part), inWaves });
      if (inWaves || search(inner)) isProved ||= inner.optional === optional;
    });
    if (!isProved && (node.work.wait || spent + node.floor > amount)) {
      found.push({ way, need: spent + node.floor, queue: node.work.wait ? undefined : describeQueue(node) });
      isProved = spent + node.floor > amount;
    }
    memo.set(node, isProved);
    return isProved;
  };

  search({ node: holder.node, spent: 0n, optional: holder.optional });
  const beyond = found.filter(({ need }) => need > amount);
  return beyond.length ? beyond : found;
}

const describeWaves = (part: DerivedPart): string =>
  `${number(wavesOf(part))} × ${time(part.node.floor)} (${number(Number(part.copies))} items, ${number(part.width ?? 1)} at a time)`;

const describeQueue = ({ floor, work }: Derived): string =>
  `${time(floor)} (${work.parallelism ? `its work, ${number(work.parallelism.count)} at a time` : code(work.name)})`;

function waysDown(way: Way): Way[] {
  return way.parent ? [...waysDown(way.parent), way] : [way];
}

/** What must have run before, as terms of a sum. */
function termsBefore(ways: Way[]): string[] {
  return ways.flatMap(({ parent, index }) => {
    if (!parent) return [];
    const { parts, earliest } = parent.node;
    const before = longestPath(parts, earliest, index)
      .slice(0, -1)
      .map((earlier) => parts[earlier]!);
    return before
      .filter(floorOfPart)
      .map((part) => `${time(floorOfPart(part))} (${code(part.name ?? part.work.name)})`);
  });
}

function report(
  { plan }: Subject,
  holder: Placement,
  limit: KnownLimit,
  { way, need, queue, inWaves }: Overrun,
): Finding {
  const ways = waysDown(way);
  const { work } = way.node;
  const named = ways.findLast(({ node }) => node.work.role === 'task' || node.work.role === 'group') ?? ways[0]!;
  const name = code((named.parent ? named.parent.node.parts[named.index!]?.name : holder.name) ?? named.node.work.name);
  const sum = [...termsBefore(ways), queue ?? `${time(way.node.floor)} (${code(work.name)})`];
  const needs =
    need >= MAX_DURATION && work.wait
      ? `never ends (${code(work.name)})`
      : sum.length > 1
        ? `cannot end before ${terms(sum)} = ${time(need)}`
        : inWaves
          ? `needs at least ${queue} = ${time(need)}`
          : `needs at least ${sum[0]}`;

  const isVerdict = limit !== holder.node.work.limit;
  // The limit of a loop's work is for each item, not for all the waves.
  const coversAll = (clock: Clock): boolean => !inWaves || clock.holder !== way.node;
  return finding(
    'cannot-finish',
    work.span,
    `${name} ${needs}, but ${stateLimit(limit)}: ${consequence(plan.isRun, holder, ways, need === limit.amount, isVerdict)}.${work.assumption ? ` ${work.assumption}` : ''}`,
    {
      severity: way.optional || need === limit.amount ? 'warning' : 'error',
      work,
      limit: limit.atMost !== undefined && need > limit.atMost ? { ...limit, assumption: undefined } : limit,
      about: name,
      excess: need - limit.amount,
      fixes: () => raiseClocks(plan, clocksOver(holder, ways).filter(coversAll), withMargin(need - way.spent)),
    },
  );
}

/** Every limit on the work at the end of `ways`, since others may be too short as well. */
function clocksOver(holder: Placement, ways: Way[]): Clock[] {
  const start = ways.at(-1)!.spent;
  const inner = ways.flatMap(({ node, spent }) =>
    [node.work.limit, node.work.verdict]
      .filter(isKnownLimit)
      .map((limit) => ({ limit, holder: node, spent: start - spent, preceded: false })),
  );
  const outer = holder.clocks.flatMap((clock) =>
    [clock.limit, clock.holder.work.verdict]
      .filter(isKnownLimit)
      .map((limit) => ({ ...clock, limit, spent: clock.spent + start })),
  );
  return [...outer, ...inner];
}

function consequence(isRun: boolean, holder: Placement, ways: Way[], isExact: boolean, isVerdict: boolean): string {
  if (isExact) return 'that leaves no time for anything else, not even for starting';
  const outcome = ways.at(-1)!.optional
    ? ' whenever it runs'
    : isRun
      ? ', and the run cannot succeed'
      : ', and can never succeed';
  if (ways.some(({ parent, index }) => parent?.node.parts[index!]?.exempt))
    return 'the handler runs on, but what waits for it never starts';
  if (ways.slice(1).some(({ node }) => node.work.isOwnRun))
    return `the child run goes on, but its parent fails${ways.at(-1)!.optional ? ' whenever it runs' : ''}`;
  if (isVerdict) return `that clock runs on through \`finally\`, so the run fails even if every task succeeds`;
  if (holder.node.work.retry) return `every attempt is cut off${outcome}`;
  const retries = ways.slice(1).findLast(({ node }) => node.work.retry)?.node.work.retry?.count;
  const lost =
    typeof retries === 'number'
      ? `its ${plural(retries, 'retry', 'retries')} never ${retries === 1 ? 'starts' : 'start'}`
      : 'no retry follows';
  return retries && retries !== 'unknown'
    ? `${lost}, because the first attempt is cut off${outcome}`
    : `it is cut off${outcome}`;
}
