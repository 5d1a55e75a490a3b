/** The one derivation. Findings, hovers, hints, fixes and the timeline all read it; none does these sums again. */
import type { Nanos } from '../base';
import { divide, isKnown, max, min, plus, tighter, times, type Amount } from './amount';
import { longestAmount, schedule, type Schedule } from './graph';
import type { Observed } from './observed';
import { ceilingOfRetries, lengthOfSeries, seriesOf } from './retry';
import { hasBudget, isOptional, outlastsLimits, type Part, type Work } from './work';

export interface Derived {
  work: Work;
  /** In the order of `work.parts`. */
  parts: DerivedPart[];

  /** The least time in which it can succeed. */
  floor: Nanos;
  /** When each part starts and ends at the earliest. */
  earliest: Schedule;
  /** The floor if every optional part ran and succeeded. */
  fullFloor: Nanos;

  /** The most that one attempt could take without its own limit. */
  demand: Amount;
  /** The most that one attempt can take. */
  attemptCeiling: Amount;
  /** The most that it can take, retries included. Limits that enclose it are not applied. */
  ceiling: Amount;

  /** Its parts at their written timeouts, and at their floors where none is written. */
  asWritten: Schedule;
  /** One attempt, measured in that way. */
  writtenAttempt: Nanos;
  /** All attempts and waits, measured in that way. */
  written: Nanos;
  /** Whether a written timeout, or a fixed wait, bounds all that an attempt does. */
  isTimed: boolean;

  /** What past runs say about one attempt. */
  observed?: Observed;
  /** Its parts at their usual times in past runs, and at their floors where those are not known. */
  asObserved: Schedule;
  /** One attempt, measured in that way. */
  observedAttempt: Nanos;

  /** The most times that one piece of work inside it can be tried, as retries multiply. */
  tries: number;
  /** The time of all its pods added up. */
  podFloor: Nanos;
  podCeiling: Amount;
}

export interface DerivedPart extends Part {
  node: Derived;
}

/** How many rounds the copies of a part need. With an unknown number of copies there may be none. */
export function wavesOf({ copies = 1, width }: Part): number {
  return copies === 'unknown' ? 1 : Math.min(copies, Math.ceil(copies / (width ?? (copies || 1))));
}

const provenCopies = (part: Part): bigint =>
  isOptional(part) || part.copies === 'unknown' ? 0n : BigInt(part.copies ?? 1);

/** What a part adds to its parent's floor. */
export const floorOfPart = (part: DerivedPart): Nanos =>
  provenCopies(part) ? part.node.floor * BigInt(wavesOf(part)) : 0n;

export const writtenOfPart = (part: DerivedPart): Nanos => part.node.written * BigInt(wavesOf(part));

export function derive(root: Work, observedOf?: (work: Work) => Observed | undefined): Derived {
  const done = new Map<Work, Derived>();
  const visit = (work: Work): Derived => {
    const derived =
      done.get(work) ??
      deriveOne(
        work,
        work.parts.map((part) => ({ ...part, node: visit(part.work) })),
        observedOf?.(work),
      );
    done.set(work, derived);
    return derived;
  };
  return visit(root);
}

function deriveOne(work: Work, parts: DerivedPart[], observed: Observed | undefined): Derived {
  const wait = work.wait ?? 0n;
  const limit = work.limit?.amount ?? 'unlimited';
  const podsFloor = parts.reduce((sum, part) => sum + part.node.podFloor * provenCopies(part), 0n);
  const podsCeiling = parts.map((part) => times(part.node.podCeiling, part.copies ?? 1)).reduce(plus, 0n);

  const earliest = schedule(parts, floorOfPart);
  const floor = wait + max(earliest.length, queuedFloor(work, parts, podsFloor));
  const fullFloor = max(floor, wait + schedule(parts, (part) => part.node.fullFloor * BigInt(wavesOf(part))).length);

  const demand = plus(plus(wait, work.rest), ceilingOfParts(work, parts, podsCeiling));
  const attemptCeiling = parts.some(outlastsLimits) ? demand : tighter(limit, demand);
  const ceiling = ceilingOfRetries(work.retry, attemptCeiling);

  const asWritten = schedule(parts, writtenOfPart);
  const partsAreTimed = parts.length ? parts.every((part) => part.node.isTimed && !part.guarded) : work.rest === 0n;
  // A script does more than the commands that we can see in it.
  const bodyIsTimed = partsAreTimed && (work.rest === 0n || parts.every(({ work }) => work.role === 'step'));
  const isOwnTimeout = isKnown(limit) && work.limit?.origin === 'written' && work.limit.firm !== 0n && !hasBudget(work);
  const body = max(floor, wait + asWritten.length);
  const writtenAttempt = !isKnown(limit) ? body : isOwnTimeout && !bodyIsTimed ? limit : min(limit, body);
  const series = seriesOf(work.retry, writtenAttempt);
  const allWritten = series ? lengthOfSeries(series) : writtenAttempt;

  const asObserved = schedule(parts, (part) => part.node.observedAttempt * BigInt(wavesOf(part)));
  const attempts = typeof work.retry?.count === 'number' ? work.retry.count + 1 : 1;
  return {
    work,
    parts,
    floor,
    earliest,
    fullFloor,
    demand,
    attemptCeiling,
    ceiling,
    asWritten,
    writtenAttempt,
    written: tighter(allWritten, ceilingOfRetries(work.retry, writtenAttempt)) as Nanos,
    isTimed: isOwnTimeout || bodyIsTimed,
    observed,
    asObserved,
    observedAttempt: (work.role === 'task' ? observed?.usual : undefined) ?? max(floor, asObserved.length),
    tries: attempts * parts.reduce((most, { node }) => Math.max(most, node.tries), 1),
    podFloor: work.isPod ? floor : podsFloor,
    podCeiling: work.isPod
      ? ceiling
      : podsCeiling === 0n
        ? 0n
        : ceilingOfRetries(work.retry && { ...work.retry, window: undefined }, podsCeiling),
  };
}

const takesSlot = ({ work }: Part): boolean => work.isPod === true || work.role === 'group';

/** However it is ordered, work that shares n slots needs at least an nth of its total. */
function queuedFloor({ parallelism }: Work, parts: DerivedPart[], podsFloor: Nanos): Nanos {
  if (!parallelism) return 0n;
  const total =
    parallelism.of === 'pods'
      ? podsFloor
      : parts
          .filter((part) => takesSlot(part) && !part.exempt)
          .reduce((sum, part) => sum + part.node.floor * provenCopies(part), 0n);
  return total / BigInt(parallelism.count);
}

function ceilingOfParts({ parallelism }: Work, parts: DerivedPart[], podsCeiling: Amount): Amount {
  const path = longestAmount(parts, (part) => (part.copies === 0 ? 0n : part.node.ceiling));
  if (!parallelism) return path;
  // At every moment either the longest path advances or all the slots are busy.
  if (parallelism.of === 'pods') return plus(path, divide(podsCeiling, parallelism.count));

  const [only, ...others] = parts;
  // Equal copies go in waves, unless a retry gives up its slot and has to queue again.
  if (only && !others.length && only.copies !== 'unknown' && !only.work.retry) {
    return times(path, Math.ceil((only.copies ?? 1) / parallelism.count));
  }
  const total = parts.map((part) => times(part.node.ceiling, part.copies ?? 1)).reduce(plus, 0n);
  return tighter(total, plus(path, divide(total, parallelism.count)));
}
