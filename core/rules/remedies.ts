/** Fixes that several rules offer. Each changes behaviour, so none is safe. */
import { MAX_DURATION, roundDown, roundUp, unquoted, type Nanos } from '../base';
import { lengthOfSeries, seriesOf, withMargin, type Clock, type Limit } from '../budget';
import { time, type Fix, type Plan } from '../model';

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
  const [first] = wanted;
  const edits = first && need < MAX_DURATION && plan.resize(wanted);
  return edits && edits.length ? [{ title: `Raise ${unquoted(first[0].label)} to ${time(first[1])}`, edits }] : [];
}

/** Sets a limit to at most `most`, if that leaves more than the work provably needs. */
export function shorten(plan: Plan, limit: Limit | undefined, most: Nanos, floor: Nanos): Fix[] {
  const amount = roundDown(most);
  const edits = limit && amount > floor && plan.resize(new Map([[limit, amount]]));
  return edits && edits.length ? [{ title: `Set ${unquoted(limit.label)} to ${time(amount)}`, edits }] : [];
}
