/** Past runs, matched to files by the engines' own labels. They are only ever held in memory. */
import { groupBy, type Json } from '../base';
import { ENOUGH_SAMPLES, observe, type Observed, type Sample, type Work } from '../budget';
import { historyKey, type Plan, type Resource } from '../model';
import { workFinder } from '../run';
import { entriesOf, type Entry } from './samples';

interface Group {
  runs: Set<string>;
  /** The entries of each piece of work. */
  work: Entry[][];
}

export interface History {
  entries: Map<string, Entry>;
  byKey: Map<string, Group>;
}

export const NO_HISTORY: History = { entries: new Map(), byKey: new Map() };

/** Adds the finished runs among `objects`. One that is loaded twice counts once. */
export function withRuns(history: History, objects: Json[]): History {
  const entries = new Map([...history.entries, ...entriesOf(objects)]);
  const keyed = [...entries.values()].flatMap((entry) => [...new Set(entry.keys)].map((key) => ({ key, entry })));
  const groups = [...groupBy(keyed, ({ key }) => key)].map(([key, members]): [string, Group] => {
    const own = members.map(({ entry }) => entry);
    const byWork = groupBy(own, ({ work }) => [work.owner, work.template, ...work.path].join('/'));
    return [key, { runs: new Set(own.map(({ run }) => run)), work: [...byWork.values()] }];
  });
  return { entries, byKey: new Map(groups) };
}

/** A run's own past where there is enough of it, since other runs of its pipeline may do other work. */
function groupFor(history: History, { historyKeys }: Plan): Group | undefined {
  const groups = historyKeys.flatMap((key) => history.byKey.get(key) ?? []);
  return (
    groups.find(({ runs }) => runs.size >= ENOUGH_SAMPLES) ?? groups.toSorted((a, b) => b.runs.size - a.runs.size)[0]
  );
}

export const runsMatching = (history: History, plan: Plan): Set<string> => groupFor(history, plan)?.runs ?? new Set();

export const hasPast = (history: History, { kind, title }: Resource): boolean =>
  history.byKey.has(historyKey(kind, title)[0]!);

export function observerOf(history: History, plan: Plan, _namespace?: string): (work: Work) => Observed | undefined {
  void _namespace;
  const find = workFinder(plan.root);
  const seen = new Map<Work | undefined, Entry[]>();
  for (const entries of groupFor(history, plan)?.work ?? []) {
    const work = find(entries[0]!.work)?.work;
    seen.set(work, entries.concat(seen.get(work) ?? []));
  }
  return (work) => {
    const entries = seen.get(work);
    const samples = entries?.flatMap((entry) => samplesOf(entry, work)) ?? [];
    if (!entries || (work.takesLock && !samples.length)) return undefined;
    return observe({
      samples,
      pending: entries.flatMap(({ attempts }) => attempts.flatMap(({ pending }) => pending ?? [])),
      times: entries.length,
      retried: entries.filter(({ attempts }) => attempts.length > 1).length,
    });
  };
}

/** Each is measured as the work's limit counts. Without its pod, the wait for a lock cannot be told from the work. */
const samplesOf = ({ run, attempts }: Entry, { limit, takesLock }: Work): Sample[] =>
  attempts.flatMap(({ length: whole, onNode, scheduling = 0n, outcome }) => {
    const counted = limit?.sparesScheduling ? whole - scheduling : whole;
    const length = limit?.fromPod ? (onNode ?? (takesLock ? undefined : whole)) : counted;
    return outcome === 'other' || length === undefined ? [] : { run, length, isCut: outcome === 'cut' };
  });

export type { PastPod, PodUsage, Usage } from './usage';
