// What was measured of watched runs, kept for later commands. Each process has its own file for a run, so two that
// watch the same run need no lock.
import { createHash, randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import envPaths from 'env-paths';
import writeFileAtomic from 'write-file-atomic';
import { groupBy, objectOf, objectsOf, parseJson, textOf, type Json } from '../../core/base';
import { sleep } from '../kube';
import { mergeTallies, type Tally } from './usage';

/** The times, on the cluster's clock, tell it from another pod of its name: `argo retry` makes one in the same run. */
export interface Measured extends Tally {
  pod: string;
  container: string;
  /** When the pod was created. */
  created: number;
  /** The latest time at which the container is known to have run. */
  seen: number;
}

/** For the pods that are measured together to share a write. */
const GATHER = 100;
const KEPT = { files: 1000, ms: 30 * 24 * 3_600_000, containers: 10_000 };
const WRITER = randomBytes(4).toString('hex');
/** Also the temporary file of a writer that was killed. */
const OURS = /^[0-9a-f]{32}-[0-9a-f]{8}\.json/;

/** The format's version is in the name, so that two releases can share a machine. */
const folder = (): string =>
  join(process.env.HEADROOM_CACHE_DIR || envPaths('headroom', { suffix: '' }).cache, 'usage-v1');

const hashOf = (run: string): string => createHash('sha256').update(run).digest('hex').slice(0, 32);

/** By the uid of each run. A container can come once from each process. What is missing or damaged holds nothing. */
export async function readMeasured(runs: Iterable<string>): Promise<Map<string, Measured[]>> {
  const names = (await readdir(folder()).catch(() => [])).filter((name) => OURS.test(name) && name.endsWith('.json'));
  const files = groupBy(names, (name) => name.split('-')[0]!);
  const read = (name: string): Promise<Measured[]> => readFile(join(folder(), name), 'utf8').then(parse, () => []);
  const found = new Map<string, Measured[]>();
  for (const run of runs) found.set(run, (await Promise.all((files.get(hashOf(run)) ?? []).map(read))).flat());
  return found;
}

function parse(text: string): Measured[] {
  const countOf = (value?: Json): number | undefined =>
    typeof value === 'number' && Number.isFinite(value) && value >= 0 ? value : undefined;
  return objectsOf(objectOf(parseJson(text)).containers).flatMap((fields) => {
    const [pod, container] = [fields.pod, fields.container].map(textOf);
    const [created, seen] = [fields.created, fields.seen].map(countOf);
    const [peak, periods, throttledPeriods] = [fields.peak, fields.periods, fields.throttledPeriods].map(countOf);
    const doubted = fields.doubted === true || undefined;
    return pod && container && created && seen
      ? { pod, container, created, seen, peak, doubted, periods, throttledPeriods }
      : [];
  });
}

const unsaved = new Map<string, { news: Measured[]; saved: Promise<boolean> }>();

/** Never rejects: resolves to whether it was saved. */
export function saveMeasured(run: string, measured: Measured[]): Promise<boolean> {
  let batch = unsaved.get(run);
  if (!batch) {
    const news: Measured[] = [];
    const save = async (): Promise<boolean> => {
      await sleep(GATHER);
      unsaved.delete(run);
      write(run, news);
      return true;
    };
    unsaved.set(run, (batch = { news, saved: save().catch(() => false) }));
  }
  batch.news.push(...measured);
  return batch.saved;
}

/** Synchronous, so that this process's own writes cannot overlap. */
function write(run: string, news: Measured[]): void {
  const file = join(folder(), `${hashOf(run)}-${WRITER}.json`);
  mkdirSync(folder(), { recursive: true, mode: 0o700 });
  const known = existsSync(file) ? parse(readFileSync(file, 'utf8')) : undefined;
  const same = groupBy([...(known ?? []), ...news], ({ pod, container, created }) => `${pod}/${container}/${created}`);
  const containers = [...same.values()]
    .map((all) => all.reduce((a, b) => ({ ...a, seen: Math.max(a.seen, b.seen), ...mergeTallies(a, b) })))
    .slice(-KEPT.containers);
  writeFileAtomic.sync(file, JSON.stringify({ containers }), { fsync: false });
  if (!known) prune();
}

function prune(): void {
  const files = readdirSync(folder(), { withFileTypes: true })
    .filter((entry) => entry.isFile() && OURS.test(entry.name))
    .map(({ name }) => join(folder(), name))
    .map((path) => ({ path, changed: statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .sort((a, b) => b.changed - a.changed);
  for (const [index, { path, changed }] of files.entries())
    if (index >= KEPT.files || Date.now() - changed > KEPT.ms) rmSync(path, { force: true });
}
