/** Finds the past runs of some files, and what their pods used. */
import type { Json, KubeObject } from '../../core/base';
import { runKindOf } from '../../core/engines';
import { addUsage, pastOf, trimmed, type Past } from '../../core/history';
import type { Wanted } from '../../core/protocol';
import { core, isProblem, list, resourceOf, type ClusterError, type Connection, type Selection } from '../kube';
import { acrossKinds, whyNoNamespace } from '../runs';
import { usageFromPrometheus } from './prometheus';
import { usageFromWatching } from './watched';

export interface Listed {
  objects: KubeObject[];
  /** What could not be listed. */
  notes: string[];
}

/** No label selects them all, since a run that holds its definition has none for it. */
export async function listPastRuns(
  connection: Connection,
  namespace: string,
  kinds: string[],
  { signal, onProgress }: { signal: AbortSignal; onProgress: (count: number, plural: string) => void },
): Promise<Listed> {
  const notes = new Set<string>();
  const listAll = async (selection: Selection, loss: string): Promise<KubeObject[]> => {
    const onPage = (count: number): void => onProgress(count, selection.resource.plural);
    const keep = (item: KubeObject): KubeObject => trimmed(item as unknown as Json) ?? item;
    try {
      return (await list(connection, { ...selection, namespace }, { signal, onPage, keep })).items;
    } catch (error) {
      if (isProblem(error, 'forbidden')) notes.add(`${(error as ClusterError).message} ${loss}`);
      throw error;
    }
  };

  const runs = await acrossKinds(kinds, (kind) => listAll({ resource: resourceOf(kind) }, 'They are left out.'));
  const missing = !runs.length && (await whyNoNamespace(connection, namespace, signal));
  if (missing) throw missing;
  // A kind that is only ever a task of another here still labels each pod.
  const labels = new Set(runs.map(({ kind }) => runKindOf(kind!)).map(({ podLabel }) => podLabel));
  const pods: KubeObject[][] = [];
  for (const [index, label] of [...labels].entries()) {
    const labelSelector = [label, ...[...labels].slice(0, index).map((earlier) => `!${earlier}`)].join();
    const listing = listAll({ resource: core('pods'), labelSelector }, 'Some waits then count as running time.');
    pods.push(await listing.catch((error) => (isProblem(error, 'forbidden') ? [] : Promise.reject(error as Error))));
  }
  return { objects: [runs, ...pods].flat(), notes: [...notes] };
}

export interface Measured extends Past {
  /** How many of its pods Prometheus had figures for, if it was asked. */
  scraped?: number;
}

/** `objects` are what `trimmed` gave. */
export async function measuredPast(
  objects: KubeObject[],
  wanted: Wanted,
  prometheus: string | undefined,
  signal: AbortSignal,
): Promise<Measured> {
  const past = pastOf(objects, wanted);
  const pods = [...past.pods.keys()];
  addUsage(past, await usageFromWatching(pods));
  if (prometheus === undefined) return past;
  const usage = await usageFromPrometheus(prometheus, pods, signal);
  addUsage(past, usage);
  return { ...past, scraped: usage.size };
}
