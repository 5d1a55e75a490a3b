// Makes a Workflow from a buffer. Local templates are copied into it, so none on the cluster is written to.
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
import { asWritten, freshMetadata, mergeMarks, unmarkedMetadata } from '../metadata';
import { definitionAt, resolveTo } from '../resolved';
import type { Stored, Submitter } from '../submitter';
import { callsIn, PREFIX, templateKind } from './objects';

const INSTANCE = `${PREFIX}/controller-instanceid`;

function draft(source: JsonObject, stored: Stored[], now: Date): JsonObject {
  const cron = stored.find(({ kind }) => kind === 'CronWorkflow');
  const run = startingPoint(source, cron?.uid, now);
  // If the cluster has every local template as it stands, references can stay references.
  if (stored.every((one) => one === cron || one.isSame)) return run;

  const { workflowTemplateRef, ...own } = objectOf(run.spec);
  const base = definitionAt(workflowTemplateRef);
  if (base) {
    run.spec = mergeSpecs(objectOf(copyOf(base).spec), own);
    run.metadata = mergeMarks(objectOf(base.spec).workflowMetadata, run.metadata);
  }
  importTemplates(objectOf(run.spec), base);
  return run;
}

const MARKS = /^workflows\.argoproj\.io\/(creator|actor|action$|phase$|completed$|workflow-archiving-status$)/;

/** What `argo resubmit` sends. */
function again(earlier: JsonObject): JsonObject {
  const { apiVersion = null, kind = null, spec, metadata } = copyOf(earlier);
  const fresh = unmarkedMetadata(earlier, MARKS);
  const labels = { ...objectOf(fresh.labels), [`${PREFIX}/resubmitted-from-workflow`]: nameOf(earlier) ?? null };
  const { ownerReferences } = objectOf(metadata);
  // Old releases terminated a workflow by setting its deadline to zero.
  const stops = objectOf(spec).activeDeadlineSeconds === 0 ? /^(shutdown|activeDeadlineSeconds)$/ : /^shutdown$/;
  return {
    apiVersion,
    kind,
    metadata: withoutEmpty({ ...fresh, labels, ownerReferences }),
    spec: without(spec, stops),
  };
}

/** What `argo submit` sends for a Workflow, and `argo submit --from` for the other kinds. */
function startingPoint(source: JsonObject, cronUid: string | undefined, now: Date): JsonObject {
  const resource = copyOf(source);
  if (resource.kind === 'Workflow') return asWritten(resource, again);
  const { apiVersion = null, kind = null } = resource;
  const name = nameOf(resource);
  const spec = objectOf(resource.spec);
  const instance = objectOf(objectOf(resource.metadata).labels)[INSTANCE];
  const run = (label: string, body: Json, annotations?: JsonObject): JsonObject => {
    const labels = withoutEmpty({ [`${PREFIX}/${label}`]: name, [INSTANCE]: instance });
    return { apiVersion, kind: 'Workflow', metadata: freshMetadata(resource, { labels, annotations }), spec: body };
  };

  if (kind !== 'CronWorkflow') {
    const clusterScope = kind === 'ClusterWorkflowTemplate' || undefined;
    const body = name ? { workflowTemplateRef: resolveTo(withoutEmpty({ name, clusterScope }), source) } : spec;
    return run(clusterScope ? 'cluster-workflow-template' : 'workflow-template', body);
  }
  const scheduled = { [`${PREFIX}/scheduled-time`]: now.toISOString().replace(/\.\d+/, '') };
  const workflow = run('cron-workflow', objectOf(spec.workflowSpec), scheduled);
  const owner = { apiVersion, kind, name: name ?? null, controller: true, blockOwnerDeletion: true };
  workflow.metadata = withoutEmpty({
    ...mergeMarks(spec.workflowMetadata, workflow.metadata),
    finalizers: objectOf(spec.workflowMetadata).finalizers,
    ownerReferences: cronUid && [{ ...owner, uid: cronUid }],
  });
  return workflow;
}

/** The lists that Argo's strategic merge joins by a key. Every other list is replaced. */
const BY_NAME = 'templates tasks parameters artifacts volumes imagePullSecrets env initContainers sidecars'.split(' ');
const MERGE_KEYS = new Map([
  ...BY_NAME.map((list) => [list, 'name'] as const),
  ['tolerations', 'key'],
  ['hostAliases', 'ip'],
]);

function mergeSpecs(base: JsonObject, own: JsonObject): JsonObject {
  const hooks = { ...objectOf(base.hooks), ...objectOf(own.hooks) };
  return { ...objectOf(merge(base, own)), ...withoutEmpty({ hooks }) };
}

