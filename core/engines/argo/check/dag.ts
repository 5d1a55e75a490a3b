/** A DAG's tasks. Cycles, and waits for a task that is not there, are `invalid-graph`. */
import { orderByDependencies } from '../../../budget';
import { builtIns, code, finding, lookUp, mentionsIn, type Mention, type Names, type Reader } from '../../../model';
import { asScalar, entryOf, get, itemsAt, lacks, written, type Mapping } from '../../../yaml';
import { reportTag } from './calls';
import { declare, LABEL, listAt, literal, refuse, REFUSED } from './nodes';
import { checkStepTags, itemKeysOf, readsOf, readStep, type Inline, type Step } from './steps';
import { checkTags, type Scope } from './variables';

const ITEM_RESULTS = ['AnySucceeded', 'AllFailed'];
const RESULTS = builtIns('result', [
  'Succeeded',
  'Failed',
  'Errored',
  'Skipped',
  'Omitted',
  'Daemoned',
  ...ITEM_RESULTS,
]);

type Tasks = Names<Mention & Step>;

const TERM = /([a-z\d][\w-]*)(?:\.\w*)?/gi;

/** Whether it is not terms joined by `&&`, `||`, `!` and parentheses. Other operators are not judged. */
function isMalformed(depends: string): boolean {
  let shape = depends.replace(TERM, 'x').replace(/\s/g, '');
  // A word such as `and` has been reported as a task that is not there.
  if (/[^x&|!(),;]|xx/.test(shape) || shape.length > 2000) return false;
  for (let before; shape !== before;) [before, shape] = [shape, shape.replace(/!x|\(x\)|x(&&|\|\|)x/g, 'x')];
  return shape.length > 0 && shape !== 'x';
}

/** The tasks that one waits for, unless a template or a variable has a say. */
function checkNeeds(reader: Reader, tasks: Tasks, node: Mapping): string[] | undefined {
  const list = get(node, 'dependencies');
  const listed = itemsAt(list).map((item) => literal(reader, item));
  const depends = asScalar(get(node, 'depends'));
  const isKnown =
    !listed.includes(undefined) &&
    (list?.kind === 'sequence' ? !list.open : lacks(node, 'dependencies')) &&
    (lacks(node, 'depends') || literal(reader, depends) !== undefined);
  const needs = listed.flatMap((earlier) => earlier ?? []);
  for (const earlier of needs) lookUp(reader, tasks, earlier);

  const at = depends && literal(reader, depends) && mentionsIn(depends);
  if (at && isMalformed(depends.text)) {
    const message =
      'Argo cannot read this `depends`, so the DAG ends in an error. Join tasks with `&&` or `||`, and close each parenthesis.';
    reader.report(finding('invalid-value', depends.span, message));
  }
  for (const { 0: term, 1: name = '', index } of at ? depends.text.matchAll(TERM) : []) {
    const earlier = at!(index, index + name.length);
    const task = lookUp(reader, tasks, earlier);
    needs.push(earlier);
    if (term.length <= name.length + 1) continue;
    const result = at!(index + name.length + 1, index + term.length);
    const ifAbsent = (): string =>
      `A task has no result ${code(result.name)}, ${REFUSED}. The usual ones are \`Succeeded\`, \`Failed\` and \`Errored\`.`;
    lookUp(reader, RESULTS, result, ifAbsent, { rule: 'invalid-value' });
    if (task && ITEM_RESULTS.includes(result.name) && !itemKeysOf(task.node))
      refuse(reader, result.span, `${code(result.name)} is for a loop, and ${code(name)} has none`);
  }
  return isKnown && needs.every(({ name }) => tasks.declared.has(name)) ? needs.map(({ name }) => name) : undefined;
}

/** Whether one task comes before another. Undefined unless the whole graph is known. */
function ancestryOf(
  needs: Map<string, string[] | undefined>,
): ((earlier: string, later: string) => boolean) | undefined {
  if ([...needs.values()].includes(undefined)) return undefined;
  const names = [...needs.keys()].map((name) => ({ name }));
  const { ordered, cycle } = orderByDependencies(names, ({ name }) => needs.get(name)!);
  const indexes = new Map(ordered.map(({ item }, index) => [item.name, index]));
  // One bit for each ancestor.
  const ancestors: bigint[] = [];
  for (const { after } of ordered)
    ancestors.push(after.reduce((bits, index) => bits | ancestors[index]! | (1n << BigInt(index)), 0n));
  return cycle.length
    ? undefined
    : (earlier, later) => ((ancestors[indexes.get(later)!]! >> BigInt(indexes.get(earlier)!)) & 1n) === 1n;
}

