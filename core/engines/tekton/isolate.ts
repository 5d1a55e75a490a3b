// Tekton fills a pipeline's parameters, workspaces, context and results into an inline spec, but never into a Task that
// it fetches. This rewrites an embedded Task so that they cannot reach it.
import { isObject, mapStrings, named, objectOf, objectsOf, type Json, type JsonObject } from '../../base';

/** Its groups are the name after a dot, the name in quotes, an index and an object's key. */
export const PARAMETER = /\$\((?:inputs\.)?params(?:\.([\w-]+)|\[["']([^"']+)["']\])(?:\[(\*|\d+)\]|\.([\w-]+))?\)/g;

export const tasksOf = (pipeline: JsonObject): JsonObject[] => [
  ...objectsOf(pipeline.tasks),
  ...objectsOf(pipeline.finally),
];

/** The parameters that a pipeline task passes, those of its matrix included. */
export function passedBy(task: JsonObject): JsonObject[] {
  const matrix = objectOf(task.matrix);
  return [task, matrix, ...objectsOf(matrix.include)].flatMap(({ params }) => objectsOf(params));
}

/** Of a declaration, or of a value that is passed. */
export function typeOf({ type, properties, default: fallback, value = fallback }: JsonObject): Json {
  return type ?? (properties || isObject(value) ? 'object' : Array.isArray(value) ? 'array' : 'string');
}

/** A copy with each text changed. */
export const replaceIn = <T extends Json>(value: T, pattern: RegExp | string, by: (...match: string[]) => string): T =>
  mapStrings(value, (text) => text.replaceAll(pattern, by)) as T;

export function parametersUsedIn(value: Json | undefined): string[] {
  const names = new Set<string>();
  replaceIn(value ?? null, PARAMETER, (whole, dotted, quoted) => (names.add(dotted ?? quoted), whole));
  return [...names];
}

/** The parts of a Task in which Tekton fills variables. */
const FILLED = ['steps', 'stepTemplate', 'sidecars', 'volumes', 'workspaces'];

function rewrite(spec: JsonObject, pattern: RegExp, by: (...match: string[]) => string): void {
  for (const part of FILLED) if (spec[part]) spec[part] = replaceIn(spec[part], pattern, by);
}

/** A parameter whose value is `$`. What is written with it becomes a variable only in the TaskRun. */
const DOLLAR = 'headroom-dollar';
const OF_PIPELINE = /\$\((?=context\.pipeline(?:Run)?\.|tasks\.|workspaces\.([^.)]+)\.)/g;

/** Hides the variables of `part` that the pipeline would fill, or take for a use of its own workspace. */
export function hideVariables(part: JsonObject, task: JsonObject, workspaces: JsonObject[]): JsonObject {
  return replaceIn(part, OF_PIPELINE, (whole, workspace) => {
    const binding = workspace && named(task.workspaces, workspace);
    const isSafe = binding
      ? (binding.workspace || workspace) === workspace || !named(workspaces, workspace)
      : workspace && !named(workspaces, workspace) && named(objectOf(task.taskSpec).workspaces, workspace);
    return isSafe ? whole : `$(params.${DOLLAR})(`;
  });
}

export function declareHidden(spec: JsonObject): void {
  if (parametersUsedIn(spec).includes(DOLLAR))
    spec.params = [...objectsOf(spec.params), { name: DOLLAR, type: 'string', default: '$' }];
}

/** What a pipeline's tasks are surrounded by. */
export interface Surroundings {
  /** Declarations, with the `value` that the run gives. */
  params: JsonObject[];
  workspaces: JsonObject[];
  tasks: JsonObject[];
}

/** Makes `task`'s spec deaf to its pipeline. Gives the parameters that had to be renamed for that. */
export function isolate(task: JsonObject, around: Surroundings): string[] {
  const spec = objectOf(task.taskSpec);
  const used = parametersUsedIn(FILLED.map((part) => spec[part] ?? null));
  // Tekton admits `onError` only with the usual spelling of a parameter.
  const inOnError = parametersUsedIn(objectsOf(spec.steps).map(({ onError }) => onError ?? null));
  // Outside its steps, a Task may mention a parameter that it does not declare.
  const loose = used.filter((name) => !named(spec.params, name) && !parametersUsedIn(spec.steps).includes(name));
  const renamed = [...objectsOf(spec.params), ...loose.map((name): JsonObject => ({ name }))].flatMap((own) => {
    const name = own.name as string;
    const isReached = used.includes(name) && wouldReach(named(around.params, name), task);
    if (isContested(own, task, around) || (isReached && (typeOf(own) !== 'string' || inOnError.includes(name))))
      return name;
    // Only a TaskRun knows this older spelling, so the parameter can keep its name.
    if (isReached)
      rewrite(spec, PARAMETER, (whole, dotted, quoted, index, key) =>
        (dotted ?? quoted) === name && !index && !key ? `$(inputs.params.${name})` : whole,
      );
    return [];
  });
  for (const name of renamed) rename(task, name, around);
  return renamed;
}

/** Of a spec that was written inline, and so does want the pipeline's parameters. */
export function settleOwnTypes(task: JsonObject, around: Surroundings): string[] {
  const renamed = objectsOf(objectOf(task.taskSpec).params)
    .filter((own) => !named(around.params, own.name) && isContested(own, task, around))
    .map(({ name }) => name as string);
  for (const name of renamed) rename(task, name, around);
  return renamed;
}

/** A value that is passed on as it is, and holds no variable, is the same whoever fills it in. */
function wouldReach(outer: JsonObject | undefined, task: JsonObject): boolean {
  if (!outer) return false;
  const name = outer.name as string;
  const passed = named(task.params, name)?.value;
  const isPassedOn = passed === `$(params.${name})` || passed === `$(params.${name}[*])`;
  return !isPassedOn || JSON.stringify(outer.value ?? outer.default ?? '').includes('$(');
}

/** A PipelineRun is admitted against one table of all its parameters, in which a name has one type and one set of keys. */
function isContested(own: JsonObject, task: JsonObject, { params, tasks }: Surroundings): boolean {
  const others = tasks
    .filter((other) => other !== task)
    .map((other) => named(objectOf(other.taskSpec).params, own.name) ?? named(other.params, own.name));
  return [named(params, own.name), ...others].some(
    (other) => other && (typeOf(other) !== typeOf(own) || typeOf(own) === 'object'),
  );
}

function rename(task: JsonObject, name: string, around: Surroundings): void {
  const spec = objectOf(task.taskSpec);
  const taken = [around.params, ...around.tasks.flatMap((one) => [passedBy(one), objectOf(one.taskSpec).params])];
  let free = `${name}-${task.name as string}`;
  while (taken.some((list) => named(list, free))) free += '-';
  const respell = (whole: string, dotted?: string, quoted?: string): string => {
    if ((dotted ?? quoted) !== name) return whole;
    const at = whole.indexOf(name, whole.indexOf('params') + 'params.'.length);
    return whole.slice(0, at) + free + whole.slice(at + name.length);
  };

  for (const entry of [...objectsOf(spec.params), ...passedBy(task)]) if (entry.name === name) entry.name = free;
  task.taskSpec = replaceIn(spec, PARAMETER, respell);
  // A title is filled from the TaskRun's parameters, but outside a matrix the pipeline's come first.
  if (task.displayName && (task.matrix || !named(around.params, name)))
    task.displayName = replaceIn(task.displayName, PARAMETER, respell);
  for (const member of objectsOf(objectOf(task.matrix).include))
    if (member.name) member.name = replaceIn(member.name, PARAMETER, respell);
}
