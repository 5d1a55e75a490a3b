import type { JsonObject, KubeObject } from '../../core/base';
import type { HistoryQuery } from '../../core/protocol';
import { list, resourceOf, type Connection } from '../kube';

/** Specs are most of an object, and say nothing about how long it took. */
const BULK = /^(pipelineSpec|taskSpec|templates|storedTemplates|provenance|annotations|inputs|outputs|results)$/;

/** The runs that `queries` select, with no more than history reads. */
export async function listPastRuns(
  connection: Connection,
  namespace: string,
  queries: HistoryQuery[],
  { signal, onProgress }: { signal: AbortSignal; onProgress: (count: number, plural: string) => void },
): Promise<JsonObject[]> {
  const lists: KubeObject[][] = [];
  for (const { kind, labelSelector } of queries) {
    const resource = resourceOf(kind);
    const onPage = (count: number): void => onProgress(count, resource.plural);
    onPage(0);
    lists.push((await list(connection, { resource, namespace, labelSelector }, { signal, onPage })).items);
  }
  signal.throwIfAborted();
  return JSON.parse(
    JSON.stringify(lists.flat(), (key, value: unknown) => (BULK.test(key) ? undefined : value)),
  ) as JsonObject[];
}
