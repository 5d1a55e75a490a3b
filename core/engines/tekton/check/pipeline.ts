/** The spec of a Pipeline, wherever it is written. */
import { code, isUndecided, joined, lookUp, mentionOf, namesOf, rewrite, type Names } from '../../../model';
import { allWritten, asMapping, entryOf, get, headOf, lacks, mappingsAt, scalarsAt, textAt } from '../../../yaml';
import type { Mapping, Span } from '../../../yaml';
import { DNS_LABEL } from '../../check-metadata';
import type { Argument, Binding, Call, Definition, Param, Passed, Workspace } from './contract';
import { asParams, describeValue, readArguments, readParams, withTypesOf, workspacesOf } from './declarations';
import { isOpen, literalAt, needs, needsOneOf, readList, refuse, refuseBoth, REFUSED, refuseRemoved } from './fields';
import { since } from './fields';
import type { Checker } from './fields';
import { checkPassedVariables, checkPipelineResult, checkTaskVariable, checkVariables } from './pipeline-variables';
import type { PipelineScope } from './pipeline-variables';
import { checkReference, isUncertain } from './reference';
import { checkTask, membersOf } from './task';
import { IS_LEFT, IS_REFUSED, type Effect } from './variables';
import { checkWhen } from './when';

/** What the run gives to a pipeline that it holds. */
export interface Given {
  params: Names<Param>;
  workspaces: Names<Workspace>;
}

const CANNOT_START: Effect = { severity: 'error', text: 'so Tekton refuses the file or cannot start this task' };
const NOT_BOUND: Effect = { severity: 'error', text: 'so the run fails when this task is due' };

export function checkPipeline(checker: Checker, spec: Mapping, key: Span, given?: Given): Definition {
  const [tasks, finalTasks] = [mappingsAt(spec, 'tasks'), mappingsAt(spec, 'finally')];
  const nodes = [...tasks, ...finalTasks];
  const isEmpty = !spec.open && !allWritten(spec, ...spec.entries.keys()).length && lacks(spec, 'tasks');
  if (isEmpty || (finalTasks.length && lacks(spec, 'tasks')))
    refuse(checker, key, `This pipeline has no \`tasks\`, ${REFUSED}.`);
  refuseRemoved(checker, spec, 'resources');

  const seen = new Map<string, Span>();
  const [first, last] = [
    membersOf('task', nodes, readList(checker, spec, 'tasks', { what: 'task', format: DNS_LABEL }, seen)),
    membersOf('`finally` task', nodes, readList(checker, spec, 'finally', { what: 'task', format: DNS_LABEL }, seen)),
  ];
  // Tekton checks a pipeline's parameters as those of each inline task.
  const hasInline = (given ? tasks : nodes).some((task) => get(task, 'taskSpec', 'steps'));
  const params = readParams(checker, spec, { names: hasInline && !!given, keys: hasInline });
  const workspaces = workspacesOf(readList(checker, spec, 'workspaces', { what: 'workspace' }));
  const taken = new Set(
    tasks
      .flatMap((task) => [...mappingsAt(task, 'params'), ...mappingsAt(task, 'taskSpec', 'params')])
      .map((param) => textAt(param, 'name')),
  );
  const scope: PipelineScope = {
    params: given ? joined('parameter', given.params, params) : params,
    workspaces: given ? joined('workspace', given.workspaces, workspaces) : workspaces,
    tasks: first,
    finalTasks: last,
    matrices: new Set(nodes.flatMap((task, index) => (hasMatrix(task) ? [index] : []))),
    bound: new Set(),
    resultUses: [],
  };
  const calls = nodes.map((task, index) => {
    const isFinal = index >= tasks.length;
    const isLast = task === tasks.at(-1) || task === finalTasks.at(-1);
    const isOverlooked = given && ((name: string) => isFinal || (taken.has(name) && !scope.params.declared.has(name)));
    return checkPipelineTask(
      checker,
      { ...scope, isFinal, isLast, isOverlooked, sharesParams: !!given && hasInline && !isFinal },
      task,
      given !== undefined,
    );
  });
  for (const param of mappingsAt(spec, 'params')) checkVariables(checker, scope, get(param, 'default'));
  for (const result of mappingsAt(spec, 'results')) checkPipelineResult(checker, scope, result);
  const members = joined('task', first, last);
  return { params, workspaces, results: isOpen('result'), members, calls, resultUses: scope.resultUses };
}

