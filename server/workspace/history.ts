/** The history file on disk. */
import { existsSync, lstatSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { messageOf } from '../../core/base';
import { formatHistory, HISTORY_FILE, MAX_HISTORY_BYTES, merge, readHistory, runsIn } from '../../core/history';
import type { Series } from '../../core/history';
import { childOf, decode, parentOf } from './files';
import { writeWhole } from './write';

export interface HistoryFile {
  path: string;
  series: Series[];
  lineBreak?: string;
  /** Why it cannot be used. */
  error?: string;
}

const TOO_LARGE = `larger than the limit of ${MAX_HISTORY_BYTES / 2 ** 20} MiB`;

/** The nearest one within the repository. */
export function nearestHistoryFile(folder: string): string | undefined {
  const [path, parent] = [childOf(folder, HISTORY_FILE), parentOf(folder)];
  if (existsSync(path)) return path;
  return parent === folder || existsSync(childOf(folder, '.git')) ? undefined : nearestHistoryFile(parent);
}

/** One that is not there is empty. */
export function readHistoryFile(path: string): HistoryFile {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats && !stats.isFile()) return { path, series: [], error: 'It is not a regular file.' };
    if (stats && stats.size > MAX_HISTORY_BYTES) return { path, series: [], error: `It is ${TOO_LARGE}.` };
    const text = stats ? decode(readFileSync(path)) : '';
    const series = readHistory(text);
    if (typeof series === 'string') return { path, series: [], error: series };
    return { path, series, lineBreak: /\r?\n/.exec(text)?.[0] };
  } catch (error) {
    return { path, series: [], error: `It cannot be read: ${messageOf(error)}` };
  }
}

/** Writes it whole or not at all. Gives the number of runs that are new to it, or why it was left as it was. */
export function addToHistoryFile(path: string, added: Series[]): number | string {
  try {
    return whileLocked(`${path}.lock`, () => addTo(path, added));
  } catch (failure) {
    return `It cannot be written: ${messageOf(failure)}`;
  }
}

/** A writer holds the lock for a second or so. One this old was left by a writer that was killed. */
const STALE_LOCK_MS = 20_000;

/** Two writers at once would each leave out the other's runs. As with git, only a person removes another's lock. */
function whileLocked<T>(lock: string, act: () => T): T {
  for (;;) {
    try {
      writeFileSync(lock, '', { flag: 'wx' });
      break;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    }
    const since = lstatSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Math.abs(Date.now() - since) > STALE_LOCK_MS)
      throw new Error(`${HISTORY_FILE}.lock is beside it. If no other Headroom is running, delete that.`);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
  }
  try {
    return act();
  } finally {
    rmSync(lock, { force: true });
  }
}

function addTo(path: string, added: Series[]): number | string {
  const { series, lineBreak, error } = readHistoryFile(path);
  if (error) return error;
  const merged = merge(series, added);
  const text = formatHistory(merged, lineBreak);
  if (Buffer.byteLength(text) > MAX_HISTORY_BYTES) return `It would be ${TOO_LARGE}. Give each team's folder its own.`;
  if (text !== formatHistory(series, lineBreak)) writeWhole(path, text);
  const known = runsIn(series);
  return [...runsIn(merged)].filter((run) => !known.has(run)).length;
}
