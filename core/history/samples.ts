/** From finished runs to their samples. */
import { groupBy, timeOf, type KubeObject, type Pod } from '../base';
import type { Container } from '../budget';
import { definitionsOf, isFinished, parentOf, planDefinitions, readRun, runKindOf } from '../engines';
import type { Wanted } from '../protocol';
import { allTasks, refOf, workFinder, type Attempt, type RunObject, type RunRef, type Task } from '../run';
import type { ParseShell } from '../script';
import { pastAttemptOf, pastPeriodOf } from './attempts';
import { isReadable } from './file';
import { bounded, mergeContainers, seriesOf } from './series';
import type { Entry, Execution, PastAttempt, Series } from './series';
import { beganIn, type PastPod, type PodUsage } from './usage';
import { matcherOf, type Match } from './wanted';

export interface Past {
  series: Series[];
  /** How many runs of the files there were in each namespace, those too old to be kept included. */
  runs: Map<string, number>;
  /** The attempt that each pod made. */
  pods: Map<PastPod, PastAttempt>;
}

/** Most are too old to be kept, so their attempts are read only on demand. */
type Candidate = Entry<Omit<Execution, 'attempts'>> & { read(): (PastAttempt | undefined)[] };

const idOf = ({ uid, namespace, name }: RunRef): string => uid ?? `${namespace}/${name}`;

const stampOf = (time: number): string => new Date(time).toISOString().replace('.000', '');

/** No script bears on a memory limit. */
const skipShell = (() => ({ commands: [] })) as unknown as ParseShell;

function containersAsRun(run: RunObject, { work }: Task): Container[] | undefined {
  const plan = planDefinitions(definitionsOf(run, []), skipShell);
  return plan && workFinder(plan.root)(work)?.work.containers;
}

interface Family {
  object: RunObject;
  run: string;
  children: RunObject[];
  /** Of a pipeline in a pipeline: the run that holds it. */
  outer?: Family;
}

/** Pipelines within pipelines are followed this far, which also ends a circle of owners. */
const MAX_NESTING = 3;

/** The runs that stand alone, each with its children. One that was given twice counts once. */
function outermost(given: RunObject[]): Family[] {
  const finishedLast = given.toSorted((a, b) => Number(isFinished(a)) - Number(isFinished(b)));
  const byId = new Map(finishedLast.map((run) => [idOf(refOf(run)), run]));
  const parentIdOf = (run: RunObject): string | undefined => {
    const parent = parentOf(run);
    return parent && idOf(parent);
  };
  const children = groupBy(byId.values(), parentIdOf);
  const familyOf = (own: string, depth = 0): Family => {
    const object = byId.get(own)!;
    const parent = parentIdOf(object) ?? '';
    const outer = depth < MAX_NESTING && byId.has(parent) ? familyOf(parent, depth + 1) : undefined;
    return { object, run: own, children: children.get(own) ?? [], outer };
  };
  return [...byId].flatMap(([own, object]) => {
    const parent = runKindOf(object.kind).terms ? undefined : parentIdOf(object);
    const isAlone = isFinished(object) && !(parent && byId.has(parent));
    return isAlone ? { ...familyOf(own), run: parent ?? own } : [];
  });
}

/** Whose work a run's tasks are. A pipeline that is written inside another has no name, so they are the outer one's. */
function homeOf(
  { object, run, outer }: Family,
  match: (run: RunObject) => Match,
): { of: string[]; run: string; path: string[] } {
  const { of } = match(object);
  const holder =
    outer && !of.length && readRun(outer.object, outer.children).tasks.find(({ id }) => id === object.metadata.name);
  if (!holder) return { of, run, path: [] };
  const home = homeOf(outer, match);
  return { ...home, path: [...home.path, ...holder.work.path] };
}

/** Its budget ran out before any pod ran, which says nothing about how long the work takes. */
function neverStarted(tasks: Task[]): boolean {
  const attempts = tasks.flatMap((task) => task.attempts).filter(({ didWork }) => didWork);
  return attempts.length > 0 && attempts.every(({ cutWhile }) => cutWhile === 'pending');
}

