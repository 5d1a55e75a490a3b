/** The folders that are indexed, and the files in them that are still to be read. */
import { isDiscoverable, walk, type Walk } from '../workspace/discovery';
import { parentOf } from '../workspace/files';

export interface Roots {
  /** With `shallow`, only the folder's own files count. A folder that is already covered is not added. */
  add(root: string, shallow: boolean): void;
  clear(): void;
  covers(path: string, isFolder?: boolean): boolean;
  /** Queues the files of a covered folder that has just appeared. */
  scan(folder: string): void;
  /** Queues every file again. */
  rescan(): void;
  /** The next file to read, if any is left. */
  next(): string | undefined;
  isScanning(): boolean;
}

export function createRoots(options: Walk): Roots {
  const roots = new Map<string, boolean>();
  let scans: Generator<string>[] = [];

  return {
    add(root, shallow) {
      const isCovered = [...roots].some(([known, isShallow]) =>
        isShallow ? shallow && known === root : known === root || isDiscoverable(known, root, true),
      );
      if (isCovered) return;
      roots.set(root, shallow);
      scans.push(walk(root, { ...options, shallow }));
    },
    clear() {
      roots.clear();
      scans = [];
    },
    covers: (path, isFolder = false) =>
      [...roots].some(
        ([root, shallow]) =>
          (!shallow || (!isFolder && parentOf(path) === root)) && isDiscoverable(root, path, isFolder),
      ),
    scan: (folder) => void scans.push(walk(folder, options)),
    rescan() {
      scans = [...roots].map(([root, shallow]) => walk(root, { ...options, shallow }));
    },
    next() {
      for (; scans[0]; scans.shift()) {
        const step = scans[0].next();
        if (!step.done) return step.value;
      }
      return undefined;
    },
    isScanning: () => scans.length > 0,
  };
}
