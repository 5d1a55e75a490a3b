/** Fixes that several rules offer. Each changes behaviour, so none is safe. */
import { MAX_DURATION, roundDown, roundUp, type Nanos } from '../base';
import { lengthOfSeries, lineage, seriesOf, withMargin, type Clock, type Limit, type Placement } from '../budget';
import { listChanges, type Fix, type Plan } from '../model';

/** Raises every limit that is too short for work of this length, and those around it in turn. */
export function raiseClocks(plan: Plan, clocks: Clock[], length: Nanos): Fix[] {
  const wanted = new Map<Limit, Nanos>();
  let [need, spent, preceded] = [length, 0n, false];
  for (const clock of clocks.toReversed()) {
    need += clock.spent - spent;
    const isShort = need > clock.limit.amount || (need === clock.limit.amount && clock.preceded && !preceded);
    if (isShort) {
      need = roundUp(clock.preceded && !preceded ? withMargin(need) : need);
      wanted.set(clock.limit, need);
      const series = seriesOf(clock.holder.work.retry, need);
      if (series) need = lengthOfSeries(series);
    }
    [spent, preceded] = [clock.spent, clock.preceded && isShort];
  }
  return wanted.size && need < MAX_DURATION ? resize(plan, 'Raise', wanted) : [];
}

/** What is `available` under a limit, less the later phases that its clock runs on through, if they leave anything. */
export function roomUnder(placement: Placement, limit: Limit, available: Nanos): Nanos {
  const { work, parts } = lineage(placement).at(-1)!.node;
  if (!limit.slot || limit.slot !== work.verdict?.slot) return available;
  const room = parts.slice(1).reduce((left, { node }) => left - node.asWritten.length, available);
  return room > 0n ? room : available;
}

/** Sets a limit to at most `most`, if that leaves more than the work provably needs. */
export function shorten(plan: Plan, limit: Limit | undefined, most: Nanos, floor: Nanos): Fix[] {
  const amount = roundDown(most);
  if (!limit || amount <= floor) return [];
  // What follows an override edits the definition, and another run may need the longer time.
  return resize(plan, 'Set', new Map([[limit, amount]])).map((fix, index) => ({ ...fix, mayHarmOthers: index > 0 }));
}

/** An override in the run comes first: an edit to its definition reaches every other run too. */
function resize(plan: Plan, verb: string, wanted: Map<Limit, Nanos>): Fix[] {
  const fix = (limits: Map<Limit, Nanos>): Fix[] => {
    const edits = plan.resize(limits);
    return edits?.length ? [{ title: `${verb} ${listChanges(edits, limits)}`, edits }] : [];
  };
  const inRun = (limit: Limit): Limit =>
    limit.runSlot ? { ...limit, slot: limit.runSlot, label: `${limit.label} for this run only` } : limit;
  const canOverride = [...wanted.keys()].some(({ runSlot }) => runSlot);
  return [
    ...(canOverride ? fix(new Map([...wanted].map(([limit, amount]) => [inRun(limit), amount]))) : []),
    ...fix(wanted),
  ];
}
