/** Timeouts, budgets and memory limits from past runs, as one edit that has been tried. */
import { placeAll, slotKey, type Slot } from '../../budget';
import { compact, formatList, plural, setSlot, time } from '../../model';
import type { Project } from '../../project';
import { render, textsAfter, type Change } from '../fixes';
import { budgetsOf, type Owned } from '../uses';
import { proposeBudgets } from './budgets';
import { proposeMemory } from './memory';
import { largest, type Proposal, type Suggestion } from './proposal';
import { isWritten, ownSlot, timeoutsOf, type Timeout } from './timeouts';

export type { Suggestion };

export interface Suggested {
  /** Absent if there is nothing to change. */
  change?: Change;
  suggestions: Suggestion[];
  /** Why something, or everything, is left out. */
  notes: string[];
}

const budgetsIn = (project: Project, paths: Iterable<string>): Owned[] => {
  const all = [...new Set(paths)].flatMap((path) => budgetsOf(project, path));
  return [...new Map(all.map((budget) => [budget.root, budget])).values()].filter(
    ({ analysis }) => !analysis.subject.isRecord,
  );
};

/** For the files, the definitions that they use and every run of those. */
export function suggest(project: Project, paths: string[]): Suggested {
  const notes = new Set<string>();
  const proposals = largest(
    [proposeTimes, proposeLimits].flatMap((propose) => tried(project, paths, propose, propose(project, paths), notes)),
  );
  const suggestions = proposals.flatMap(({ suggestion }) => suggestion ?? []);
  if (!suggestions.length) {
    const left = leftIn(project, paths);
    return { suggestions, notes: notes.size || left.length ? [...notes, ...left] : [whyNone(project, paths)] };
  }

  const counts = (['timeout', 'budget', 'memory'] as const).map((kind) => {
    const count = suggestions.filter((one) => one.kind === kind).length;
    return count && plural(count, kind === 'memory' ? 'memory limit' : kind);
  });
  const title = `${formatList(compact(...counts))} from past runs`;
  const change = render(project, { title, edits: proposals.map(({ edit }) => edit) });
  const left = change ? project.preview(textsAfter(project, change), () => leftIn(project, paths)) : [];
  return { change, suggestions, notes: [...notes, ...left] };
}

/** The limits that are still too low, such as one that a parameter or an anchor gives. */
function leftIn(project: Project, paths: string[]): string[] {
  const messages = paths
    .flatMap((path) => project.findingsOf(path))
    .filter(({ rule }) => rule === 'tight-timeout' || rule === 'tight-memory')
    .map(({ message }) => `Change this one by hand. ${message}`);
  return [...new Set(messages)];
}

function whyNone(project: Project, paths: string[]): string {
  const seen = budgetsIn(project, paths).flatMap(({ root }) =>
    placeAll(root).flatMap(({ node }) => node.observed ?? []),
  );
  if (!seen.length)
    return 'There is no history for this yet. A timeout needs five samples, and a memory limit one OOM kill.';
  return seen.some(({ usual }) => usual !== undefined)
    ? 'Past runs give no reason to change a limit that can be set here. A written one is lowered only after 20 runs.'
    : 'No task here has five samples yet.';
}

type Propose = (project: Project, paths: string[]) => Proposal[];

/** Leaves out the files whose proposals would do harm. Each trial reads files again, so only a set that fails is halved. */
function tried(project: Project, paths: string[], propose: Propose, all: Proposal[], notes: Set<string>): Proposal[] {
  const fault = all.length ? faultOf(project, all) : undefined;
  if (!fault) return all;
  notes.add(fault);
  const halves = paths.length > 1 ? [paths.slice(0, paths.length >> 1), paths.slice(paths.length >> 1)] : [];
  return halves.flatMap((half) => {
    const some = propose(project, half);
    return some.length === all.length ? [] : tried(project, half, propose, some, notes);
  });
}

function faultOf(project: Project, proposals: Proposal[]): string | undefined {
  const change = render(project, { title: '', edits: proposals.map(({ edit }) => edit) });
  if (!change) return 'A budget is left as it is, with its timeouts: a template or a merge key supplies it.';
  const faults = (): Map<string, string> =>
    new Map(
      [...change.edits.keys()]
        .flatMap((file) => project.findingsOf(file))
        .filter(({ severity }) => severity !== 'info')
        .map(({ rule, work, message }) => [`${rule} ${work?.name}`, message]),
    );
  const before = faults();
  const added = [...project.preview(textsAfter(project, change), faults)].find(([fault]) => !before.has(fault));
  return added && `Some values are left as they are, because new ones would add a finding: ${added[1]}`;
}

/** A value under an anchor is other work's too, and one that a template supplies cannot be edited. */
function editable(project: Project, proposals: Proposal[]): Proposal[] {
  const isOwn = (some: Proposal[]): boolean =>
    render(project, { title: '', edits: some.map(({ edit }) => edit), safe: true })?.safe === true;
  return isOwn(proposals) ? proposals : proposals.filter((proposal) => isOwn([proposal]));
}

const proposeLimits: Propose = (project, paths) => {
  const limits = editable(project, largest(proposeMemory(budgetsIn(project, paths))));
  const requests = limits.flatMap(({ follower }) => follower ?? []);
  return largest([...limits, ...editable(project, largest(requests))]);
};

const proposeTimes: Propose = (project, paths) => {
  const slots = budgetsIn(project, paths).flatMap(({ root }) =>
    placeAll(root).flatMap(({ node }) => (node.observed && ownSlot(node.work)) ?? []),
  );
  // Every other use of these values has its say too.
  const budgets = budgetsIn(project, [...paths, ...slots.map(({ owner }) => owner.file)]);
  const keys = new Set(slots.map(slotKey));
  const wanted = timeoutsOf(budgets, (slot: Slot) => keys.has(slotKey(slot)));
  const proposals = editable(project, [...wanted.values()].map(proposalOf));
  const timeouts = new Map(proposals.map(({ edit }) => [slotKey(edit), wanted.get(slotKey(edit))!]));
  // The new timeouts would leave these without effect.
  const replaced = [...timeouts.values()].flatMap(({ node }): Proposal[] => {
    const slot = node.work.limit?.replaces;
    return slot ? [{ edit: { op: 'remove', owner: slot.owner, path: slot.path }, size: 0 }] : [];
  });
  return largest([...proposals, ...replaced, ...budgets.flatMap((budget) => proposeBudgets(budget, timeouts))]);
};

function proposalOf({ slot, amount, evidence, node: { work, observed } }: Timeout): Proposal {
  const limit = work.limit!;
  const from = limit.amount === 'unlimited' ? 'no limit' : time(limit.amount);
  const suggestion: Suggestion = {
    kind: 'timeout',
    span: (isWritten(limit) && !limit.ownSlot && limit.span) || work.span,
    what: limit.label,
    from: isWritten(limit) ? from : undefined,
    to: time(amount),
    evidence: evidence!,
    isLowerBound: observed!.figures!.p95.isLowerBound,
  };
  return { edit: setSlot(slot, amount) as Proposal['edit'], size: Number(amount), suggestion };
}
