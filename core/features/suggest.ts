/** Timeouts from past runs, and budgets that fit them. */
import { MINUTE, roundUp, type Nanos } from '../base';
import {
  derive,
  hasBudget,
  isKnown,
  isKnownLimit,
  lengthOfSeries,
  max,
  placeAll,
  seriesOf,
  withMargin,
  withRoom,
  type Amount,
  type Derived,
  type Slot,
  type Work,
} from '../budget';
import { plural, setSlot } from '../model';
import type { Project } from '../project';
import { spanKey, type Edit } from '../yaml';
import { render, textsAfter, type Change } from './fixes';
import { budgetsOf, type Owned } from './uses';

type Amounts = Map<string, { slot: Slot; amount: Nanos }>;

/** What is reserved for cleanup that has no budget, no timeout and no samples. */
const UNKNOWN_CLEANUP = 10n * MINUTE;

const slotKey = ({ owner, path }: Pick<Slot, 'owner' | 'path'>): string => `${spanKey(owner)} ${path.join('.')}`;

const ownSlot = ({ role, limit }: Work): Slot | undefined =>
  role === 'task' ? (limit?.ownSlot ?? limit?.slot) : undefined;

function want(amounts: Amounts, slot: Slot | undefined, amount: Nanos): void {
  if (slot)
    amounts.set(slotKey(slot), { slot, amount: max(roundUp(amount), amounts.get(slotKey(slot))?.amount ?? 0n) });
}

/** One change for the file, the definitions that it uses and every run of those; or else why there is none. */
export function suggestTimeouts(project: Project, path: string): Change | string {
  const timeouts = timeoutsFor(project, path);
  if (!timeouts.size) return 'No task here has five samples yet, or a timeout that can be set.';

  const files = new Set([path, ...[...timeouts.values()].map(({ slot }) => slot.owner.file)]);
  const budgets = new Map(
    [...files].flatMap((file) => budgetsOf(project, file)).map((budget) => [budget.root, budget]),
  );
  const windows: Amounts = new Map();
  const fitted = [...budgets.values()]
    .filter(({ analysis }) => !analysis.subject.isRecord)
    .flatMap((budget) => fit(budget, timeouts, windows));
  const title = `Timeouts for ${plural(timeouts.size, 'task')}, at 1.5 × the 95th percentile of past runs, and budgets that fit them`;
  const change = render(project, {
    title,
    edits: [
      ...editsOf(timeouts),
      ...replaced([...budgets.values()], timeouts),
      ...editsOf(windows),
      ...largest(fitted),
    ],
  });
  if (!change) return 'A template or a merge key supplies one of these values, so it cannot be edited here.';

  const faults = (): Map<string, string> =>
    new Map(
      [...change.edits.keys()]
        .flatMap((file) => project.findingsOf(file))
        .filter(({ severity }) => severity !== 'info')
        .map(({ rule, work, message }) => [`${rule} ${work?.name}`, message]),
    );
  const before = faults();
  const added = [...project.preview(textsAfter(project, change), faults)].find(([fault]) => !before.has(fault));
  return added ? `No timeouts are suggested, because they would add a finding: ${added[1]}` : change;
}

const editsOf = (amounts: Amounts): Edit[] => [...amounts.values()].map(({ slot, amount }) => setSlot(slot, amount));

/** Removes the settings that the new timeouts would leave without effect. */
function replaced(budgets: Owned[], timeouts: Amounts): Edit[] {
  const slots = budgets
    .flatMap(({ root }) => placeAll(root))
    .flatMap(({ node: { work } }) => {
      const slot = ownSlot(work);
      return (slot && timeouts.has(slotKey(slot)) ? work.limit?.replaces : undefined) ?? [];
    });
  return [...new Map(slots.map((slot) => [slotKey(slot), slot])).values()].map(({ owner, path }) => ({
    op: 'remove',
    owner,
    path,
  }));
}

function timeoutsFor(project: Project, path: string): Amounts {
  const timeouts: Amounts = new Map();
  for (const { node } of budgetsOf(project, path).flatMap(({ root }) => placeAll(root))) {
    // Whatever is timed inside the task must still fit in it.
    const inside = max(node.asWritten.length, node.work.limit?.atLeast ?? 0n);
    if (node.observed?.usual !== undefined)
      want(timeouts, ownSlot(node.work), max(withRoom(node.observed.usual), inside && withMargin(inside)));
  }
  // A value under an anchor is other tasks' too.
  const isOwn = (amounts: Amounts): boolean =>
    render(project, { title: '', edits: editsOf(amounts), safe: true })?.safe === true;
  return isOwn(timeouts) ? timeouts : new Map([...timeouts].filter((entry) => isOwn(new Map([entry]))));
}

/** Several workflows may take their deadline from one template. */
function largest(edits: Edit[]): Edit[] {
  const size = (edit: Edit): number => (edit.op === 'set' && Number(edit.value)) || 0;
  return [
    ...new Map(
      edits
        .toSorted((a, b) => size(a) - size(b))
        .map((edit, index) => [edit.op === 'set' ? slotKey(edit) : index, edit]),
    ).values(),
  ];
}

/** Derives the run again with the new timeouts and without its budgets and windows, to see what those must be. */
function fit({ plan, root }: Owned, timeouts: Amounts, windows: Amounts): Edit[] {
  const originals = new Map<Work, Derived>();
  const copies = new Map<Derived, Work>();
  let isRetimed = false;
  const retime = (node: Derived): Work => {
    const { retry, limit } = node.work;
    const slot = ownSlot(node.work);
    const amount = slot && timeouts.get(slotKey(slot))?.amount;
    isRetimed ||= amount !== undefined;
    const copy: Work = copies.get(node) ?? {
      ...node.work,
      limit: amount ? { label: '', origin: 'written', amount } : hasBudget(node.work) ? undefined : limit,
      retry: retry && { ...retry, window: undefined },
      parts: amount ? [] : node.parts.map((part) => ({ ...part, work: retime(part.node) })),
    };
    copies.set(node, copy);
    originals.set(copy, node);
    return copy;
  };
  const retimed = derive(retime(root), (work) => originals.get(work)?.observed);
  if (!isRetimed) return [];

  for (const { node } of placeAll(retimed)) {
    const window = originals.get(node.work)?.work.retry?.window;
    const series = seriesOf(node.work.retry, node.writtenAttempt);
    if (series && isKnownLimit(window) && window.amount <= lengthOfSeries(series))
      want(windows, window.slot, withMargin(lengthOfSeries(series)));
  }
  const needs = retimed.parts.map(({ node }, index): Amount => {
    const need = roundUp(withMargin(max(node.written, node.observed?.usual ? withRoom(node.observed.usual) : 0n)));
    if (
      !placeAll(node).some(
        ({ node: inner }) => (inner.work.role === 'task' || inner.work.rest === 'unknown') && !inner.isTimed,
      )
    )
      return need;
    // Work of unknown length needs all the time that it has now.
    const kept =
      root.parts[index]?.work.limit?.amount ?? (index ? UNKNOWN_CLEANUP : (root.work.limit?.amount ?? 'unknown'));
    return isKnown(kept) ? max(need, kept) : kept;
  });
  return needs.every(isKnown) ? (plan.fit?.(needs) ?? []) : [];
}
