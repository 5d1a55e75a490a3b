/** What is kept of past runs: times, outcomes and memory. It is plain JSON, as the history file holds it. */
import { groupBy } from '../base';
import type { WorkId } from '../run';
import type { Usage } from './usage';

export interface PastContainer extends Usage {
  oomKilled?: true;
  /** The memory limit under which it was killed, in bytes. */
  limit?: number;
  /** The run set no limit for it, so any came from the cluster. */
  unlimited?: true;
}

/** Times are seconds. */
export interface PastAttempt {
  /** `other` says nothing about how long the work takes. */
  outcome: 'succeeded' | 'cut' | 'other';
  seconds: number;
  /** Until its first step began. */
  pending?: number;
  /** From when its pod had a node, and how long the pod waited for that. Only the pod tells. */
  onNode?: number;
  scheduling?: number;
  /** The steps that succeeded, and the one that a limit ended, which `cutIn` names. */
  steps?: Record<string, number>;
  cutIn?: string;
  containers?: Record<string, PastContainer>;
}

/** One piece of work in one run. */
export interface Execution {
  /** The uid of the outermost run. */
  run: string;
  /** Of the run, the TaskRun or the node. */
  name: string;
  /** In RFC 3339 and UTC, so that text order is time order. */
  ended: string;
  attempts: PastAttempt[];
}

/** A piece of work, and whose it is. `of` and `definition` are history keys: see `historyKey`. */
export interface Piece extends WorkId {
  of: string[];
  /** The Task or WorkflowTemplate that lent it, whose past it is too. */
  definition?: string;
  namespace: string;
}

export interface Series extends Piece {
  /** The oldest first. */
  samples: Execution[];
}

export interface Entry<Sample = Execution> {
  piece: Piece;
  sample: Sample;
}

type Named = Entry<Omit<Execution, 'attempts'>>;

export const MOST_SAMPLES = 100;

const byText = (a: string, b: string): number => (a < b ? -1 : a > b ? 1 : 0);

const byAge = ({ sample: a }: Named, { sample: b }: Named): number =>
  byText(a.ended, b.ended) || byText(a.run, b.run) || byText(a.name, b.name);

export const identityOf = ({ piece, sample }: Named): string => `${sample.run} ${sample.name} ${piece.path.join('/')}`;

/** The items of a loop share one bound, and so do namespaces, which may come and go with each run. */
function boundOf({ of, path, template, owner, definition }: Piece): string {
  return (of.length ? [...of, path.join('/').replace(/\(\d+\)/g, ''), template, owner] : [definition, template]).join();
}

/** The newest of each piece of work, the oldest of those first. */
export const bounded = <T extends Named>(entries: T[]): T[] =>
  [...groupBy(entries, ({ piece }) => boundOf(piece)).values()].flatMap((own) => own.sort(byAge).slice(-MOST_SAMPLES));

/** In an order that depends on nothing but the entries, so that a file changes only where they do. */
export function seriesOf(entries: Entry[]): Series[] {
  const keyOf = ({ piece: { of, path, template, owner, definition, namespace } }: Entry): string =>
    [of.join(), path.join('/'), template, owner, definition, namespace].join('\n');
  return [...groupBy(entries, keyOf)]
    .sort(([a], [b]) => byText(a, b))
    .map(([, own]) => {
      const { of, definition, namespace, path, template, owner } = own[0]!.piece;
      return { of, definition, namespace, path, template, owner, samples: own.sort(byAge).map(({ sample }) => sample) };
    });
}

/** A run that both hold counts once. */
export function merge(older: Series[], newer: Series[]): Series[] {
  const entries = new Map<string, Entry>();
  for (const piece of [...older, ...newer]) {
    for (const sample of piece.samples) {
      const entry = { piece, sample };
      const known = entries.get(identityOf(entry));
      entries.set(identityOf(entry), known ? mergeEntry(known, entry) : entry);
    }
  }
  return seriesOf(bounded([...entries.values()]));
}

function mergeEntry(known: Entry, { piece, sample }: Entry): Entry {
  const of = [...new Set([...known.piece.of, ...piece.of])].sort(byText);
  const whole = { ...known.piece, of, definition: known.piece.definition ?? piece.definition };
  // `argo retry` runs a node again under the same name.
  if (known.sample.ended !== sample.ended)
    return { piece: whole, sample: known.sample.ended > sample.ended ? known.sample : sample };
  const attempts = sample.attempts.map((attempt, index) => mergeAttempt(known.sample.attempts[index], attempt));
  return { piece: whole, sample: { ...known.sample, attempts } };
}

const defined = <T extends object>(fields: T): T =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as T;

/** Either may have been read when the pod, or its figures, were no longer there. */
function mergeAttempt(known: PastAttempt | undefined, attempt: PastAttempt): PastAttempt {
  if (!known) return attempt;
  const outcome = attempt.outcome === 'other' ? attempt.outcome : known.outcome;
  const containers = mergeContainers(known.containers, attempt.containers);
  return { ...known, ...defined(attempt), ...defined(known), outcome, containers };
}

export function mergeContainers(known: PastAttempt['containers'], more: PastAttempt['containers']): typeof known {
  const all = new Map(Object.entries(known ?? {}));
  for (const [name, added] of Object.entries(more ?? {})) {
    const before = all.get(name) ?? {};
    const peak = Math.max(before.peak ?? 0, added.peak ?? 0) || undefined;
    all.set(name, defined({ ...before, ...defined(added), peak }));
  }
  return all.size ? Object.fromEntries(all) : undefined;
}

export const runsIn = (series: Series[]): Set<string> =>
  new Set(series.flatMap(({ samples }) => samples.map(({ run }) => run)));
