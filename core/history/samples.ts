/** What is kept of past runs. The objects come from a user's file, so no shape is taken on trust. */
import { groupBy, isObject, MILLISECOND, nameOf, timeOf, type Json, type Nanos, type Pod } from '../base';
import { engineOf, isFinished, parentOf, readRun, RUN_KINDS, runKindOf } from '../engines';
import { allTasks, refOf, type Attempt, type Period, type RunObject, type RunRef, type WorkId } from '../run';

export interface PastAttempt {
  length: Nanos;
  /** From when its pod had a node, if the pod came with it. */
  onNode?: Nanos;
  /** How long that pod waited for its node. */
  scheduling?: Nanos;
  outcome: 'succeeded' | 'cut' | 'other';
  pending?: Nanos;
}

/** One piece of work in one run. */
export interface Entry {
  run: string;
  /** What it counts toward: see `historyKey`. */
  keys: string[];
  work: WorkId;
  attempts: PastAttempt[];
}

const idOf = ({ uid, namespace, name }: RunRef): string => uid ?? `${namespace}/${name}`;

const between = (start?: number, end?: number): Nanos | undefined =>
  start !== undefined && end !== undefined && end >= start ? BigInt(end - start) * MILLISECOND : undefined;

/** The entries of the finished runs among `objects`, each under a key that is the same whenever it is loaded. */
export function entriesOf(objects: Json[]): [key: string, entry: Entry][] {
  const named = objects.filter((object) => isObject(object) && nameOf(object)) as unknown as RunObject[];
  const runs = named.filter(({ kind }) => RUN_KINDS.includes(kind));
  const pods = named.filter(({ kind }) => kind === 'Pod') as unknown as Pod[];
  const podsByName = new Map(pods.map((pod) => [`${pod.metadata.namespace}/${pod.metadata.name}`, pod]));
  const ids = new Set(runs.map((run) => idOf(refOf(run))));
  const parentIdOf = (run: RunObject): string | undefined => {
    const parent = parentOf(run);
    return parent && idOf(parent);
  };
  const children = groupBy(runs, (run) => parentIdOf(run) ?? '');

  return runs.filter(isFinished).flatMap((object) => {
    const own = idOf(refOf(object));
    const parent = runKindOf(object.kind).terms ? undefined : parentIdOf(object);
    if (parent && ids.has(parent)) return [];
    const { namespace, budgets, tasks } = readRun(object, children.get(own));
    const [run, keys] = [parent ?? own, engineOf(object.kind).runs.historyKeys(object)];
    const read = (attempt: Period & Partial<Attempt>): PastAttempt[] => {
      const { start, end, workStart } = attempt;
      const pod = podsByName.get(`${namespace}/${attempt.pod}`);
      const [length, placed] = [between(start, end), timeOf(pod?.status?.startTime)];
      const [onNode, scheduling] = [between(placed, end), between(timeOf(pod?.metadata.creationTimestamp), placed)];
      const [outcome, pending] = [outcomeFor(attempt, pod), between(start, workStart)];
      return length === undefined ? [] : [{ length, onNode, scheduling, outcome, pending }];
    };

    const entries = budgets.flatMap((budget): [string, Entry][] =>
      budget.start
        ? [[`${run} ${budget.path.join()}`, { run, keys, work: { path: budget.path }, attempts: read(budget) }]]
        : [],
    );
    for (const { id, work, historyKey, end, attempts: tried } of allTasks(tasks)) {
      if (!end || !tried[0]?.didWork) continue;
      const attempts = tried.flatMap(read);
      entries.push([`${run} task ${id}`, { run, keys, work, attempts }]);
      // To the resource that lent it, the template is its own and has no caller.
      if (historyKey && !keys.includes(historyKey))
        entries.push([
          `${run} lent ${id}`,
          { run, keys: [historyKey], work: { path: [], template: work.template }, attempts },
        ]);
    }
    return entries;
  });
}

/** A failure, a stop and a wait that never ended say nothing about how long the work takes. */
function outcomeFor({ phase, cause, cutWhile, steps }: Period & Partial<Attempt>, pod?: Pod): PastAttempt['outcome'] {
  if (phase !== 'cut') return phase === 'succeeded' ? phase : 'other';
  const statuses = pod?.status?.containerStatuses;
  const own = Array.isArray(statuses)
    ? statuses.filter((one) => steps?.some(({ container }) => container === one?.name))
    : [];
  // A container has no image id until its image has been pulled.
  const neverRan = own.length > 0 && own.every(({ imageID }) => !imageID);
  return cause === 'stopped' || cutWhile || neverRan ? 'other' : 'cut';
}
