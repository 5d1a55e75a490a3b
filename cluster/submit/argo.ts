// Makes a Workflow from a buffer. Local templates are copied into it, so none on the cluster is written to.
import type { Json, JsonObject } from '../../core/protocol';
import { asWritten } from './again';
import { compact, copyOf, findDefinition, named, nameOf, objectOf, objectsOf, textOf } from './json';
import { freshMetadata, mergeMarks } from './metadata';

const PREFIX = 'workflows.argoproj.io';
const INSTANCE = `${PREFIX}/controller-instanceid`;

export interface ArgoCluster {
  /** Whether the cluster has every local template as it stands, so that references can stay references. */
  upToDate: boolean;
  /** The uid of the CronWorkflow being run, if the cluster has it. */
  cronUid?: string;
  now: Date;
}

export function argoRun(source: JsonObject, definitions: JsonObject[], cluster: ArgoCluster): JsonObject {
  const resource = copyOf(source);
  const run = startingPoint(resource, cluster);
  if (cluster.upToDate) return run;

  const local = [resource, ...definitions];
  const { workflowTemplateRef, ...own } = objectOf(run.spec);
  const base = templateFor(objectOf(workflowTemplateRef), local);
  if (base) {
    run.spec = mergeSpecs(objectOf(base.spec), own);
    run.metadata = mergeMarks(objectOf(base.spec).workflowMetadata, run.metadata);
  }
  importTemplates(objectOf(run.spec), local, base);
  return run;
}

/** What `argo submit` sends for a Workflow, and `argo submit --from` for the other kinds. */
function startingPoint(resource: JsonObject, { cronUid, now }: ArgoCluster): JsonObject {
  if (resource.kind === 'Workflow') return asWritten(resource);
  const { apiVersion = null, kind = null } = resource;
  const name = nameOf(resource);
  const spec = objectOf(resource.spec);
  const instance = objectOf(objectOf(resource.metadata).labels)[INSTANCE];
  const run = (label: string, body: Json, annotations?: JsonObject): JsonObject => {
    const labels = compact({ [`${PREFIX}/${label}`]: name, [INSTANCE]: instance });
    return { apiVersion, kind: 'Workflow', metadata: freshMetadata(resource, { labels, annotations }), spec: body };
  };

  if (kind !== 'CronWorkflow') {
    const clusterScope = kind === 'ClusterWorkflowTemplate' || undefined;
    const body = name ? { workflowTemplateRef: compact({ name, clusterScope }) } : spec;
    return run(clusterScope ? 'cluster-workflow-template' : 'workflow-template', body);
  }
  const scheduled = { [`${PREFIX}/scheduled-time`]: now.toISOString().replace(/\.\d+/, '') };
  const workflow = run('cron-workflow', objectOf(spec.workflowSpec), scheduled);
  const owner = { apiVersion, kind, name: name ?? null, controller: true, blockOwnerDeletion: true };
  workflow.metadata = compact({
    ...mergeMarks(spec.workflowMetadata, workflow.metadata),
    finalizers: objectOf(spec.workflowMetadata).finalizers,
    ownerReferences: cronUid && [{ ...owner, uid: cronUid }],
  });
  return workflow;
}

const templateFor = ({ name, clusterScope }: JsonObject, local: JsonObject[]): JsonObject | undefined =>
  findDefinition(local, clusterScope ? 'ClusterWorkflowTemplate' : 'WorkflowTemplate', name);

/** The lists that Argo's strategic merge joins by a key. Every other list is replaced. */
const BY_NAME = 'templates tasks parameters artifacts volumes imagePullSecrets env initContainers sidecars'.split(' ');
const MERGE_KEYS = new Map([
  ...BY_NAME.map((list) => [list, 'name'] as const),
  ['tolerations', 'key'],
  ['hostAliases', 'ip'],
]);

function mergeSpecs(base: JsonObject, own: JsonObject): JsonObject {
  const hooks = { ...objectOf(base.hooks), ...objectOf(own.hooks) };
  return { ...objectOf(merge(base, own)), ...compact({ hooks }) };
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
  // A parameter has its value from one place only.
  if ('value' in own) delete merged.valueFrom;
  if ('valueFrom' in own) delete merged.value;
  for (const [name, value] of Object.entries(own)) merged[name] = merge(merged[name], value, name);
  return merged;
}

/** Everything in a template or spec that can call a template. */
function callersIn(holder: JsonObject): JsonObject[] {
  const steps = Array.isArray(holder.steps) ? holder.steps.flatMap((group) => objectsOf(group)) : [];
  const calls = [...steps, ...objectsOf(objectOf(holder.dag).tasks)];
  const hooks = [holder, ...calls].flatMap(({ hooks }) => objectsOf(Object.values(objectOf(hooks))));
  return [...calls, ...hooks, ...calls.flatMap(({ inline }) => (inline ? callersIn(objectOf(inline)) : []))];
}

/** Turns each `templateRef` to a local definition into a call of a copy. `base` is the one already merged in. */
function importTemplates(spec: JsonObject, local: JsonObject[], base?: JsonObject): void {
  const templates = objectsOf(spec.templates);
  const idOf = (definition: JsonObject, template?: Json): string =>
    JSON.stringify([definition.kind, nameOf(definition), template]);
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
      const ref = objectOf(caller.templateRef);
      const [definition, name] = [templateFor(ref, local), textOf(ref.template)];
      if (!definition || !name) continue;
      caller.template = bringCalled(definition, name);
      delete caller.templateRef;
    }
  };
  for (const holder of [spec, ...templates]) link(holder);
}