function checkStyle(reader: Reader, nodes: Mapping[]): void {
  const usesDepends = nodes.some((node) => !node.conditional && written(node, 'depends'));
  for (const node of nodes) {
    const [name, listed] = [literal(reader, get(node, 'name')), written(node, 'dependencies')];
    if (name && /^\d/.test(name.name) && (usesDepends || listed))
      refuse(reader, name.span, `${code(name.name)} starts with a digit in a DAG with dependencies`, 'Rename it.');
    const continueOn = written(node, 'continueOn');
    if (usesDepends && listed)
      refuse(reader, listed.key, 'This DAG has both `depends` and `dependencies`', 'Use `depends` throughout.');
    if (usesDepends && continueOn)
      refuse(reader, continueOn.key, 'This DAG has both `depends` and `continueOn`', 'Wait for `TASK.Failed` instead.');
  }
}

function checkTarget(scope: Scope, tasks: Tasks, dag: Mapping): void {
  const target = asScalar(get(dag, 'target'));
  checkTags(scope, target);
  if (!target || !literal(scope.reader, target)) return;
  const at = mentionsIn(target);
  for (const { 0: name, index } of target.text.matchAll(/[^ ]+/g))
    lookUp(scope.reader, tasks, at(index, index + name.length), () => `The DAG has no task ${code(name)}, ${REFUSED}.`);
}

/** Gives the scope of the template's outputs. */
export function checkDag(scope: Scope, template: Mapping, inline: Inline): Scope {
  const { reader } = scope;
  const { key, value: dag } = entryOf(template, 'dag')!;
  if (lacks(dag, 'tasks')) refuse(reader, key, 'The DAG has no `tasks`');
  const list = listAt(dag, 'tasks');
  const all = new Map(list.items.map((node) => [node, readStep(scope, node, 'task', inline)]));
  const tasks = declare(reader, 'task', list, LABEL, (node) => all.get(node)!);
  checkStyle(reader, list.items);

  const nameOf = (node: Mapping): string => literal(reader, get(node, 'name'))?.name ?? '';
  const needs = new Map(list.items.map((node) => [nameOf(node), checkNeeds(reader, tasks, node)]));
  const precedes = tasks.open || needs.size < list.items.length ? undefined : ancestryOf(needs);

  for (const task of all.values()) {
    const own = nameOf(task.node);
    // Argo's validation minds the order only for a status, and for an argument that starts with the tag.
    const reads = (place: 'argument' | 'hook' | 'other'): Scope['tasks'] =>
      readsOf(scope, tasks, (other, { path: [, name, field], isFirst }, level) => {
        if (!precedes || precedes(other.name, own)) return false;
        const isRefused = (place === 'argument' && isFirst) || (field?.name === 'status' && lacks(other.node, 'hooks'));
        if (!isRefused && (place === 'hook' || other.name === own)) return false;
        const wrong = `${code(own)} does not wait for ${code(other.name)}`;
        reportTag(reader, isRefused ? level : 'warning', name!, wrong, 'Add it to `depends` or `dependencies`.');
        return Boolean(isRefused);
      });
    const within = { ...scope, item: itemKeysOf(task.node) ?? scope.item, tasks: reads('other') };
    checkStepTags(within, task, inline, ['arguments', 'hooks']);
    checkTags({ ...within, tasks: reads('argument') }, get(task.node, 'arguments'));
    checkTags({ ...within, tasks: reads('hook') }, get(task.node, 'hooks'));
  }

  const after: Scope = {
    ...scope,
    tasks: readsOf(scope, tasks, (other, { path: [, , field] }, level) => {
      if (field?.name !== 'status' || !lacks(other.node, 'hooks')) return false;
      reportTag(reader, level, field, 'Only a later task can read a `status` with a tag', 'Use an `expression`.');
      return true;
    }),
  };
  if (dag.kind === 'mapping') checkTarget(after, tasks, dag);
  return after;
}
