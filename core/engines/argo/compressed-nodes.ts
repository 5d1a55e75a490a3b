/** Above 1 MiB, Argo stores a workflow's nodes compressed. The cluster views use this too. */
import zlib from 'node:zlib';

type Inflate = (packed: Buffer, options: { maxOutputLength: number }) => Buffer;

const MAX_BYTES = 128 * 2 ** 20;

/** The nodes by id. Throws if they cannot be read. */
export function unpackNodes(compressedNodes: string): unknown {
  const packed = Buffer.from(compressedNodes, 'base64');
  const magic = packed.toString('hex', 0, 4);
  const zstd = (zlib as { zstdDecompressSync?: Inflate }).zstdDecompressSync;
  // Brotli has no magic number.
  const inflate = magic.startsWith('1f8b') ? zlib.gunzipSync : magic === '28b52ffd' ? zstd : zlib.brotliDecompressSync;
  if (!inflate) throw new Error('zstd needs Node 22.15 or later');
  return JSON.parse(inflate(packed, { maxOutputLength: MAX_BYTES }).toString());
}

/** Any object from a cluster, with `status.nodes` filled in if it is a compressed workflow. */
export function withNodes<T>(object: T): T {
  const { status } = (object ?? {}) as { status?: { compressedNodes?: unknown } | null };
  return typeof status?.compressedNodes === 'string'
    ? { ...object, status: { ...status, nodes: unpackNodes(status.compressedNodes) } }
    : object;
}
