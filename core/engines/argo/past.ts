/** Argo's finished workflows, for history. */
import { nameOf, objectOf, textOf, without, type JsonObject } from '../../base';
import { WORKFLOW, type Workflow } from './objects';

/** Argo's command line and its server leave out the kind. */
export function fromArchive(object: JsonObject): JsonObject | undefined {
  const { phase, startedAt } = objectOf(object.status);
  return nameOf(object) && phase && startedAt
    ? { ...object, apiVersion: 'argoproj.io/v1alpha1', kind: WORKFLOW.kind }
    : undefined;
}

export function trim(run: Workflow): Workflow {
  const { metadata, spec, status } = run as unknown as Record<string, JsonObject | undefined>;
  const annotations = without(metadata?.annotations, /^(?!workflows\.argoproj\.io\/|headroom\/)/);
  const bulk = /^(templates|arguments|inputs|outputs|storedTemplates|artifactRepositoryRef|resourcesDuration)$/;
  const all = Object.entries(objectOf(status?.nodes));
  const mayHaveKill =
    status?.compressedNodes ?? all.some(([, node]) => textOf(objectOf(node).message)?.includes('OOMKilled'));
  if (mayHaveKill) return { ...run, metadata: { ...metadata, annotations } } as unknown as Workflow;
  const nodes = all.map(([id, node]) => [id, without(node, bulk)] as const);
  return {
    ...run,
    metadata: { ...metadata, annotations },
    spec: without(spec, bulk),
    status: {
      ...without(status, bulk),
      storedWorkflowTemplateSpec: without(status?.storedWorkflowTemplateSpec, bulk),
      nodes: Object.fromEntries(nodes),
    },
  } as unknown as Workflow;
}