const hasMatrix = (task: Mapping): boolean =>
  allWritten(asMapping(get(task, 'matrix')), 'params', 'include').length > 0;

function checkPipelineTask(checker: Checker, scope: PipelineScope, task: Mapping, isInRun: boolean): Call {
  const ways = ['taskRef', 'taskSpec', 'pipelineRef', 'pipelineSpec'];
  needsOneOf(checker, task, 'This task', ways.slice(2).every((way) => lacks(task, way)) ? ways.slice(0, 2) : ways);
  refuseRemoved(checker, task, 'resources');
  checkWhen(checker, task);
  checkPassedVariables(checker, scope, task);
  for (const earlier of scalarsAt(task, 'runAfter'))
    if (!isUndecided(checker, earlier)) lookUp(checker, scope.tasks, mentionOf(earlier));

  const call: Call = {
    name: textAt(task, 'name') ?? '',
    span: headOf(task),
    params: withMatrix(
      checker,
      scope,
      task,
      withTypesOf(scope.params, readArguments(checker, task, 'refused', scope.sharesParams)),
    ),
    workspaces: readBindings(checker, scope, task, isInRun),
    isMatrix: hasMatrix(task),
    isUncertain: isUncertain(task),
  };
  if (isCustom(checker, task)) return call;
  checkReference(checker, task, 'taskRef');
  checkReference(checker, task, 'pipelineRef');

  const inner = { ...checker, isInline: true };
  const [taskSpec, pipelineSpec] = [entryOf(task, 'taskSpec'), entryOf(task, 'pipelineSpec')];
  if (taskSpec?.value.kind === 'mapping') {
    const passed = asParams(call.params, scope.params);
    const bound = namesOf('workspace', call.workspaces.items, call.workspaces.open);
    call.inline = checkTask(inner, taskSpec.value, taskSpec.key, {
      // Only a run lets a task use what it is passed without declaring it.
      params: isInRun ? joined('parameter', scope.params, passed) : scope.params,
      workspaces: joined('workspace', scope.workspaces, bound),
      ifNoParam: isInRun ? CANNOT_START : IS_REFUSED,
      ifNoWorkspace: isInRun ? NOT_BOUND : IS_LEFT,
      checkTask: (variable, isOrdered) => checkTaskVariable(checker, scope, variable, isOrdered),
    });
  } else if (pipelineSpec?.value.kind === 'mapping') {
    const given = { params: isOpen('parameter'), workspaces: isOpen('workspace') };
    call.inline = checkPipeline(inner, pipelineSpec.value, pipelineSpec.key, given);
  }
  return call;
}

/** Tekton takes a task with an `apiVersion`, or with a `kind` other than Task, for one of another controller. */
function isCustom(checker: Checker, task: Mapping): boolean {
  const owner = asMapping(get(task, 'taskRef') ?? get(task, 'taskSpec'));
  if (!owner) return false;
  const [kind, api] = [literalAt(checker, owner, 'kind'), literalAt(checker, owner, 'apiVersion')];
  const [stated] = allWritten(owner, 'apiVersion', 'kind');
  if (get(owner, 'steps')) {
    refuseBoth(checker, owner, [allWritten(owner, 'steps')[0], stated]);
    return false;
  }
  if (api && !/^[^/]+\/[^/]+$/.test(api.text))
    refuse(checker, api.span, `${code(api.text)} is not of the form \`group/version\`, ${REFUSED}.`);
  // A reference by name is given the kind Task.
  if (api && (get(task, 'taskSpec') || get(owner, 'resolver'))) needs(checker, owner, 'This custom task', 'kind');
  if (kind && kind.text !== 'Task' && lacks(owner, 'apiVersion')) {
    const { span } = owner;
    if (kind.text === 'ClusterTask')
      refuse(checker, kind.span, `ClusterTasks were removed, ${REFUSED}. Use the \`cluster\` resolver.`, since(1, 0));
    else {
      const message = `${code(kind.text)} is not \`Task\`, and a custom task needs an \`apiVersion\`, ${REFUSED}.`;
      refuse(checker, kind.span, message, { fixes: () => [rewrite(span, 'kind', 'Task', false)] });
    }
  }
  return !!get(owner, 'apiVersion') || (!!get(owner, 'kind') && !/^(Cluster)?Task$/.test(kind?.text ?? ''));
}

