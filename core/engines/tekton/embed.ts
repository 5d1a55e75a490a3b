// Puts changed definitions inside a run, and does for them what Tekton does for those that it fetches.
import {
  copyOf,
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
import { mergeMarks } from '../metadata';
import { changedAt, definitionAt } from '../resolved';
import type { Difference, Embedding } from '../submitter';
import {
  declareHidden,
  hideVariables,
  isolate,
  parametersUsedIn,
  passedBy,
  replaceIn,
  settleOwnTypes,
  tasksOf,
} from './isolate';
import { embedAction } from './step-action';

type Kind = 'Pipeline' | 'Task';

/** In an inline spec these give the run's name instead. */
const NAME = { Pipeline: '$(context.pipeline.name)', Task: '$(context.task.name)' };
const RETRY_COUNT = '$(context.task.retry-count)';

export function embed(draft: JsonObject): Embedding {
  const run = copyOf(draft);
  const result: Embedding = { run, embedded: new Set(), differences: [] };
  const spec = objectOf(run.spec);
  const kind = run.kind === 'TaskRun' ? 'Task' : 'Pipeline';
  const definition = takeIn(result, spec, kind);
  if (definition) {
    const metadata = (run.metadata = mergeMarks(marksOf(definition), run.metadata));
    metadata.labels = { ...objectOf(metadata.labels), ...nameLabel(definition) };
    // Without one, Tekton overwrites that label with the run's name. A `name` still wins over it.
    if (kind === 'Pipeline') metadata.generateName ??= `${nameOf(run)}-`;
  }
  if (kind === 'Task') completeTask(result, spec, definition);
  else completePipeline(result, spec, definition ? [definition] : []);
  return result;
}

function nameLabel(definition: JsonObject): JsonObject {
  return withoutEmpty({ [`tekton.dev/${definition.kind === 'Pipeline' ? 'pipeline' : 'task'}`]: nameOf(definition) });
}

/** A TaskRun has its own `managed-by` before Tekton adds its Task's labels. */
function marksOf({ kind, metadata }: JsonObject): JsonObject {
  const { labels, annotations } = objectOf(metadata);
  const passed = kind === 'Pipeline' ? labels : without(labels, /^app\.kubernetes\.io\/managed-by$/);
  return mergeMarks(withoutEmpty({ labels: passed, annotations }), undefined);
}

const withName = <T extends Json>(value: T, kind: Kind, definition: JsonObject): T =>
  replaceIn(value, NAME[kind], (variable) => nameOf(definition) ?? variable);

/** Replaces the reference of `holder`, a run's spec or a pipeline task, if its definition has changed. */
function takeIn({ embedded }: Embedding, holder: JsonObject, kind: Kind): JsonObject | undefined {
  const key = kind.toLowerCase();
  const definition = changedAt(holder[`${key}Ref`]);
  if (!definition) return undefined;
  embedded.add(definition);
  delete holder[`${key}Ref`];

  const spec = (holder[`${key}Spec`] = withName(objectOf(definition.spec), kind, definition));
  // A pipeline written inside this one has a name of its own.
  tasksOf(objectOf(definition.spec)).forEach(({ pipelineSpec }, index) => {
    if (pipelineSpec) tasksOf(spec)[index]!.pipelineSpec = copyOf(pipelineSpec);
  });
  // Names are filled in after parameters, so also in their values. A parent pipeline fills in its own name first.
  const parts = kind === 'Task' ? ['params', 'matrix'] : holder.name ? [] : ['params', 'workspaces'];
  for (const part of parts) if (holder[part]) holder[part] = withName(holder[part], kind, definition);
  return definition;
}

/** `chain` holds the embedded Pipelines that `holder` is within, its own last. */
function completePipeline(result: Embedding, holder: JsonObject, chain: (JsonObject | undefined)[]): void {
  const pipeline = objectOf(holder.pipelineSpec);
  const tasks = tasksOf(pipeline);
  const merged = (part: string): JsonObject[] =>
    [...objectsOf(pipeline[part]), ...objectsOf(holder[part])].map((entry) => ({
      ...named(pipeline[part], entry.name),
      ...named(holder[part], entry.name),
    }));
  const around = { params: merged('params'), workspaces: merged('workspaces'), tasks };
  const definitions = tasks.map((task) => takeIn(result, task, 'Task'));

  tasks.forEach((task, index) => {
    const child = takeIn(result, task, 'Pipeline');
    if (child && chain.includes(child))
      throw new Error(`Pipeline "${nameOf(child)}" refers to itself through pipelineRef, so it cannot be run.`);
    // A child run takes its metadata from its parent alone.
    const lost = child && Object.values(marksOf(child)).flatMap((marks) => Object.keys(objectOf(marks)));
    if (lost?.length) result.differences.push({ cause: 'lost-metadata', definition: child!, detail: lost.join(', ') });
    if (task.pipelineSpec) completePipeline(result, task, [...chain, child]);
    if (!task.taskSpec) return;

    const definition = definitions[index];
    const hide = (part: JsonObject): JsonObject => hideVariables(part, task, around.workspaces);
    completeTask(result, task, definition, hide);
    const renamed = definition ? isolate(task, around) : chain.at(-1) ? settleOwnTypes(task, around) : [];
    const spec = objectOf(task.taskSpec);
    declareHidden(spec);

    const owner = definition ?? chain.at(-1);
    for (const detail of unfilledFor(task, renamed, around.params, result.run, definition))
      result.differences.push({ cause: 'unfilled-variable', definition: owner!, detail });
    if (!definition) return;
    const marks = marksOf(definition);
    spec.metadata = { ...marks, labels: { ...objectOf(marks.labels), ...nameLabel(definition) } };
  });
}

/** The variables outside a Task that its TaskRun would have filled, and now cannot. */
function unfilledFor(
  task: JsonObject,
  renamed: string[],
  outer: JsonObject[],
  run: JsonObject,
  definition?: JsonObject,
): string[] {
  const { taskRunTemplate, podTemplate, taskRunSpecs, workspaces } = objectOf(run.spec);
  const own = objectsOf(taskRunSpecs).filter(({ pipelineTaskName }) => pipelineTaskName === task.name);
  // In a binding, the run's own parameters are filled in first.
  const bound = parametersUsedIn(workspaces).filter((name) => named(outer, name)?.value === undefined);
  const used = [...parametersUsedIn([taskRunTemplate ?? podTemplate ?? null, own]), ...bound];
  const values = parametersUsedIn(passedBy(task)).map((name) => named(outer, name));
  const holdsName = values.some((one) => JSON.stringify(one?.value ?? one?.default ?? '').includes(NAME.Task));
  return [
    ...renamed.filter((name) => used.includes(name)).map((name) => `$(params.${name})`),
    ...(definition && holdsName ? [NAME.Task] : []),
  ];
}

/** `definition` is the Task that `holder`'s spec came from, unless that was written inline. */
function completeTask(
  result: Embedding,
  holder: JsonObject,
  definition?: JsonObject,
  hide = (part: JsonObject) => part,
): void {
  const spec = objectOf(holder.taskSpec);
  const tell = (cause: Difference['cause'], about: JsonObject, names: Json[], declared?: Json): void => {
    for (const name of names)
      if (!named(declared, name)) result.differences.push({ cause, definition: about, detail: name as string });
  };
  const namesIn = (list?: Json): Json[] => objectsOf(list).flatMap(({ name }) => textOf(name) ?? []);
  if (definition) {
    // An inline spec need declare neither.
    tell('undeclared-parameter', definition, parametersUsedIn(spec.steps), spec.params);
    tell('undeclared-workspace', definition, namesIn(holder.workspaces), spec.workspaces);
    // A retry by reference takes the spec from the TaskRun's status, in which the first attempt has filled this.
    if (holder.retries && JSON.stringify([spec, holder.params]).includes(RETRY_COUNT))
      result.differences.push({ cause: 'counted-retries', definition, detail: RETRY_COUNT });
    Object.assign(spec, hide(without(spec, /^(params|results|description)$/)));
  }

  for (const step of objectsOf(spec.steps)) {
    // One that the cluster has would give the TaskRun's name for the embedded Task's.
    const namesTask = definition && JSON.stringify(definitionAt(step.ref)?.spec ?? '').includes(NAME.Task);
    const action = namesTask ? definitionAt(step.ref) : changedAt(step.ref);
    if (!action) continue;
    result.embedded.add(action);
    const fields = objectOf(action.spec);
    tell('undeclared-argument', action, namesIn(step.params), fields.params);
    embedAction(step, { ...action, spec: hide(definition ? withName(fields, 'Task', definition) : fields) });
  }

  // The one field of a Task that was renamed between the API versions, which a workspace may mix.
  const isBeta = result.run.apiVersion === 'tekton.dev/v1beta1';
  const [from, to] = isBeta ? ['computeResources', 'resources'] : ['resources', 'computeResources'];
  for (const container of [...objectsOf(spec.steps), ...objectsOf(spec.sidecars), objectOf(spec.stepTemplate)]) {
    if (container[from] === undefined || container[to] !== undefined) continue;
    container[to] = container[from];
    delete container[from];
  }
}
