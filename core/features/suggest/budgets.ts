/** The budgets and retry windows that new timeouts, and past runs, need. */
import { MINUTE, roundUp, SECOND, secondsOf, type Nanos } from '../../base';
import { derive, hasBudget, isKnown, isKnownLimit, lengthOfSeries, max, placeAll, seriesOf } from '../../budget';
import { isTight, slotKey, withMargin, withRoom, type Derived, type Limit, type Work } from '../../budget';
import { code, compact, setSlot, time } from '../../model';
import type { Edit } from '../../yaml';
import type { Owned } from '../uses';
import type { Proposal } from './proposal';
import { evidenceOf, isEnoughToLower, isWritten, ownSlot, type Timeouts } from './timeouts';

/** What is reserved for cleanup that has no timeout and no samples. */
const UNKNOWN_CLEANUP = 10n * MINUTE;

/** The run with the new timeouts and without its budgets and windows, and what each of its nodes was. */
function retime(root: Derived, timeouts: Timeouts): { retimed?: Derived; originals: Map<Work, Derived> } {
  const originals = new Map<Work, Derived>();
  const copies = new Map<Derived, Work>();
  let isRetimed = false;
  const copyOf = (node: Derived): Work => {
    const { retry, limit } = node.work;
    const slot = ownSlot(node.work);
    const amount = slot && timeouts.get(slotKey(slot))?.amount;
    isRetimed ||= amount !== undefined;
    const copy: Work = copies.get(node) ?? {
      ...node.work,
      limit: amount ? { label: '', origin: 'written', amount } : hasBudget(node.work) ? undefined : limit,
      retry: retry && { ...retry, window: undefined },
      parts: amount ? [] : node.parts.map((part) => ({ ...part, work: copyOf(part.node) })),
    };
    copies.set(node, copy);
    originals.set(copy, node);
    return copy;
  };
  const copy = copyOf(root);
  return { retimed: isRetimed ? derive(copy) : undefined, originals };
}

function proposeWindows(retimed: Derived, originals: Map<Work, Derived>): Proposal[] {
  return placeAll(retimed).flatMap(({ node }) => {
    const window = originals.get(node.work)?.work.retry?.window;
    const series = seriesOf(node.work.retry, node.writtenAttempt);
    if (!series || !isKnownLimit(window) || !window.slot || window.amount > lengthOfSeries(series)) return [];
    const evidence = `All attempts of ${code(node.work.name)} and their backoff take ${time(lengthOfSeries(series))}. Margin: 10% or 30s.`;
    return proposalOf(setSlot(window.slot, roundUp(withMargin(lengthOfSeries(series)))), [window], evidence, false);
  });
}

const isTimed = (phase: Derived): boolean =>
  placeAll(phase).every(({ node }) => node.isTimed || (node.work.role !== 'task' && node.work.rest !== 'unknown'));

const roomFor = ({ observed }: Derived): Nanos => (observed?.usual === undefined ? 0n : withRoom(observed.usual));

export function proposeBudgets({ plan, root }: Owned, timeouts: Timeouts): Proposal[] {
  const { retimed, originals } = retime(root, timeouts);
  const windows = retimed ? proposeWindows(retimed, originals) : [];
  const holders = [root, ...root.parts.map(({ node }) => node)].filter(({ work }) => hasBudget(work));
  const tight = holders.find(({ work, observed }) => isTight(work.limit, observed));
  // Templates that no entrypoint reaches are the parts of no run.
  if (!hasBudget(root.work) || holders.length <= root.parts.length || !(retimed ?? tight)) return windows;

  const phases = root.parts.map(({ node }, index) => {
    const after = retimed?.parts[index]!.node;
    const need = roundUp(max(after ? withMargin(after.written) : 0n, roomFor(node)));
    return { node, after, need };
  });
  const [main, ...later] = phases;
  const total = max(
    phases.reduce((sum, { need }) => sum + need, 0n),
    roundUp(roomFor(root)),
  );
  const seen = tight ?? holders.find(({ observed }) => observed?.usual !== undefined);
  const evidence = compact(
    retimed && `With the new timeouts and every retry, the longest path takes ${time(retimed.asWritten.length)}.`,
    seen && `Past runs: ${evidenceOf(seen)}`,
    `Margin: ${compact(retimed && '10% or 30s on the path', seen && '50% or a minute more than past runs took').join(', and ')}.`,
  ).join(' ');

  let edits: Edit[] | undefined;
  if (main?.after && isTimed(main.after) && holders.some(({ observed }) => isEnoughToLower(observed)) && !tight) {
    // A run can wait for a lock or a quota between its tasks, which their timeouts do not show.
    const held = ({ node, need }: (typeof phases)[number]): Nanos => {
      const longest = node.observed?.figures?.longest.amount;
      return longest ? max(need, roundUp(withMargin(longest))) : need;
    };
    // Cleanup of unknown length needs all the time that it has now.
    const cleanup = later.map((phase) => {
      const { limit } = phase.node.work;
      return max(held(phase), isTimed(phase.after!) ? 0n : isKnownLimit(limit) ? limit.amount : UNKNOWN_CLEANUP);
    });
    edits = plan.fit?.([held(main), ...cleanup]);
  } else {
    // A budget whose clock runs on through the later phases has to cover those too.
    const coversAll = (limit?: Limit): boolean => limit?.slot !== undefined && limit.slot === root.work.verdict?.slot;
    const needs = [{ node: root, need: total }, ...phases].flatMap(({ node: { work }, need }): [Limit, Nanos][] => {
      const amount = coversAll(work.limit) ? total : need;
      return isKnownLimit(work.limit) && work.limit.amount < amount ? [[work.limit, amount]] : [];
    });
    edits = needs.length ? plan.resize(new Map(needs)) : [];
  }
  const limits = holders.flatMap(({ work }) => work.limit ?? []);
  const isLowerBound = seen?.observed?.figures?.p95.isLowerBound ?? false;
  return [...windows, ...(edits ?? []).flatMap((edit) => proposalOf(edit, limits, evidence, isLowerBound))];
}

/** `limits` are those that the edit may be for. */
function proposalOf(edit: Edit, limits: Limit[], evidence: string, isLowerBound: boolean): Proposal[] {
  if (edit.op !== 'set') return edit.op === 'remove' ? [{ edit, size: 0 }] : [];
  const amount = BigInt(secondsOf(String(edit.value)) ?? Number(edit.value)) * SECOND;
  const limit = limits.find(({ slot }) => slot && slotKey(slot) === slotKey(edit));
  const written = isWritten(limit) ? limit : undefined;
  if (written?.amount === amount) return [];
  const suggestion = {
    kind: 'budget' as const,
    span: written?.span ?? edit.owner,
    what: code(edit.path.join('.')),
    from: written && (isKnown(written.amount) ? time(written.amount) : 'no limit'),
    to: time(amount),
    evidence,
    isLowerBound,
  };
  return [{ edit, size: Number(amount), suggestion }];
}
