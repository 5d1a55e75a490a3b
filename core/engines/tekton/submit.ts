// Makes a self-contained Tekton run: local definitions are embedded, so none on the cluster is written to.
import {
  copyOf,
  mapStrings,
  named,
  nameOf,
  objectOf,
  objectsOf,
  textOf,
  without,
  withoutEmpty,
  type Json,
  type JsonObject,
} from '../../base';
import type { Engine } from '../engine';
import { asWritten, freshMetadata, mergeMarks, unmarkedMetadata } from '../metadata';
import { definitionAt } from '../resolved';
import type { Submitter } from '../submitter';

function draft(source: JsonObject): JsonObject {
  const resource = copyOf(source);
  const isRun = resource.kind === 'PipelineRun' || resource.kind === 'TaskRun';
  const kind = (isRun ? textOf(resource.kind)!.replace(/Run$/, '') : resource.kind) as 'Pipeline' | 'Task';
  const run = isRun
    ? asWritten(resource, again)
    : { apiVersion: resource.apiVersion!, kind: `${kind}Run`, metadata: freshMetadata(resource) };
  const spec = (run.spec = objectOf(run.spec));
  const beta = resource.apiVersion === 'tekton.dev/v1beta1';

  const definition = isRun ? referredBy(spec, kind) : resource;
  if (definition) {
    embed(spec, kind, definition);
    // Tekton copies these from a definition that it fetches itself.
    run.metadata = mergeMarks(definition.metadata, run.metadata);
  }
  if (kind === 'Task') completeTask(objectOf(spec.taskSpec), beta);
  else completePipeline(objectOf(spec.pipelineSpec), objectsOf(spec.params), beta);
  return run;
}

const MARKS =
  /^(tekton\.dev\/(pipelineRun|pipelineTask$|memberOf|taskRun|\w+SpanContext)|(pipeline|results|chains|pipelinesascode|triggers)\.tekton\.dev\/)/;

function again(earlier: JsonObject): JsonObject {
  const { apiVersion = null, kind = null, spec } = copyOf(earlier);
  return { apiVersion, kind, metadata: unmarkedMetadata(earlier, MARKS), spec: without(spec, /^status(Message)?$/) };
}

function definitionOf(run: JsonObject): ReturnType<Engine['submit']['definitionOf']> {
  const { pipelineSpec, taskSpec, pipelineRef, taskRef } = objectOf(run.spec);
  if (pipelineSpec ?? taskSpec) return { spec: objectOf(pipelineSpec ?? taskSpec) };
  const [ref, kind] = [objectOf(pipelineRef ?? taskRef), pipelineRef ? 'Pipeline' : 'Task'];
  return ref.resolver || (ref.kind ?? kind) !== kind ? {} : { kind, name: textOf(ref.name) };
}

/** A ClusterTask stays a reference. */
function referredBy(holder: JsonObject, kind: 'Pipeline' | 'Task'): JsonObject | undefined {
  const definition = definitionAt(holder[`${kind.toLowerCase()}Ref`]);
  return definition?.kind === kind ? definition : undefined;
}

function embed(holder: JsonObject, kind: 'Pipeline' | 'Task', definition: JsonObject): JsonObject {
  const key = kind.toLowerCase();
  const name = nameOf(definition);
  // In an embedded spec this variable would give the run's name instead.
  const variable = `$(context.${key}.name)`;
  const spec = mapStrings(objectOf(definition.spec), (text) => (name ? text.replaceAll(variable, name) : text));
  delete holder[`${key}Ref`];
  return (holder[`${key}Spec`] = objectOf(spec));
}

