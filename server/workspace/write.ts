import { closeSync, ftruncateSync, openSync, statSync, writeFileSync, writeSync } from 'node:fs';

/** Writes a file whole or not at all, also on a full disk. Its links, mode and owner stay. */
export function writeWhole(path: string, data: string | Buffer): void {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats && stats.nlink > 1) return overwrite(path, Buffer.from(data), stats.size);
  // Most commands write nothing, and it takes long to load.
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  const writeFileAtomic = require('write-file-atomic') as typeof import('write-file-atomic');
  // The library's own write takes a short one for success, and would put the cut file in place.
  writeFileAtomic.sync(path, '', { tmpfileCreated: (temporary) => writeFileSync(temporary, data) });
}

/** A rename would part it from its hard links. Only the new tail needs room, so that goes first. */
function overwrite(path: string, bytes: Buffer, size: number): void {
  const file = openSync(path, 'r+');
  const put = (from: number, to: number): void => {
    for (let at = from; at < to;) at += writeSync(file, bytes, at, to - at, at);
  };
  try {
    put(size, bytes.length);
    put(0, Math.min(size, bytes.length));
    size = bytes.length;
  } finally {
    ftruncateSync(file, size);
    closeSync(file);
  }
}
