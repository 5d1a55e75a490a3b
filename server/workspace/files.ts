import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { posix, resolve, sep } from 'node:path';
import { MAX_FILE_BYTES } from '../../core';

/** The form in which the core holds paths: absolute, with forward slashes. */
export const canonical = (path: string): string => resolve(path).replaceAll(sep, '/');

export const isInside = (folder: string, path: string): boolean =>
  path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`);

/** A folder and those above it, nearest first. */
export function ancestors(folder: string): string[] {
  const parent = posix.dirname(folder);
  return parent === folder || parent === '.' ? [folder] : [folder, ...ancestors(parent)];
}

/** Enough to be past the limit even without a byte-order mark, so that the core refuses the file unread. */
export const MOST_BYTES = MAX_FILE_BYTES + 4;

export const decode = (bytes: Uint8Array): string => new TextDecoder().decode(bytes);

export function readText(path: string): string {
  const file = openSync(path, 'r');
  try {
    const bytes = Buffer.allocUnsafe(Math.min(fstatSync(file).size, MOST_BYTES));
    return decode(bytes.subarray(0, readSync(file, bytes)));
  } finally {
    closeSync(file);
  }
}

const ABSENT = ['ENOENT', 'ENOTDIR', 'EISDIR'];

export function readIfPresent(path: string): string | undefined {
  try {
    return readText(path);
  } catch (error) {
    if (ABSENT.includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw error;
  }
}

/** Keeps each answer until `clear` is called. */
export function remembered<T>(compute: (key: string) => T): ((key: string) => T) & { clear(): void } {
  const answers = new Map<string, T>();
  const recall = (key: string): T => {
    if (!answers.has(key)) answers.set(key, compute(key));
    return answers.get(key) as T;
  };
  return Object.assign(recall, { clear: () => answers.clear() });
}
