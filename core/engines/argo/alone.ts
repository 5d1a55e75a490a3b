/** A daemon or a lifecycle hook is no part of a budget, so a workflow's plan does not say how it is retried. */
import { objectOf, objectsOf, without, type Json, type JsonObject } from '../../base';
import { allTasks, type RunObject, type Task } from '../../run';
import type { TaskAlone } from '../engine';
import { nodesOf } from './nodes';
import { templateNameOf, type Workflow, type WorkflowNode } from './objects';
import { readWorkflow } from './status';

export function taskAlone(workflow: Workflow, { id }: Task): TaskAlone | undefined {
  const nodes = nodesOf(workflow);
  if (typeof nodes === 'string') return undefined;
  const node = nodes.find((one) => one.id === id);
  const template = node && templateNameOf(node);
  if (!node || !template) return undefined;

  // A DAG goes on without a daemon once all that depends on it has started, and the status reader knows when that is.
  const failed = Object.fromEntries(nodes.map((one) => [one.id, one === node ? { ...one, phase: 'Failed' } : one]));
  const { tasks } = readWorkflow({
    ...workflow,
    status: { ...workflow.status, compressedNodes: undefined, nodes: failed },
  });
  const tolerated = allTasks(tasks).find((task) => task.id === id)?.tolerated;
  return { run: calling(workflow, node, template), tolerated };
}

/** The workflow, with the node's template as its only step and as no daemon. */
function calling(workflow: Workflow, node: WorkflowNode, template: string): RunObject {
  const { storedWorkflowTemplateSpec, storedTemplates = {} } = workflow.status ?? {};
  const spec = objectOf((storedWorkflowTemplateSpec ?? workflow.spec) as Json);
  const [, scope, name] = /^(namespaced|cluster)\/(.*)/.exec(node.templateScope ?? '') ?? [];
  const lender = name && name !== workflow.spec?.workflowTemplateRef?.name;
  const templateRef = node.templateRef ?? (lender ? { name, template, clusterScope: scope === 'cluster' } : undefined);
  const { inputs } = node as { inputs?: Json };
  const step = { name: 'alone', arguments: inputs, ...(templateRef ? { templateRef } : { template }) };
  const ordinary = (one: Json | undefined): JsonObject => without(one, /^daemon$/);
  // No template can have this name.
  const entry = { name: '(alone)', steps: [[step]] };
  return {
    ...workflow,
    spec: {
      ...without(spec, /^(workflowTemplateRef|onExit|hooks)$/),
      entrypoint: entry.name,
      templates: [...objectsOf(spec.templates).map(ordinary), entry],
    },
    status: {
      storedTemplates: Object.fromEntries(Object.entries(storedTemplates).map(([key, one]) => [key, ordinary(one)])),
    },
  };
}