/** `objects` are what `trimmed` gave. */
export function pastOf(objects: KubeObject[], wanted: Wanted): Past {
  const [match, keys] = [matcherOf(wanted), new Set(wanted.keys)];
  const podsByName = groupBy(
    objects.filter(({ kind }) => kind === 'Pod') as Pod[],
    ({ metadata }) => `${metadata.namespace}/${metadata.name}`,
  );
  const pods: Past['pods'] = new Map();

  const runs = outermost(objects.filter(({ kind }) => kind !== 'Pod') as RunObject[]);
  const candidates = runs.flatMap((family): Candidate[] => {
    const { object, run, children } = family;
    const { name, namespace, budgets, tasks } = readRun(object, children);
    const matched = match(object);
    const { of } = matched;
    const home = family.outer ? homeOf(family, match) : { of, run, path: [] };
    // A task that ran on its own is named after its run, and so would be new work each time.
    const standsAlone = !runKindOf(object.kind).terms && !parentOf(object);

    const readAttempt = (task: Task, attempt: Attempt): PastAttempt | undefined => {
      const { start = 0, end = 0 } = attempt;
      // A run with a fixed name gives its pods the names that an earlier one did.
      const pod = podsByName.get(`${namespace}/${attempt.pod}`)?.find(({ metadata }) => {
        const created = timeOf(metadata.creationTimestamp) ?? 0;
        return created >= start - 1000 && created <= end + 1000;
      });
      const holder = children.find(({ metadata }) => metadata.name === task.id) ?? object;
      const past = pastAttemptOf(attempt, pod, () => containersAsRun(holder, task));
      if (past && attempt.pod)
        pods.set({ run, namespace, name: attempt.pod, start, end, began: beganIn(attempt) }, past);
      return past;
    };
    const ofBudgets = budgets.flatMap((budget): Candidate[] => {
      if (!of.length || !budget.start || !budget.end) return [];
      const sample = { run, name, ended: stampOf(budget.end) };
      const read = (): ReturnType<Candidate['read']> => [
        pastPeriodOf(neverStarted(allTasks(tasks)) ? { ...budget, phase: 'unknown' } : budget),
      ];
      return [{ piece: { of, namespace, path: budget.path }, sample, read }];
    });
    const ofTasks = allTasks(tasks).flatMap((task): Candidate[] => {
      const definition = matched.definitionOf(task);
      if (!task.end || !task.attempts[0]?.didWork || !(home.of.length || keys.has(definition ?? ''))) return [];
      const sample = { run: home.run, name: task.id, ended: stampOf(task.end) };
      const read = (): ReturnType<Candidate['read']> => task.attempts.map((attempt) => readAttempt(task, attempt));
      const work = standsAlone ? { path: [] } : { ...task.work, path: [...home.path, ...task.work.path] };
      return [{ piece: { of: home.of, definition, namespace, ...work }, sample, read }];
    });
    return [...ofBudgets, ...ofTasks];
  });

  const own = candidates.filter(({ piece }) => [...piece.of, piece.definition ?? ''].some((key) => keys.has(key)));
  const counts = [...groupBy(own, ({ piece }) => piece.namespace)].map(
    ([namespace, some]) => [namespace, new Set(some.map(({ sample }) => sample.run)).size] as const,
  );
  const entries = bounded(candidates).flatMap((one): Entry[] => {
    const attempts = one.read().filter((attempt) => attempt !== undefined);
    const sample = { ...one.sample, attempts };
    return isReadable({ ...one.piece, samples: [sample] }) ? [{ piece: one.piece, sample }] : [];
  });
  return { series: seriesOf(entries), runs: new Map(counts), pods };
}

/** Adds to the attempts of `past` what their pods used. */
export function addUsage({ pods }: Past, usage: Map<PastPod, PodUsage>): void {
  for (const [pod, used] of usage) {
    const attempt = pods.get(pod)!;
    attempt.containers = mergeContainers(attempt.containers, used);
  }
}
