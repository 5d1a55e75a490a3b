/** One resource, judged as it reaches a cluster: in each overlay, and with the values of each trigger. */
import type { Filling, Finding, Resource } from '../model';
import type { ParseShell } from '../script';
import { encloses, spanKey, type Node, type Span } from '../yaml';
import type { Analysis, Context } from './analysis';
import { readChanged } from './document';
import type { Patched, View } from './overlays';

export interface Judged {
  analysis: Analysis;
  context: Context;
  /** The lookups that it made. */
  keys: Set<string>;
  /** What it found by tag that patches have changed. */
  patched: Set<Patched>;
}

export interface Bench {
  judge(subject: Resource, view?: View): Judged;
  parseShell: ParseShell;
}

/** One way in which the resource is made. Those that come to the same share their `judged`. */
export interface Case {
  judged: Judged;
  view?: View;
  filling?: Filling;
  /** The changed trees that it was read from. */
  roots: Node[];
  /** Where the patches that bear on it are written, the one with the last word first. */
  patches: Span[];
  /** What reading its own changed tree found. Undefined if it has none. */
  read?: Finding[];
}

export interface Cases {
  /** As it is written. */
  base: Judged;
  /** Without Kustomize. */
  plain: Case[];
  all: Case[];
}

export function casesOf(bench: Bench, subject: Resource, views: View[]): Cases {
  const base = bench.judge(subject);
  const plain = withFillings(bench, { judged: base, roots: [], patches: [] });
  if (!views.length) return { base, plain, all: plain };

  const keys = new Set(plain.flatMap(({ judged }) => [...judged.keys]));
  const changed = views.map((view) => (view.own || view.affects(keys) ? casesIn(bench, subject, view) : undefined));
  if (!changed.some(Boolean)) return { base, plain, all: plain };
  const targets = plain.flatMap(({ judged }) => targetsOf(judged));
  const all = views.flatMap((view, index) => {
    const isRelated = view.isMember || targets.some(({ span }) => view.includes(span.file));
    return changed[index] ?? (isRelated ? plain.map((one) => ({ ...one, view })) : []);
  });
  return { base, plain, all };
}

const targetsOf = ({ analysis }: Judged): Resource[] =>
  analysis.links.flatMap(({ resolution }) => resolution.target ?? []);

/** Undefined if the overlay changes nothing that bears on it. */
function casesIn(bench: Bench, subject: Resource, view: View): Case[] | undefined {
  const { resources = [subject], findings } = view.own ?? {};
  const copy = resources.find(({ span }) => spanKey(span) === spanKey(subject.span));
  if (!copy) return [];
  // One object may hold several runs, and each answers for its own text.
  const others = resources.filter(({ span }) => !encloses(span, copy.span));
  const read = findings?.filter((found) => !others.some(({ span }) => encloses(span, found.span)));
  const judged = bench.judge(copy, view);

  const cases = withFillings(bench, { judged, view, roots: [], patches: [], read }).map((one): Case => {
    const linked = targetsOf(one.judged).map((target) => view.patchedOf(target));
    const patched = new Set([view.own, ...linked, ...judged.patched, ...one.judged.patched]);
    const built = [...patched].flatMap((object) => object?.built ?? []);
    const roots = [...one.roots, ...built.map(({ root }) => root)];
    return { ...one, roots, patches: built.flatMap(({ patches }) => patches.toReversed()) };
  });
  return cases.some(({ patches }) => patches.length) ? cases : undefined;
}

function withFillings(bench: Bench, start: Case): Case[] {
  const { analysis, context, keys } = start.judged;
  const { holder } = analysis.subject;
  const cases = (holder?.fillings?.(context.others) ?? []).flatMap((filling): Case[] => {
    const { resources, findings } = readChanged(filling.root, bench.parseShell, holder?.inTrigger);
    if (!resources[0]) return [];
    const judged = bench.judge({ ...resources[0], holder }, start.view);
    for (const key of keys) judged.keys.add(key);
    return [{ ...start, judged, filling, roots: [filling.root], read: findings }];
  });
  return cases.length ? cases : [start];
}
