/** Past runs, matched to files by the engines' own labels. They are only ever held in memory. */
import { ENOUGH_SAMPLES, observe, type Observed, type Sightings, type Work } from '../budget';
import type { Plan } from '../model';
import type { Json } from '../protocol';
import { readWorkflow } from './argo';
import { at, idOf, textAt, type Entry } from './record';
import { readPipelineRun, readTaskRun } from './tekton';

export interface History {
  /** By object, so that one which is loaded twice counts once. */
  entries: Map<string, Entry[]>;
  byKey: Map<string, { runs: Set<string>; work: Map<string, Sightings> }>;
}

export const NO_HISTORY: History = { entries: new Map(), byKey: new Map() };

/** Adds the finished runs among `objects`. */
export function withRuns(history: History, objects: Json[]): History {
  const owners = new Map<string, Json>();
  for (const run of objects.filter((object) => at(object, 'kind') === 'PipelineRun')) {
    owners.set(idOf(run), run).set(`${textAt(run, 'metadata', 'namespace')}/${textAt(run, 'metadata', 'name')}`, run);
  }
  const entries = new Map(history.entries);
  for (const object of objects) {
    const kind = textAt(object, 'kind');
    const read =
      kind === 'PipelineRun'
        ? readPipelineRun(object)
        : kind === 'TaskRun'
          ? readTaskRun(object, owners)
          : kind === 'Workflow'
            ? readWorkflow(object)
            : [];
    if (read.length) entries.set(`${kind} ${idOf(object)}`, read);
  }
  return { entries, byKey: collate([...entries.values()].flat()) };
}

function collate(entries: Entry[]): History['byKey'] {
  const byKey: History['byKey'] = new Map();
  for (const { run, keys, work, attempts } of entries) {
    for (const key of new Set(keys)) {
      const group = byKey.get(key) ?? { runs: new Set(), work: new Map<string, Sightings>() };
      const seen = group.work.get(work) ?? { samples: [], pending: [], times: 0, retried: 0 };
      byKey.set(key, group);
      group.runs.add(run);
      group.work.set(work, seen);
      seen.times++;
      seen.retried += Number(attempts.length > 1);
      for (const { length, outcome, pending } of attempts) {
        if (outcome !== 'other') seen.samples.push({ run, length, isCut: outcome === 'cut' });
        if (pending !== undefined) seen.pending.push(pending);
      }
    }
  }
  return byKey;
}

/** A run's own past where there is enough of it, since other runs of its pipeline may do other work. */
function groupFor(history: History, { historyKeys }: Plan): ReturnType<History['byKey']['get']> {
  const groups = historyKeys.flatMap((key) => history.byKey.get(key) ?? []);
  return (
    groups.find(({ runs }) => runs.size >= ENOUGH_SAMPLES) ?? groups.toSorted((a, b) => b.runs.size - a.runs.size)[0]
  );
}

export const runsMatching = (history: History, plan: Plan): Set<string> => groupFor(history, plan)?.runs ?? new Set();

export function observerOf(history: History, plan: Plan): (work: Work) => Observed | undefined {
  const group = groupFor(history, plan);
  return (work) => {
    const seen = group?.work.get(work === plan.root ? 'run' : `${work.role} ${work.name}`);
    return seen && observe(seen);
  };
}