/** Tekton's stock `default-max-matrix-combinations-count`. */
const MOST_COMBINATIONS = 256;

function checkCombinations(checker: Checker, task: Mapping, { items }: Passed<Argument>): void {
  const count = items.reduce((product, { value }) => product * (value?.length ?? 1), 1);
  if (count <= MOST_COMBINATIONS) return;
  const message = `This matrix has at least ${count} combinations, ${REFUSED} unless the cluster's \`default-max-matrix-combinations-count\` is raised from ${MOST_COMBINATIONS}. Split the task.`;
  refuse(checker, entryOf(task, 'matrix')!.key, message, { severity: 'warning' });
}

function withMatrix(checker: Checker, scope: PipelineScope, task: Mapping, params: Passed<Argument>): Passed<Argument> {
  const matrix = get(task, 'matrix');
  if (matrix?.kind !== 'mapping') return { ...params, open: params.open || matrix !== undefined };
  const own = new Map(params.items.filter(({ value }) => value).map((param) => [param.name, param]));
  const axes = withTypesOf(scope.params, readArguments(checker, matrix, 'refused'));
  checkCombinations(checker, task, axes);
  const lists = [axes, ...mappingsAt(matrix, 'include').map((owner) => readArguments(checker, owner, 'refused'))];
  const include = get(matrix, 'include');
  const items = lists.flatMap((list, index) =>
    list.items.map(({ name, span, value }): Argument => {
      const wanted = index ? 'string' : 'array';
      const twin = own.get(name);
      if (twin && value) {
        const related = [{ span: twin.span, message: 'The parameter.' }];
        refuse(checker, span, `${code(name)} is in both \`params\` and \`matrix\`, ${REFUSED}.`, { related });
      }
      if (value?.type && value.type !== wanted && !value.isVariable) {
        const message = `${code(name)} is ${describeValue(value)}, but ${index ? '`include` takes strings' : 'a matrix takes arrays'}, ${NOT_BOUND.text}.`;
        refuse(checker, value.span, message);
      }
      return { name, span, inMatrix: true };
    }),
  );
  const mayInclude = include !== undefined && (include.kind !== 'sequence' || include.open);
  return { items: [...params.items, ...items], open: mayInclude || [params, ...lists].some(({ open }) => open) };
}

function readBindings(checker: Checker, scope: PipelineScope, task: Mapping, isInRun: boolean): Passed<Binding> {
  const { items, open } = readList(checker, task, 'workspaces', { what: 'workspace', nameless: 'useless' });
  for (const { name } of items) scope.bound.add(name.name);
  const bindings = items.map(({ node, name }): Binding => {
    const stated = literalAt(checker, node, 'workspace');
    if (!stated && !lacks(node, 'workspace')) return name;
    const outer = stated ? mentionOf(stated) : name;
    const message = (): string => `The pipeline declares no workspace ${code(outer.name)}, ${REFUSED}.`;
    // In a run it matters whether the Task can do without, unless v1beta1 refuses the name.
    const isRefused = !isInRun || (checker.isBeta && !scope.bound.has(outer.name));
    const found = lookUp(checker, scope.workspaces, outer, isRefused ? message : undefined);
    const isAbsent = !found && !isRefused && !scope.workspaces.open;
    return { ...name, optional: stated && found?.isOptional ? outer : undefined, absent: isAbsent ? outer : undefined };
  });
  return { items: bindings, open };
}
