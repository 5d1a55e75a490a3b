import zlib from 'node:zlib';
import { messageOf } from '../errors';
import type { Workflow, WorkflowNode } from './objects';

type Inflate = (packed: Buffer, options: { maxOutputLength: number }) => Buffer;

const MAX_BYTES = 128 * 2 ** 20;

/** A workflow's nodes, or the reason why they cannot be had. */
export function nodesOf({ status }: Workflow): WorkflowNode[] | string {
  if (status?.offloadNodeStatusVersion) {
    return "Its steps are offloaded to Argo's database, which only Argo Server can read.";
  }
  if (!status?.compressedNodes) return listOf(status?.nodes ?? {});

  const packed = Buffer.from(status.compressedNodes, 'base64');
  const inflate = inflaterFor(packed);
  if (!inflate) return 'Its steps are compressed with zstd, which needs an editor built on Node 22.15 or later.';
  try {
    const text = inflate(packed, { maxOutputLength: MAX_BYTES }).toString();
    return listOf(JSON.parse(text) as Record<string, WorkflowNode>);
  } catch (error) {
    return `Its compressed steps cannot be read: ${messageOf(error)}`;
  }
}

function inflaterFor(packed: Buffer): Inflate | undefined {
  const magic = packed.toString('hex', 0, 4);
  if (magic.startsWith('1f8b')) return zlib.gunzipSync;
  if (magic === '28b52ffd') return (zlib as { zstdDecompressSync?: Inflate }).zstdDecompressSync;
  // Brotli has no magic number.
  return zlib.brotliDecompressSync;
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
