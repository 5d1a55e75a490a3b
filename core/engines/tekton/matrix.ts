/** A matrix is one TaskRun for each combination, all at once and each with the whole timeout. The longest stands for all. */
import { isAlike } from '../../base';
import { compare, derive, isKnown, max, type Derived, type Work } from '../../budget';
import { code, formatList } from '../../model';
import { asScalar, get, mappingsAt, textAt, type Node } from '../../yaml';
import type { Lists, Matrix, Params, PipelineTask } from './model';
import { readParams } from './references';

/** Tekton's default for `default-max-matrix-combinations-count`. */
const MOST_COMBINATIONS = 256;

function itemsOf(list: Node | undefined): (string | undefined)[] | undefined {
  if (list?.kind !== 'sequence') return undefined;
  return list.items.map((item) => (item.conditional ? undefined : asScalar(item)?.text));
}

export const readLists = (owner: Node, key: 'value' | 'default'): Lists =>
  new Map(
    mappingsAt(owner, 'params').map((param) => [
      textAt(param, 'name') ?? '',
      param.conditional ? undefined : itemsOf(get(param, key)),
    ]),
  );

export const readMatrix = (matrix: Node | undefined): Matrix | undefined =>
  matrix && {
    params: mappingsAt(matrix, 'params').map((param) => [
      textAt(param, 'name') ?? '',
      itemsOf(get(param, 'value')) ?? [textAt(param, 'value')],
    ]),
    included: mappingsAt(matrix, 'include').flatMap((one) => (one.conditional ? [] : readParams(one, 'value'))),
  };

const WHOLE_ARRAY = /^\$\(params(?:\.([\w-]+)|\[['"]([\w.-]+)['"]\])\[\*\]\)$/;

/** With the arrays that its run gives. An empty matrix skips the task, and one that something else fills may be empty. */
export function withLists(task: PipelineTask, lists: Lists | undefined): PipelineTask {
  if (!task.matrix) return task;
  const spread = (item: string | undefined): (string | undefined)[] => {
    const [, dotted, quoted] = WHOLE_ARRAY.exec(item ?? '') ?? [];
    const known = lists?.get(dotted ?? quoted ?? '');
    // What stands in an item means something to the run, and not to the pipeline.
    return known?.map((text) => (text?.includes('$(') ? undefined : text)) ?? [item];
  };
  const params = task.matrix.params.map(([name, items]): Matrix['params'][number] => [name, items.flatMap(spread)]);
  const mayBeEmpty = params.some(([, items]) => items.every((item) => item?.includes('[*]') ?? true));
  return { ...task, matrix: { ...task.matrix, params }, guarded: task.guarded || mayBeEmpty };
}

/** As Tekton's `FanOut`. None where a template or an unknown array decides which there are. */
export function combinationsOf({ params, included }: Matrix): Params[] {
  if (!params.length) return included.slice(0, MOST_COMBINATIONS);

  let all = [new Map<string, string | undefined>()];
  for (const [name, values] of params) {
    if (all.length * values.length > MOST_COMBINATIONS) return [];
    all = values.flatMap((value) => all.map((one) => new Map(one).set(name, value)));
  }
  const isOpen = (name: string): boolean => all.some((one) => one.has(name) && (one.get(name) ?? '$(').includes('$('));
  if (included.length > MOST_COMBINATIONS || included.some((extra) => [...extra.keys()].some(isOpen))) return [];

  for (const one of all)
    for (const extra of included)
      if ([...extra].every(([name, value]) => !one.has(name) || one.get(name) === value))
        for (const [name, value] of extra) one.set(name, value);
  for (const extra of included)
    if (extra.size && !all.some((one) => [...extra].some(([name, value]) => one.has(name) && one.get(name) === value)))
      all.push(new Map(extra));
  return all;
}

const total = ({ work, parts }: Derived): bigint =>
  parts.reduce(
    (sum, { node }) => sum + total(node),
    (work.wait ?? 0n) + (isKnown(work.limit?.amount) ? work.limit.amount : 0n),
  );

/** Few enough to try first, with each value in at least one of them. */
function covering(combinations: Params[]): Params[] {
  const seen = new Set<string>();
  const unseen = (values: Params): string[] =>
    [...values].map((pair) => pair.join('=')).filter((key) => !seen.has(key));
  // Those whose values are all new come first, as they cover the most.
  return [(values: Params) => values.size, () => 1].flatMap((least) =>
    combinations.filter((values) => {
      const keys = unseen(values);
      if (keys.length < least(values)) return false;
      for (const key of keys) seen.add(key);
      return true;
    }),
  );
}

/** One that cannot finish comes before one that only may not. */
export function longestCombination(
  task: Work,
  combinations: Params[],
  partsOf: (values: Params) => Work['parts'],
): Work {
  // Most matrices have no bearing on time.
  if (covering(combinations).every((values) => isAlike(partsOf(values), task.parts))) return task;
  const limit = task.limit?.amount;
  const measure = (work: Work): { overrun: bigint; length: bigint } => {
    const node = derive(work);
    return { overrun: isKnown(limit) ? max(0n, node.floor - limit) : 0n, length: total(node) };
  };
  const [longest] = combinations
    .map((values) => {
      const work = { ...task, parts: partsOf(values) };
      return { values, work, ...measure(work) };
    })
    .sort((a, b) => compare(b.overrun, a.overrun) || compare(b.length, a.length));
  if (!longest || longest.length <= measure(task).length) return task;
  const values = [...longest.values].map(([name, value]) => code(`${name}=${value ?? '…'}`));
  return {
    ...longest.work,
    note: `These are the waits of the longest combination of its matrix: ${formatList(values)}.`,
  };
}
