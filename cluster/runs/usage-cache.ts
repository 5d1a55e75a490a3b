// What was measured of watched runs, kept for other processes: a file of names and numbers for each run.
import { createHash } from 'node:crypto';
import { lstatSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import envPaths from 'env-paths';
import writeFileAtomic from 'write-file-atomic';
import { objectOf, parseJson, type Json } from '../../core/base';
import { sleep } from '../kube';
import { mergeTallies, type Tally } from './usage';

export interface PodTallies {
  /** Tells it from an earlier pod of its name, which `argo retry` leaves in the same run. */
  created: number;
  containers: Map<string, Tally>;
}

/** By the name of each pod. */
export type RunTallies = Map<string, PodTallies>;

const GATHER = 100;
/** A writer needs a millisecond, so an older lock is a dead writer's. */
const STALE_LOCK = 2000;
const KEPT_MS = 30 * 24 * 3600 * 1000;
const KEPT_RUNS = 1000;
const OURS = /^[0-9a-f]{32}\.json/;

/** The format's version is in the name, so that two releases can share a machine. */
const folder = (): string =>
  join(process.env.HEADROOM_CACHE_DIR || envPaths('headroom', { suffix: '' }).cache, 'usage-v1');

const fileOf = (run: string): string =>
  join(folder(), `${createHash('sha256').update(run).digest('hex').slice(0, 32)}.json`);

const countOf = (value?: Json): number | undefined =>
  typeof value === 'number' && Number.isFinite(value) && value >= 0 ? value : undefined;

/** A file that is missing or damaged holds nothing. */
export async function readTallies(run: string): Promise<RunTallies> {
  const text = await readFile(fileOf(run), 'utf8').catch(() => '{}');
  const each = <T>(mapping: Json | undefined, read: (fields: Record<string, Json>) => T): Map<string, T> =>
    new Map(Object.entries(objectOf(mapping)).map(([name, fields]) => [name, read(objectOf(fields))]));
  return each(parseJson(text), ({ created, containers }) => ({
    created: countOf(created) ?? 0,
    containers: each(containers, ({ peak, periods, throttledPeriods }) => ({
      peak: countOf(peak),
      periods: countOf(periods),
      throttledPeriods: countOf(throttledPeriods),
    })),
  }));
}

const unsaved = new Map<string, { pods: RunTallies; saved: Promise<boolean> }>();

/** Pods that are measured together share a write. Never rejects: resolves to whether it was saved. */
export function saveTallies(run: string, pod: string, tallies: PodTallies): Promise<boolean> {
  let batch = unsaved.get(run);
  if (!batch) {
    const pods: RunTallies = new Map();
    const save = async (): Promise<boolean> => {
      await sleep(GATHER);
      unsaved.delete(run);
      await write(run, pods);
      return true;
    };
    unsaved.set(run, (batch = { pods, saved: save().catch(() => false) }));
  }
  add(batch.pods, pod, tallies);
  return batch.saved;
}

function add(pods: RunTallies, name: string, { created, containers }: PodTallies): void {
  const known = pods.get(name);
  if (known && known.created > created) return;
  const merged = new Map(known?.created === created ? known.containers : []);
  for (const [container, tally] of containers) merged.set(container, mergeTallies(merged.get(container), tally));
  pods.set(name, { created, containers: merged });
}

async function write(run: string, news: RunTallies): Promise<void> {
  const file = fileOf(run);
  mkdirSync(folder(), { recursive: true, mode: 0o700 });
  const unlock = await lock(`${file}.lock`);
  try {
    const pods = await readTallies(run);
    if (!pods.size) prune();
    for (const [name, tallies] of news) add(pods, name, tallies);
    const plain = (_: string, value: unknown): unknown => (value instanceof Map ? Object.fromEntries(value) : value);
    writeFileAtomic.sync(file, JSON.stringify(pods, plain), { fsync: false });
  } finally {
    unlock();
  }
}

/** The editor and a terminal may watch one run, and each must add to what the other wrote. */
async function lock(path: string): Promise<() => void> {
  const unlock = (): void => rmSync(path, { recursive: true, force: true });
  for (; ; await sleep(20)) {
    try {
      mkdirSync(path);
      return unlock;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
      const since = lstatSync(path, { throwIfNoEntry: false })?.mtimeMs;
      if (since !== undefined && Math.abs(Date.now() - since) > STALE_LOCK) unlock();
    }
  }
}

function prune(): void {
  const files = readdirSync(folder())
    .filter((name) => OURS.test(name))
    .map((name) => join(folder(), name))
    .map((path) => ({ path, changed: lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .sort((a, b) => b.changed - a.changed);
  for (const [index, { path, changed }] of files.entries())
    if (changed && (index >= KEPT_RUNS || Date.now() - changed > KEPT_MS))
      rmSync(path, { recursive: true, force: true });
}
