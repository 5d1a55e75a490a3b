import { closeSync, fstatSync, openSync, readSync, statSync } from 'node:fs';
import native from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { MAX_FILE_BYTES } from '../../core';

/**
 * The form in which the core holds paths: absolute, with forward slashes. A drive or a host is in lower case, as VS Code
 * writes it, and only `/` and `c:/` end in a slash.
 */
export function canonical(path: string, paths = native): string {
  return paths
    .resolve(path)
    .replaceAll(paths.sep, '/')
    .replace(/^[a-z]:|^\/\/[^/]+/i, (start) => start.toLowerCase())
    .replace(/^(\/\/.+)\/$/, '$1');
}

// Not `posix.join` and `posix.dirname`, which spoil `//wsl.localhost/Ubuntu` and climb from `c:` to the working folder.
export const childOf = (folder: string, name: string): string => (folder.endsWith('/') ? folder : `${folder}/`) + name;

/** A root is its own parent. */
export function parentOf(path: string): string {
  const root = /^(\/\/[^/]+\/[^/]+|([a-z]:)?\/)/i.exec(path)?.[0] ?? path.split('/', 1)[0]!;
  return path.slice(0, Math.max(root.length, path.lastIndexOf('/')));
}

export const isInside = (folder: string, path: string): boolean =>
  path === folder || path.startsWith(childOf(folder, ''));

/** A folder and those above it, nearest first. */
export function ancestors(folder: string): string[] {
  const parent = parentOf(folder);
  return parent === folder ? [folder] : [folder, ...ancestors(parent)];
}

/** Enough to be past the limit even in UTF-16, so that the core refuses the file unread. */
export const MOST_BYTES = 2 * MAX_FILE_BYTES + 4;

/** UTF-8, unless a byte-order mark says UTF-16, as PowerShell's `>` writes. */
export const decode = (bytes: Uint8Array): string => legacyHookDecode(bytes);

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
    // Most are not, and an exception is slow.
    return statSync(path, { throwIfNoEntry: false }) && readText(path);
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
