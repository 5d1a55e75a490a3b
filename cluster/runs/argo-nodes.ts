import { unpackNodes } from '../../core/engines/argo/compressed-nodes';
import { messageOf } from '../kube/errors';
import type { Workflow, WorkflowNode } from './objects';

/** A workflow's nodes, or the reason why they cannot be had. */
export function nodesOf({ status }: Workflow): WorkflowNode[] | string {
  if (status?.offloadNodeStatusVersion) {
    return "Its steps are offloaded to Argo's database, which only Argo Server can read.";
  }
  if (!status?.compressedNodes) return listOf(status?.nodes ?? {});
  try {
    return listOf(unpackNodes(status.compressedNodes) as Record<string, WorkflowNode>);
  } catch (error) {
    return `Its compressed steps cannot be read: ${messageOf(error)}`;
  }
}

/** The key is what other nodes refer to. */
const listOf = (nodes: Record<string, WorkflowNode>): WorkflowNode[] =>
  Object.entries(nodes).map(([id, node]) => ({ ...node, id, name: node.name || id }));

export function podNameOf({ metadata }: Workflow, node: WorkflowNode): string {
  const format = metadata.annotations?.['workflows.argoproj.io/pod-name-format'];
  if (format !== 'v2' || node.name === metadata.name) return node.id;
  const template = node.templateRef?.template ?? node.templateName;
  const prefix = template ? `${metadata.name}-${template}` : metadata.name;
  // A node's id ends in the same hash as its pod's name.
  return prefix.slice(0, 242) + node.id.slice(node.id.lastIndexOf('-'));
}
