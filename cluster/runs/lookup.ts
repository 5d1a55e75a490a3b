// Single reads of runs, for commands that should not wait for a whole namespace to be listed.
import { find, list } from '../kube/api';
import type { Connection } from '../kube/connection';
import { ClusterError, isProblem } from '../kube/errors';
import { TASK_RUNS } from '../kube/resources';
import { parentOf, POD_LABELS, RUN_KINDS, RUN_RESOURCES, targetOf, type RunKind } from './kinds';
import type { RunObject, TaskRun } from './objects';
import { Run } from './store';

/** Without TaskRuns, or the right to list them, the run is still there to be stopped. */
export async function withChildren(to: Connection, object: RunObject, signal?: AbortSignal): Promise<Run> {
  if (object.kind !== 'PipelineRun') return new Run(object);
  const { namespace, name, uid } = object.metadata;
  try {
    const selection = { resource: TASK_RUNS, namespace, labelSelector: `${POD_LABELS.PipelineRun}=${name}` };
    const { items } = await list<TaskRun>(to, selection, { signal });
    return new Run(
      object,
      items.filter((child) => parentOf(child) === uid),
    );
  } catch (error) {
    if (isProblem(error, 'forbidden', 'not-installed')) return new Run(object);
    throw error;
  }
}

/** Asks about each kind. One that is not installed or not allowed is left out, unless they all are. */
async function acrossKinds<T>(kinds: readonly RunKind[], ask: (kind: RunKind) => Promise<T[]>): Promise<T[]> {
  const results = await Promise.allSettled(kinds.map(ask));
  const errors = results.flatMap((result) => (result.status === 'rejected' ? (result.reason as Error) : []));
  const serious = errors.find((error) => !isProblem(error, 'not-installed', 'forbidden'));
  if (serious) throw serious;
  if (errors.length === kinds.length) throw errors.find((error) => isProblem(error, 'forbidden')) ?? errors[0]!;
  return results.flatMap((result) => (result.status === 'fulfilled' ? result.value : []));
}

/** The newest first, without the TaskRuns of PipelineRuns. */
export async function listRuns(
  to: Connection,
  namespace: string,
  kind?: RunKind,
  signal?: AbortSignal,
): Promise<RunObject[]> {
  const runs = await acrossKinds(kind ? [kind] : RUN_KINDS, async (each) => {
    return (await list<RunObject>(to, { resource: RUN_RESOURCES[each], namespace }, { signal })).items;
  });
  return runs
    .filter((run) => !parentOf(run))
    .sort((a, b) => b.metadata.creationTimestamp.localeCompare(a.metadata.creationTimestamp));
}

export async function findByName(
  to: Connection,
  namespace: string,
  name: string,
  signal?: AbortSignal,
): Promise<RunObject> {
  const found = await acrossKinds(RUN_KINDS, async (kind) => {
    const run = await find<RunObject>(to, targetOf({ kind, namespace, name }), { signal });
    return run ? [run] : [];
  });
  const place = `in namespace "${namespace}" on context "${to.context}"`;
  if (found.length > 1) throw new Error(`Runs of several kinds are named "${name}" ${place}. Give its "kind".`);
  if (!found[0]) throw new ClusterError('not-found', `No run is named "${name}" ${place}.`);
  return found[0];
}
