// Makes a Workflow from a buffer. It refers to its templates, and `embed` then puts in those that have changed.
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
import type { Submitter } from '../submitter';
import { embed } from './embed';
import { PREFIX, templateKind } from './objects';

const INSTANCE = `${PREFIX}/controller-instanceid`;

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
function draft(source: JsonObject, cronUid: string | undefined, now: Date): JsonObject {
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

/** From 4.0 the cluster may return each group of steps as `{steps: […]}`. */
const defaults = (mapping: JsonObject): JsonObject =>
  Array.isArray(mapping.steps)
    ? { ...mapping, steps: mapping.steps.map((group) => objectOf(group).steps ?? group) }
    : mapping;

/** The settings are one YAML text under `config`, or one for each key. */
function forbids(data: Record<string, string>, run: JsonObject): string | undefined {
  const mode = /^[^#\n]*\btemplateReferencing\W+(Strict|Secure)/m.exec(data.workflowRestrictions ?? data.config ?? '');
  return mode && !objectOf(run.spec).workflowTemplateRef ? `templateReferencing: ${mode[1]}` : undefined;
}

export const submit: Submitter = {
  draft,
  embed,
  namespaceOf: (_, own) => own,
  defaults,
  passesMetadata: false,
  restriction: { configMap: 'workflow-controller-configmap', namespaces: ['argo', 'argo-workflows'], forbids },
  again,
  definitionOf({ spec }) {
    const reference = objectOf(objectOf(spec).workflowTemplateRef);
    const local = definitionAt(reference);
    return {
      spec: local && objectOf(local.spec),
      kind: templateKind(reference.clusterScope),
      name: textOf(reference.name),
    };
  },
  parametersIn: (spec) => objectsOf(objectOf(spec.arguments).parameters),
  setParameters(spec, given, defaults) {
    // Argo refuses an argument that has only a default.
    const parameters = [
      ...given.map((entry) => ({ ...entry, ...named(defaults, entry.name) })),
      ...defaults.filter(({ name }) => !named(given, name)),
    ];
    if (parameters.length) spec.arguments = { ...objectOf(spec.arguments), parameters };
  },
  hasTypes: false,
};
