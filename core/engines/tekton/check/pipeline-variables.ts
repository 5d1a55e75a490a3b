/** The variables in what a pipeline passes to its tasks, and in its results. */
import { code, namesOf, unknownWord, type Names } from '../../../model';
import { get, lacks, mappingsAt, scalarsIn, type Mapping, type Node } from '../../../yaml';
import type { Member, Param, ResultUse, Workspace } from './contract';
import { literalAt, needs, refuse, REFUSED, since, type Checker } from './fields';
import { checkContext, checkParam, checkWorkspace, expectWord, find, IS_LEFT, IS_REFUSED } from './variables';
import { resultUseOf, variablesIn } from './variables';
import type { Effect, Room, Variable } from './variables';

export interface PipelineScope {
  params: Names<Param>;
  workspaces: Names<Workspace>;
  tasks: Names<Member>;
  finalTasks: Names<Member>;
  /** The indexes of the tasks that have a matrix. */
  matrices: Set<number>;
  /** The names under which the tasks so far take workspaces. */
  bound: Set<string>;
  resultUses: ResultUse[];
  isFinal?: boolean;
  /** In a run, Tekton's check lets through a name that any task takes or is given, and skips `finally`. */
  isOverlooked?: (name: string) => boolean;
  /** Of each list of tasks, Tekton checks the context variables of the last alone. */
  isLast?: boolean;
  /** Tekton counts what this task is passed among the parameters of every inline task. */
  sharesParams?: boolean;
}

/** A field of a pipeline task. Without one, Tekton only fills in what it can. */
export interface Place {
  of: 'params' | 'matrix' | 'when';
  room?: Room;
  /** The parameter or the condition that the string is part of. */
  within: Node;
}

const ROOTS = ['params', 'tasks', 'finally', 'context', 'workspaces', 'results'];
const TASK_WORDS = ['results', 'status', 'reason', 'matrix', 'inputs', 'outputs'];

/** A result of a task that is not there is `invalid-graph`, where it orders the tasks. */
export function checkTaskVariable(
  checker: Checker,
  scope: PipelineScope,
  variable: Variable,
  isOrdered: boolean,
): void {
  const [name, word] = variable.parts;
  if (name?.name === 'status' && !word) return;
  const task = find(checker, scope.tasks, variable, name, isOrdered && word?.name === 'results' ? undefined : IS_LEFT);
  if (!task) return;
  expectWord(checker, variable, 1, TASK_WORDS, IS_LEFT);
  scope.resultUses.push(...resultUseOf(task.index, variable, isOrdered));
}

function checkTasks(checker: Checker, scope: PipelineScope, variable: Variable, place?: Place): void {
  const { parts, whole, form, index } = variable;
  const [name, word] = parts;
  const isChecked = form === 'whole' && place && place.of !== 'matrix';
  const isStatus = parts.length <= 2 && /^(status|reason)$/.test(parts.at(-1)?.name ?? '');
  if (isChecked && isStatus && !scalarsIn(place.within).some(({ text }) => text.includes('.results.'))) {
    if (!scope.isFinal) refuse(checker, whole.span, `Only a \`finally\` task can use ${code(whole.name)}, ${REFUSED}.`);
    if (word || name?.name !== 'status')
      find(checker, scope.tasks, variable, name, scope.isFinal ? IS_REFUSED : undefined);
    return;
  }
  checkTaskVariable(checker, scope, variable, place !== undefined);
  const isOfMatrix = scope.matrices.has(scope.tasks.declared.get(name?.name ?? '')?.index ?? -1);
  if (isChecked && isOfMatrix && place.of === 'params' && !scope.isFinal && word?.name === 'results' && index !== '*')
    refuse(checker, whole.span, `${code(name!.name)} has a matrix, and only \`[*]\` takes its results, ${REFUSED}.`);
}

function checkVariable(checker: Checker, scope: PipelineScope, variable: Variable, place?: Place): void {
  const { root, parts, form, whole } = variable;
  const name = parts[0]?.name ?? '';
  switch (root.name) {
    case 'params': {
      const isChecked = place?.room && !scope.isOverlooked?.(name);
      return checkParam(checker, scope.params, variable, place?.room, isChecked ? IS_REFUSED : IS_LEFT);
    }
    case 'tasks':
      return checkTasks(checker, scope, variable, place);
    case 'context':
      return checkContext(checker, variable, scope.isLast && place && place.of !== 'when' ? 'pipeline' : undefined);
    case 'workspaces':
      // Any other reaches the task as it is, and names a workspace there.
      if (parts[1]?.name === 'bound') checkWorkspace(checker, scope.workspaces, variable, IS_LEFT);
      return;
  }
  if (place && form === 'whole' && !ROOTS.includes(root.name) && /^\$\([\w.-]+(\[[\d*]+\])?\)$/.test(whole.name)) {
    const advice = parts.length ? '' : ' For a variable of the shell, write `${NAME}`.';
    const message = `${code(whole.name)} is not a variable of a pipeline, ${REFUSED}.${advice}`;
    checker.report(unknownWord('unknown-reference', root, parts.length ? ROOTS : [], message, since(1, 14)));
  }
}

