/** Timeouts from past runs, and budgets that fit them. */
import { roundUp, type Nanos } from '../../common/duration';
import {
  derive,
  isKnownLimit,
  lengthOfSeries,
  max,
  placeAll,
  seriesOf,
  withMargin,
  withRoom,
  type Derived,
  type Slot,
  type Work,
} from '../budget';
import { plural, setSlot } from '../model';
import type { Project } from '../project';
import { fileOfEdit, spanKey, type Edit } from '../yaml';
import { render, type Change } from './fixes';
import { budgetsOf, type Owned } from './uses';

const slotKey = ({ owner, path }: Slot): string => `${spanKey(owner)} ${path.join('.')}`;

type Amounts = Map<string, { slot: Slot; amount: Nanos }>;

function want(amounts: Amounts, slot: Slot | undefined, amount: Nanos): void {
  if (slot)
    amounts.set(slotKey(slot), { slot, amount: max(roundUp(amount), amounts.get(slotKey(slot))?.amount ?? 0n) });
}

/** One change for the file, the definitions that it uses and every run of those; or else why there is none. */
export function suggestTimeouts(project: Project, path: string): Change | string {
  const timeouts: Amounts = new Map();
  for (const { node } of budgetsOf(project, path).flatMap(({ root }) => placeAll(root))) {
    // A timeout or a sleep inside the task must still fit in it.
    const inside = node.asWritten.length && withMargin(node.asWritten.length);
    if (node.work.role === 'task' && node.observed?.usual !== undefined)
      want(timeouts, node.work.limit?.slot, max(withRoom(node.observed.usual), inside));
  }
  if (!timeouts.size) return 'No task here has five samples yet, or a timeout that can be set.';

  const files = new Set([path, ...[...timeouts.values()].map(({ slot }) => slot.owner.file)]);
  const budgets = [
    ...new Map([...files].flatMap((file) => budgetsOf(project, file)).map((budget) => [budget.root, budget])).values(),
  ];
  const windows: Amounts = new Map();
  const fitted = budgets
    .filter(({ analysis }) => !analysis.subject.isRecord)
    .flatMap((budget) => fit(budget, timeouts, windows));
  const own = [...timeouts.values(), ...windows.values()].map(({ slot, amount }) => setSlot(slot, amount));
  const title = `Timeouts for ${plural(timeouts.size, 'task')}, at 1.5 × the 95th percentile of past runs, and budgets that fit them`;
  const edits = [...own, ...largest(fitted)].sort((a, b) => fileOfEdit(a).localeCompare(fileOfEdit(b)));
  return (
    render(project, { title, edits }) ??
    'A template or a merge key supplies one of these values, so it cannot be edited here.'
  );
}

/** Several workflows may take their deadline from one template. */
function largest(edits: Edit[]): Edit[] {
  const bySize = edits.toSorted((a, b) =>
    a.op === 'set' && b.op === 'set' ? Number(a.value) - Number(b.value) || 0 : 0,
  );
  return [
    ...new Map(
      bySize.map((edit, index) => [edit.op === 'set' ? slotKey({ ...edit, form: 'duration' }) : index, edit]),
    ).values(),
  ];
}

function fit({ plan, root }: Owned, timeouts: Amounts, windows: Amounts): Edit[] {
  const observed = new Map<Work, Derived['observed']>();
  const copies = new Map<Work, Work>();
  let isRetimed = false;
  const retime = (node: Derived): Work => {
    const known = copies.get(node.work);
    if (known) return known;
    const { limit, role, retry } = node.work;
    const amount = role === 'task' ? limit?.slot && timeouts.get(slotKey(limit.slot))?.amount : undefined;
    isRetimed ||= amount !== undefined;
    const series = amount && seriesOf(retry, amount);
    if (series && isKnownLimit(retry?.window) && retry.window.amount <= lengthOfSeries(series))
      want(windows, retry.window.slot, withMargin(lengthOfSeries(series)));

    // A task with too few samples keeps its limit, and counts at what little was seen of it.
    const seen = node.observed?.figures?.longest.amount;
    const counted =
      amount ?? (role === 'task' && !node.isTimed && seen ? max(withRoom(seen), node.asWritten.length) : undefined);
    const copy: Work = {
      ...node.work,
      parts: node.parts.map((part) => ({ ...part, work: retime(part.node) })),
      ...(role === 'run' || role === 'phase' ? { limit: undefined } : {}),
      ...(counted
        ? {
            limit: { label: '', origin: 'written', amount: counted },
            parts: [],
            retry: retry && { ...retry, window: undefined },
          }
        : {}),
    };
    copies.set(node.work, copy);
    observed.set(copy, node.observed);
    return copy;
  };

  const retimed = derive(retime(root), (work) => observed.get(work));
  const needOf = (phase: Derived): Nanos =>
    roundUp(withMargin(max(phase.written, phase.observed?.usual ? withRoom(phase.observed.usual) : 0n)));
  return isRetimed ? (plan.fit?.(retimed.parts.map(({ node }) => needOf(node))) ?? []) : [];
}
