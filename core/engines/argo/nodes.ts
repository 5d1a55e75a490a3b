/** A workflow's nodes, which above 1 MiB are stored compressed. */
import { brotliDecompressSync, gunzipSync } from 'node:zlib';
import { Decompress } from 'fzstd';
import { messageOf } from '../../base';
import { PREFIX, templateNameOf, type Workflow, type WorkflowNode } from './objects';

const MAX_BYTES = 128 * 2 ** 20;

/** The nodes, or the reason why they cannot be had. */
export function nodesOf({ status }: Workflow): WorkflowNode[] | string {
  if (status?.offloadNodeStatusVersion)
    return "Its steps are offloaded to Argo's database, which only Argo Server can read.";
  let nodes = status?.nodes ?? {};
  try {
    if (status?.compressedNodes) nodes = unpack(Buffer.from(status.compressedNodes, 'base64'));
  } catch (error) {
    return `Its compressed steps cannot be read: ${messageOf(error)}`;
  }
  // The key is what other nodes refer to.
  return Object.entries(nodes).map(([id, node]) => ({ ...node, id, name: node.name || id }));
}

function unpack(packed: Buffer): Record<string, WorkflowNode> {
  const magic = packed.toString('hex', 0, 4);
  // Brotli has no magic number.
  const inflate = magic.startsWith('1f8b') ? gunzipSync : magic === '28b52ffd' ? unzstd : brotliDecompressSync;
  return JSON.parse(inflate(packed, { maxOutputLength: MAX_BYTES }).toString()) as Record<string, WorkflowNode>;
}

/** Node has this only from 22.15. */
function unzstd(packed: Buffer, { maxOutputLength }: { maxOutputLength: number }): Buffer {
  const chunks: Buffer[] = [];
  new Decompress((chunk) => {
    if ((maxOutputLength -= chunk.length) < 0) throw new Error('they are too large');
    chunks.push(Buffer.from(chunk));
  }).push(packed, true);
  return Buffer.concat(chunks);
}

/** A workflow that had to queue for a lock lacks the annotation, and has the controller's default of v2. */
export function podNameOf({ metadata }: Workflow, node: WorkflowNode): string {
  if (metadata.annotations?.[`${PREFIX}/pod-name-format`] === 'v1' || node.name === metadata.name) return node.id;
  const template = templateNameOf(node);
  const prefix = template ? `${metadata.name}-${template}` : metadata.name;
  // A node's id ends in the same hash as its pod's name.
  return prefix.slice(0, 242) + node.id.slice(node.id.lastIndexOf('-'));
}