function completePipeline(pipeline: JsonObject, given: JsonObject[], beta: boolean, depth = 0): void {
  if (depth > 20) throw new Error('The pipeline refers to itself through pipelineRef, so it cannot be run.');
  const outer = [...objectsOf(pipeline.params), ...given];
  for (const task of [...objectsOf(pipeline.tasks), ...objectsOf(pipeline.finally)]) {
    const inner = referredBy(task, 'Pipeline');
    if (inner) embed(task, 'Pipeline', inner);
    if (task.pipelineSpec) completePipeline(objectOf(task.pipelineSpec), objectsOf(task.params), beta, depth + 1);

    const definition = referredBy(task, 'Task');
    if (definition) {
      const spec = embed(task, 'Task', definition);
      Object.assign(spec, withoutEmpty({ metadata: mergeMarks(definition.metadata, undefined) }));
      pinDefaults(task, spec, outer);
    }
    completeTask(objectOf(task.taskSpec), beta);
  }
}

/** A pipeline's parameter reaches into an embedded task and beats its default, as it would not in a referenced one. */
function pinDefaults(task: JsonObject, spec: JsonObject, outer: JsonObject[]): void {
  const matrix = objectOf(task.matrix);
  const passed = [task, matrix, ...objectsOf(matrix.include)].flatMap(({ params }) => objectsOf(params));
  for (const { name = null, default: value } of objectsOf(spec.params)) {
    if (value === undefined || !named(outer, name) || named(passed, name)) continue;
    task.params = [...objectsOf(task.params), { name, value }];
  }
}

function completeTask(task: JsonObject, beta: boolean): void {
  for (const step of objectsOf(task.steps)) {
    const action = definitionAt(step.ref);
    if (action) embedAction(step, action);
  }
  // The one field of a Task that was renamed between the API versions, which a workspace may mix.
  const [from, to] = beta ? ['computeResources', 'resources'] : ['resources', 'computeResources'];
  for (const container of [...objectsOf(task.steps), ...objectsOf(task.sidecars), objectOf(task.stepTemplate)]) {
    if (container[from] === undefined || container[to] !== undefined) continue;
    container[to] = container[from];
    delete container[from];
  }
}

const PARAMETER = /\$\(params(?:\.([\w-]+)|\[["']([^"']+)["']\])(?:\[(\*|\d+)\]|\.([\w-]+))?\)/g;

/** A step cannot hold a StepAction's spec, so the action's fields become the step's own, with its parameters filled in. */
function embedAction(step: JsonObject, action: JsonObject): void {
  const { params: declared, ...fields } = objectOf(action.spec);
  delete fields.description;

  const valueOf = ([whole, dotted, quoted, index, key]: string[], depth: number): Json => {
    const name = dotted ?? quoted;
    const declaration = named(declared, name);
    if (!declaration) return whole!;
    const passed = named(step.params, name)?.value;
    // A default may refer to the action's other parameters.
    const fallback = depth < 10 && declaration.default !== undefined ? fill(declaration.default, depth + 1) : undefined;
    const value = passed ?? fallback;
    if (value === undefined) throw new Error(`StepAction "${nameOf(action)}" needs a value for parameter "${name}".`);
    if (key === undefined && (index === undefined || index === '*')) return value;
    // The whole of a Task's own array or object was passed, and Tekton picks the part.
    if (typeof value === 'string') return value.replace(/\[\*\]\)$/, key ? `.${key})` : `[${index}])`);
    const part = key ? (objectOf(value)[key] ?? objectOf(fallback)[key]) : (value as Json[])[Number(index)];
    if (part === undefined) throw new Error(`StepAction "${nameOf(action)}" has no value for ${whole}.`);
    return part;
  };
  const fill = (value: Json, depth: number): Json =>
    mapStrings(value, (text) => {
      const [only] = text.matchAll(PARAMETER);
      const whole = only?.[0] === text ? valueOf(only, depth) : undefined;
      if (Array.isArray(whole)) return whole;
      return text.replace(PARAMETER, (...match: string[]) => `${valueOf(match, depth) as string}`);
    });

  Object.assign(step, fill(fields, 0));
  delete step.ref;
  delete step.params;
}

export const submit: Submitter = {
  compares: [],
  draft,
  again,
  definitionOf,
  parametersIn: (spec) => objectsOf(spec.params),
  setParameters: (spec, params) => Object.assign(spec, { params }),
  hasTypes: true,
};
