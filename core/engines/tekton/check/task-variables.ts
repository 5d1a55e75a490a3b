/** The variables of a Task or a StepAction. Tekton checks some of them in some fields, and fills in what it can. */
import { code, unknownWord, type Names } from '../../../model';
import { scalarsIn, type Node } from '../../../yaml';
import type { Member, Param, ResultUse, Workspace } from './contract';
import { refuse, REFUSED, type Checker } from './fields';
import { checkContext, checkParam, checkWorkspace, expectWord, find, IS_LEFT, IS_REFUSED } from './variables';
import { isMalformed, resultUseOf, variablesIn, withDottedName, withoutFirst } from './variables';
import type { Effect, Room, Variable } from './variables';

export interface TaskScope {
  params: Names<Param>;
  workspaces: Names<Workspace>;
  results: Names;
  steps: Names<Member>;
  /** The results of the step in hand. */
  stepResults?: Names;
  resultUses: ResultUse[];
  ifNoParam: Effect;
  ifNoWorkspace: Effect;
  /** In a pipeline: checks a variable that names another of its tasks. */
  checkTask?: (variable: Variable, isOrdered: boolean) => void;
  isAction?: boolean;
}

/** What Tekton does about the variables in one field. */
export interface Place {
  /** It checks the parameters. */
  room?: Room;
  isScript?: boolean;
  /** A workspace that is named here is taken from the run, and a task whose result is named here runs first. */
  propagates?: boolean;
  refusesStepResults?: boolean;
}

const SINGULARS = new Map<string, 'params' | 'results' | 'workspaces'>([
  ['param', 'params'],
  ['parameters', 'params'],
  ['result', 'results'],
  ['workspace', 'workspaces'],
]);

function checkResultPath(checker: Checker, results: Names, written: Variable, isChecked: boolean): void {
  const effect = isChecked && !(written.isQuoted && written.parts.length > 1) ? IS_REFUSED : IS_LEFT;
  const isReported = isMalformed(checker, written, effect);
  const variable = withDottedName(results, written);
  const result = find(checker, results, variable, variable.parts[0], isReported ? undefined : effect);
  if (variable.parts.length) expectWord(checker, variable, 1, ['path'], result && !isReported ? IS_LEFT : undefined);
}

function checkStep(checker: Checker, scope: TaskScope, variable: Variable, place: Place): void {
  const [name, word, result] = variable.parts;
  if (!name) return;
  if (word?.name === 'exitCode') {
    if (!name.name.startsWith('step-')) {
      const known = [...scope.steps.declared.keys()].map((step) => `step-${step}`);
      expectWord(checker, variable, 0, known, scope.steps.open || !known.length ? undefined : IS_LEFT);
    } else if (!/^step-unnamed-\d+$/.test(name.name)) {
      const step = { name: name.name.slice(5), span: { ...name.span, start: name.span.start + 5 } };
      find(checker, scope.steps, variable, step, IS_LEFT);
    }
    return;
  }
  const isResult = word?.name === 'results' && result !== undefined;
  if (isResult && place.refusesStepResults && variable.form !== 'open') {
    const message = `A step's result can only stand in \`env\`, \`command\` or \`args\`, ${REFUSED}. Pass it in \`env\`.`;
    refuse(checker, variable.whole.span, message);
  }
  const effect = !isResult || /^unnamed-\d+$/.test(name.name) ? undefined : IS_LEFT;
  const step = find(checker, scope.steps, variable, name, place.refusesStepResults ? undefined : effect);
  if (!step) return;
  if (word) expectWord(checker, variable, 1, ['results', 'exitCode', 'inputs', 'outputs'], IS_LEFT);
  scope.resultUses.push(...resultUseOf(step.index, variable, false));
}

function checkVariable(checker: Checker, scope: TaskScope, variable: Variable, place: Place): void {
  const { root, parts } = variable;
  switch (root.name) {
    case 'params':
      if (scope.isAction && place.isScript && parts.length && variable.form !== 'open') {
        const message = `A StepAction's script cannot hold parameters, ${REFUSED}. Pass this one in \`env\`.`;
        refuse(checker, variable.whole.span, message);
        return checkParam(checker, scope.params, variable, undefined, undefined);
      }
      return checkParam(checker, scope.params, variable, place.room, place.room ? scope.ifNoParam : IS_LEFT);
    case 'inputs':
      if (parts[0]?.name === 'params') checkParam(checker, scope.params, withoutFirst(variable), undefined, IS_LEFT);
      return;
    case 'results':
      // Outside its script, a StepAction may name the results of the Task that it is in.
      if (!scope.isAction || place.isScript) checkResultPath(checker, scope.results, variable, !!place.isScript);
      return;
    case 'step':
      if (parts[0]?.name === 'results' && scope.stepResults) {
        const isChecked = !!place.isScript && (scope.isAction || scope.stepResults.declared.size > 0);
        checkResultPath(checker, scope.stepResults, withoutFirst(variable), isChecked);
      }
      return;
    case 'steps':
      return checkStep(checker, scope, variable, place);
    case 'workspaces':
      return checkWorkspace(checker, scope.workspaces, variable, place.propagates ? scope.ifNoWorkspace : IS_LEFT);
    case 'context':
      return checkContext(checker, variable, place.room && !scope.isAction ? 'task' : undefined);
    case 'tasks':
      return scope.checkTask?.(variable, !!place.propagates);
  }
  const meant = SINGULARS.get(root.name);
  if (meant && variable.form === 'whole' && scope[meant].declared.has(parts[0]?.name ?? '') && !variable.mayBeText) {
    const message = `${code(variable.whole.name)} is not a variable, ${IS_LEFT.text}.`;
    checker.report(unknownWord('unknown-reference', root, [meant], message, { severity: 'warning' }));
  }
}

export function checkVariables(checker: Checker, scope: TaskScope, node: Node | undefined, place: Place = {}): void {
  for (const scalar of scalarsIn(node))
    for (const variable of variablesIn(checker, scalar)) checkVariable(checker, scope, variable, place);
}
