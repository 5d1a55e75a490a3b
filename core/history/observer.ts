/** What history says about the work of a plan. */
import { groupBy, MILLISECOND, type Nanos } from '../base';
import { ENOUGH_SAMPLES, observe, type ContainerSighting, type Observed, type Sample, type Work } from '../budget';
import { historyKey, type Plan, type Resource } from '../model';
import { workFinder } from '../run';
import { runsIn, type PastAttempt, type Series } from './series';
import { isOfAnother } from './wanted';

/** The past of one resource in one namespace. */
interface Group {
  namespace: string;
  series: Series[];
  runs: number;
  /** Hundreds of runs may share a pipeline, so its figures are worked out once. */
  observed: Map<string, Observed | undefined>;
}

export interface History {
  /** Of the resource with the first key. The others are what it is a run of. */
  groupsOf(keys: string[]): Group[];
  /** The namespace that the user asked for. */
  namespace?: string;
}

export function historyOf(all: Series[], namespace?: string): History {
  const keyed = all.flatMap((series) => [
    ...series.of.map((key) => ({ key, series })),
    // To the resource that lent it, the template is its own and has no caller.
    ...(series.definition ? [{ key: series.definition, series: { ...series, path: [], owner: undefined } }] : []),
  ]);
  const byKey = groupBy(keyed, ({ key }) => key);
  const groups = new Map<string, Group[]>();
  const groupsOf = (keys: string[]): Group[] => {
    const known = groups.get(keys.join());
    if (known) return known;
    const own = (byKey.get(keys[0]!) ?? []).flatMap(({ series }) => (isOfAnother(series.of, keys) ? [] : series));
    const found = [...groupBy(own, (series) => series.namespace)].map(([namespace, series]): Group => ({
      namespace,
      series,
      runs: runsIn(series).size,
      observed: new Map(),
    }));
    if (found.length) groups.set(keys.join(), found);
    return found;
  };
  return { groupsOf, namespace };
}

export const NO_HISTORY = historyOf([]);

export const hasPast = (history: History, { kind, title }: Resource): boolean =>
  history.groupsOf(historyKey(kind, title)).length > 0;

/**
 * One namespace, since another may have other nodes, limits and work. In it, a run's own past where there is enough of
 * that, since other runs of its pipeline may do other work.
 */
function groupFor(history: History, { historyKeys }: Plan, own?: string): Group | undefined {
  const all = historyKeys.flatMap((key, index) => history.groupsOf(index ? [key] : historyKeys));
  const largest = all.toSorted((a, b) => b.runs - a.runs);
  const namespace = [history.namespace, own, largest[0]?.namespace].find((name) =>
    all.some((group) => group.namespace === name),
  );
  const isThere = (group: Group): boolean => group.namespace === namespace;
  return all.find((group) => isThere(group) && group.runs >= ENOUGH_SAMPLES) ?? largest.find(isThere);
}

/** `namespace` is the one that the plan's file names. */
export function observerOf(history: History, plan: Plan, namespace?: string): (work: Work) => Observed | undefined {
  const group = groupFor(history, plan, namespace);
  if (!group) return () => undefined;
  const find = workFinder(plan.root);
  const seen = groupBy(group.series.keys(), (index) => find(group.series[index]!)?.work);
  for (const [task, indexes] of [...seen])
    for (const { work } of task?.parts ?? []) if (work.role === 'step' && work.limit) seen.set(work, indexes);

  return (work) => {
    const indexes = seen.get(work);
    if (!indexes) return undefined;
    const { role, name, limit, takesLock } = work;
    const key = [role === 'step' && name, limit?.fromPod, limit?.sparesScheduling, takesLock, ...indexes].join();
    if (!group.observed.has(key)) group.observed.set(key, observeIn(group, indexes, work));
    return group.observed.get(key);
  };
}

function observeIn({ namespace, series }: Group, indexes: number[], work: Work): Observed | undefined {
  const executions = indexes.flatMap((index) => series[index]!.samples);
  const attempts = executions.flatMap(({ run, attempts }) => attempts.map((attempt) => ({ run, attempt })));
  const samples = attempts.flatMap(({ run, attempt }) => sampleOf(run, attempt, work) ?? []);
  const ends = executions.map(({ ended }) => ended).sort();
  const source = { namespace, oldest: ends[0]!, newest: ends.at(-1)! };
  if (work.role === 'step')
    return samples.length ? observe({ source, samples, pending: [], times: 0, retried: 0 }, []) : undefined;

  const containers: ContainerSighting[] = [];
  for (const { run, attempt } of attempts)
    for (const name in attempt.containers) containers.push({ run, name, ...attempt.containers[name] });
  if (!executions.length || (work.takesLock && !samples.length && !containers.length)) return undefined;
  const pending = attempts.flatMap(({ attempt }) => (attempt.pending === undefined ? [] : nanosOf(attempt.pending)));
  const retried = executions.filter((execution) => execution.attempts.length > 1).length;
  return observe({ source, samples, pending, times: executions.length, retried }, containers);
}

const nanosOf = (seconds: number): Nanos => BigInt(Math.round(seconds * 1000)) * MILLISECOND;

/** It is measured as the work's limit counts. Without its pod, the wait for a lock cannot be told from the work. */
function sampleOf(run: string, attempt: PastAttempt, { role, name, limit, takesLock }: Work): Sample | undefined {
  const { seconds: whole, onNode, scheduling = 0, pending = 0, outcome, steps, cutIn } = attempt;
  if (role === 'step') {
    const isTimed = steps && Object.hasOwn(steps, name);
    return isTimed ? { run, length: nanosOf(steps[name]!), isCut: cutIn === name } : undefined;
  }
  const counted = limit?.sparesScheduling ? whole - scheduling : whole;
  const length = limit?.fromPod ? (onNode ?? (takesLock ? undefined : whole)) : counted;
  if (outcome === 'other' || length === undefined) return undefined;
  const waited = Math.min(length, Math.max(0, pending - (whole - length)));
  return { run, length: nanosOf(length), pending: nanosOf(waited), isCut: outcome === 'cut' };
}