function merge(base: Json | undefined, own: Json, field = ''): Json {
  const key = MERGE_KEYS.get(field);
  if (key && Array.isArray(base) && Array.isArray(own)) {
    const twin = (list: Json, item: JsonObject): JsonObject | undefined =>
      objectsOf(list).find((other) => other[key] === item[key]);
    const added = objectsOf(own).filter((item) => !twin(base, item));
    return [...objectsOf(base).map((item) => merge(item, twin(own, item) ?? {})), ...added];
  }
  if (own !== objectOf(own)) return own;
  const merged = { ...objectOf(base) };
  if ('name' in own) resolveTo(merged, definitionAt(own));
  // A parameter has its value from one place only.
  if ('value' in own) delete merged.valueFrom;
  if ('valueFrom' in own) delete merged.value;
  for (const [name, value] of Object.entries(own)) merged[name] = merge(merged[name], value, name);
  return merged;
}

/** Everything in a template or spec that can call a template. */
function callersIn(holder: JsonObject): JsonObject[] {
  const calls = callsIn(holder) as JsonObject[];
  const hooks = [holder, ...calls].flatMap(({ hooks }) => objectsOf(Object.values(objectOf(hooks))));
  return [...calls, ...hooks, ...calls.flatMap(({ inline }) => (inline ? callersIn(objectOf(inline)) : []))];
}

/** Turns each `templateRef` to a local definition into a call of a copy. `base` is the one already merged in. */
function importTemplates(spec: JsonObject, base?: JsonObject): void {
  const templates = objectsOf(spec.templates);
  // Two files may each mean another definition by the same name.
  const definitions = new Map<JsonObject, number>();
  const idOf = (definition: JsonObject, template?: Json): string => {
    if (!definitions.has(definition)) definitions.set(definition, definitions.size);
    return JSON.stringify([definitions.get(definition), template]);
  };
  const names = new Map<string, string>();
  if (base)
    for (const { name } of objectsOf(objectOf(base.spec).templates)) names.set(idOf(base, name), name as string);

  const bring = (definition: JsonObject, name: string): string => {
    const known = names.get(idOf(definition, name));
    if (known) return known;
    const template = named(objectOf(definition.spec).templates, name);
    if (!template) throw new Error(`${definition.kind as string} "${nameOf(definition)}" has no template "${name}".`);
    let free = name;
    for (let n = 2; named(templates, free); n++) free = `${name}-${n}`;
    names.set(idOf(definition, name), free);
    const copy = { ...copyOf(template), name: free };
    templates.push(copy);
    spec.templates = templates;
    link(copy, definition);
    return free;
  };

  // A name that is worked out at run time could be any of the definition's, so all must come, and keep their names.
  const bringCalled = (definition: JsonObject, name: string): string => {
    if (!name.includes('{{')) return bring(definition, name);
    for (const one of objectsOf(objectOf(definition.spec).templates).flatMap(({ name }) => textOf(name) ?? [])) {
      if (bring(definition, one) === one) continue;
      const advice = `Rename one of them, or apply "${nameOf(definition)}" to the cluster first.`;
      throw new Error(`Two templates are named "${one}", and ${name} could mean either. ${advice}`);
    }
    return name;
  };

  const link = (holder: JsonObject, home?: JsonObject): void => {
    for (const caller of callersIn(holder)) {
      for (const field of ['template', 'onExit']) {
        const name = textOf(caller[field]);
        if (home && name) caller[field] = bringCalled(home, name);
      }
      const [definition, name] = [definitionAt(caller.templateRef), textOf(objectOf(caller.templateRef).template)];
      if (!definition || !name) continue;
      caller.template = bringCalled(definition, name);
      delete caller.templateRef;
    }
  };
  for (const holder of [spec, ...templates]) link(holder);
}

export const submit: Submitter = {
  compares: ['WorkflowTemplate', 'ClusterWorkflowTemplate', 'CronWorkflow'],
  draft,
  again,
  definitionOf({ spec }) {
    const { name, clusterScope } = objectOf(objectOf(spec).workflowTemplateRef);
    return { kind: templateKind(clusterScope), name: textOf(name) };
  },
  parametersIn: (spec) => objectsOf(objectOf(spec.arguments).parameters),
  setParameters(spec, parameters) {
    // Argo refuses an argument that has only a default.
    for (const entry of parameters) if (!entry.valueFrom && entry.default !== undefined) entry.value ??= entry.default;
    spec.arguments = { ...objectOf(spec.arguments), parameters };
  },
  hasTypes: false,
};