export function checkVariables(checker: Checker, scope: PipelineScope, node: Node | undefined, place?: Place): void {
  for (const scalar of scalarsIn(node))
    for (const variable of variablesIn(checker, scalar)) checkVariable(checker, scope, variable, place);
}

/** Records the parameters that are used where any name may turn out right. */
export function recordParams(checker: Checker, params: Names<Param>, node: Node | undefined): void {
  for (const variable of scalarsIn(node).flatMap((scalar) => variablesIn(checker, scalar)))
    if (variable.root.name === 'params') checkParam(checker, params, variable, undefined, undefined);
}

export function checkPassedVariables(checker: Checker, scope: PipelineScope, task: Mapping): void {
  const each = (owner: Node | undefined, of: Place['of'], rooms: Partial<Record<Node['kind'], Room>>): void => {
    for (const param of mappingsAt(owner, 'params')) {
      const value = get(param, 'value');
      if (value) checkVariables(checker, scope, value, { of, room: rooms[value.kind], within: value });
    }
  };
  each(task, 'params', { scalar: 'value', sequence: 'items', mapping: 'string' });
  each(get(task, 'matrix'), 'matrix', { sequence: 'items' });
  for (const include of mappingsAt(task, 'matrix', 'include')) each(include, 'matrix', { scalar: 'string' });
  for (const within of mappingsAt(task, 'when')) {
    checkVariables(checker, scope, get(within, 'input'), { of: 'when', room: 'string', within });
    checkVariables(checker, scope, get(within, 'values'), { of: 'when', room: 'starred-items', within });
    checkVariables(checker, scope, get(within, 'cel'), { of: 'when', within });
  }
  for (const key of ['workspaces', 'onError']) checkVariables(checker, scope, get(task, key));
  for (const key of ['taskRef', 'pipelineRef']) checkVariables(checker, scope, get(task, key, 'params'));
  recordParams(checker, scope.params, get(task, 'displayName'));
}

const RUN_FAILS: Effect = { severity: 'error', text: 'so every run fails as it starts' };
/** Tekton cuts the string at each `$`, and wants a result in every piece. */
const ONLY_RESULTS = /^(\$\((tasks|finally)\.[^.$]*\.results\.[^.$]*(\.[^.$]*)?)+$/;

export function checkPipelineResult(checker: Checker, scope: PipelineScope, result: Mapping): void {
  needs(checker, result, 'This result', 'value');
  const value = get(result, 'value');
  if (!value || lacks(result, 'value')) return;
  const isString = value.kind === 'scalar';
  const variables = scalarsIn(value).flatMap((scalar) => variablesIn(checker, scalar));
  const uses = variables.filter(({ root }) => root.name === 'tasks' || root.name === 'finally');
  const hasResult = uses.some(({ parts, form }) => form === 'whole' && parts[1]?.name === 'results' && parts[2]);
  const text = literalAt(checker, result, 'value')?.text;
  const isKnown = isString
    ? !!text
    : value.kind !== 'unknown' && !value.open && scalarsIn(value).every((one) => !one.text || literalAt(checker, one));
  const isWrong = isKnown && (!hasResult || (isString && !ONLY_RESULTS.test(text!)));
  if (isWrong)
    refuse(
      checker,
      value.span,
      `The \`value\` of a pipeline's result must be \`$(tasks.TASK.results.NAME)\`, ${REFUSED}.`,
    );

  const all = (): Names<Member> =>
    namesOf(
      'task',
      [...scope.tasks.declared.values(), ...scope.finalTasks.declared.values()],
      scope.tasks.open || scope.finalTasks.open,
    );
  for (const variable of uses) {
    const among = !isString ? all() : variable.root.name === 'tasks' ? scope.tasks : scope.finalTasks;
    const task = find(
      checker,
      among,
      variable,
      variable.parts[0],
      isWrong ? undefined : isString ? IS_REFUSED : RUN_FAILS,
    );
    if (task) scope.resultUses.push(...resultUseOf(task.index, variable, true));
  }
}
