/** The order of steps and DAG tasks, and which of them a workflow that succeeds may go without. */
import { orderByDependencies, type Part } from '../../budget';
import { cycleFinding, danglingFindings, isPlaceholder, type Finding } from '../../model';
import type { Call } from './model';

export interface Placed {
  call: Call;
  /** Indexes of earlier calls. */
  after: number[];
  guarded: boolean;
  mayFail: boolean;
}

/** What a call runs: one part, or one for each item of a loop; then its exit handler. */
export type Expand = (call: Call) => { main: Omit<Part, 'after'>[]; exit?: Omit<Part, 'after'> };

export function placeSteps(groups: Call[][]): Placed[] {
  const placed: Placed[] = [];
  let previous: number[] = [];
  for (const group of groups.filter(({ length }) => length)) {
    const after = previous;
    previous = group.map((call) => placed.push({ call, after, guarded: call.guarded, mayFail: call.continues }) - 1);
  }
  return placed;
}

const needs = (task: Call): string[] => task.needs.map(({ name }) => name);

/** With no `targets`, every task runs. Where they are 'unknown', any may be left out. */
export function placeTasks(tasks: Call[], targets: string[] | 'unknown'): Placed[] {
  const byName = new Map(tasks.map((task) => [task.name, task]));
  const wanted = new Set(targets === 'unknown' || !targets.length ? byName.keys() : targets);
  for (const name of wanted) for (const earlier of byName.get(name)?.needs ?? []) wanted.add(earlier.name);
  const { ordered } = orderByDependencies(
    tasks.filter(({ name }) => wanted.has(name)),
    needs,
  );

  // A false `when` skips one task. A false `depends` omits it and all that comes after it.
  const omittable: boolean[] = [];
  for (const { item, after } of ordered) {
    const lacksSuccess = item.demands === 'success' && after.some((index) => ordered[index]!.item.guarded);
    omittable.push(item.demands === 'other' || lacksSuccess || after.some((index) => omittable[index]));
  }

  // A DAG is judged by its last tasks, so a failure counts only if it reaches one of them.
  const awaited = new Set(ordered.flatMap(({ after }) => after));
  const mustSucceed = ordered.map(
    ({ item }, index) => !awaited.has(index) || (targets !== 'unknown' && targets.includes(item.name)),
  );
  for (const [index, { item, after }] of [...ordered.entries()].reverse()) {
    if (mustSucceed[index] && item.demands !== 'other') for (const earlier of after) mustSucceed[earlier] = true;
  }
  return ordered.map(({ item: call, after }, index) => ({
    call,
    after,
    guarded: call.guarded || omittable[index]! || targets === 'unknown',
    mayFail: call.continues || !mustSucceed[index],
  }));
}

export function partsOf(placed: Placed[], expand: Expand): Part[] {
  const parts: Part[] = [];
  const lastOf: number[][] = [];
  for (const { call, after, guarded, mayFail } of placed) {
    const { main, exit } = expand(call);
    const earlier = after.flatMap((index) => lastOf[index]!);
    const own = main.map(
      (part) => parts.push({ ...part, after: earlier, guarded: guarded || part.guarded, mayFail }) - 1,
    );
    // A step's handler holds up what follows, but its failure does not fail the step.
    lastOf.push(
      exit
        ? [parts.push({ ...exit, after: own, exempt: true, guarded: guarded || exit.guarded, mayFail: true }) - 1]
        : own,
    );
  }
  return parts;
}

export function checkGraph(tasks: Call[]): Finding[] {
  const names = new Set(tasks.map(({ name }) => name));
  if ([...names].some((name) => !name || isPlaceholder(name))) return [];
  return [
    ...cycleFinding('Argo', orderByDependencies(tasks, needs).cycle),
    ...tasks.flatMap((task) => danglingFindings('Argo', task.name, task.needs, names)),
  ];
}
