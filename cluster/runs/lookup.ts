// Single reads of runs, for commands that should not wait for a whole namespace to be listed.
import { groupBy, type Pod } from '../../core/base';
import { childKindsOf, isTaskOf, parentOf, RUN_KINDS, runKindOf, runsOfPod } from '../../core/engines';
import { refOf, type RunObject, type RunRef } from '../../core/run';
import { ClusterError, core, find, get, ignoring, isProblem, list, orWhyNot, resourceOf, targetOf } from '../kube';
import type { Connection } from '../kube';
import { Run } from './run';

/** Without its children, or the right to list them, the run is still there to be stopped. */
export async function withChildren(
  connection: Connection,
  object: RunObject,
  signal?: AbortSignal,
  onRefusal?: (error: ClusterError) => void,
): Promise<Run> {
  const { kind, namespace, name, uid } = refOf(object);
  const labelSelector = `${runKindOf(kind).podLabel}=${name}`;
  const lists = childKindsOf(object).map((childKind) =>
    list<RunObject>(connection, { resource: resourceOf(childKind), namespace, labelSelector }, { signal }).catch(
      (error: ClusterError) => {
        ignoring('forbidden', 'not-installed')(error);
        onRefusal?.(error);
      },
    ),
  );
  const children = (await Promise.all(lists)).flatMap((listed) => listed?.items ?? []);
  return new Run(
    object,
    children.filter((child) => parentOf(child)?.uid === uid),
  );
}

export async function getRun(connection: Connection, ref: RunRef, signal?: AbortSignal): Promise<RunObject> {
  const run = await get<RunObject>(connection, targetOf(ref), { signal });
  if (!ref.uid || ref.uid === run.metadata.uid) return run;
  throw new ClusterError('not-found', `${ref.kind} "${ref.name}" has been replaced by another run of that name.`);
}

/** What could be read of the run that a pod works for. */
export interface PodRun {
  run?: Run;
  /** Why it, or a part of it, is missing. */
  unavailable?: ClusterError;
}

/** By pod uid. Each run is read once, however many of the pods are its own. */
export async function readRunsOfPods(
  pods: Pod[],
  read: (ref: RunRef) => Promise<RunObject>,
): Promise<Map<string, PodRun>> {
  const keyOf = (ref?: RunRef): string => JSON.stringify(ref);
  const refs = new Map(pods.flatMap(runsOfPod).map((ref) => [keyOf(ref), ref]));
  const answers = new Map(
    await Promise.all([...refs].map(async ([key, ref]) => [key, await orWhyNot(read(ref))] as const)),
  );
  const owners = pods.map((pod) => runsOfPod(pod).map((ref) => answers.get(keyOf(ref))!));
  // The outermost run that could be read, with the others that the pods name as its children.
  const chains = owners.map((own) => own.filter((answer): answer is RunObject => !(answer instanceof ClusterError)));
  const runs = new Map(
    [...groupBy(chains, ([outer]) => outer?.metadata.uid ?? '')].map(([uid, group]) => [
      uid,
      uid ? new Run(group[0]![0]!, [...new Set(group.flatMap((chain) => chain.slice(1)))]) : undefined,
    ]),
  );
  return new Map(
    pods.map(({ metadata }, index) => {
      const unavailable = owners[index]!.find((answer) => answer instanceof ClusterError);
      return [metadata.uid, { run: runs.get(chains[index]![0]?.metadata.uid ?? ''), unavailable }];
    }),
  );
}

/** Lists in a namespace that does not exist are merely empty. With no right to look, nothing is said. */
export async function whyNoNamespace(
  connection: Connection,
  namespace: string,
  signal?: AbortSignal,
): Promise<ClusterError | undefined> {
  const answer = await orWhyNot(get(connection, { resource: core('namespaces'), name: namespace }, { signal }));
  const message = `Context "${connection.context}" has no namespace "${namespace}".`;
  return isProblem(answer, 'not-found') ? new ClusterError('not-found', message) : undefined;
}

/** Asks about each kind. One that is not installed or not allowed is left out, unless they all are. */
export async function acrossKinds<T>(kinds: readonly string[], ask: (kind: string) => Promise<T[]>): Promise<T[]> {
  const results = await Promise.allSettled(kinds.map(ask));
  const errors = results.flatMap((result) => (result.status === 'rejected' ? (result.reason as Error) : []));
  const serious = errors.find((error) => !isProblem(error, 'not-installed', 'forbidden'));
  if (serious) throw serious;
  if (errors.length === kinds.length) throw errors.find((error) => isProblem(error, 'forbidden')) ?? errors[0]!;
  return results.flatMap((result) => (result.status === 'fulfilled' ? result.value : []));
}

/** The newest first, without those that are one task of another. */
export async function listRuns(
  connection: Connection,
  namespace: string,
  kind?: string,
  signal?: AbortSignal,
): Promise<RunObject[]> {
  const runs = await acrossKinds(kind ? [kind] : RUN_KINDS, async (each) => {
    return (await list<RunObject>(connection, { resource: resourceOf(each), namespace }, { signal })).items;
  });
  const missing = !runs.length && (await whyNoNamespace(connection, namespace, signal));
  if (missing) throw missing;
  const uids = new Set(runs.map(({ metadata }) => metadata.uid));
  return runs
    .filter((run) => !isTaskOf(run, uids))
    .sort((a, b) => b.metadata.creationTimestamp.localeCompare(a.metadata.creationTimestamp));
}

export async function findByName(
  connection: Connection,
  namespace: string,
  name: string,
  signal?: AbortSignal,
): Promise<RunObject> {
  const found = await acrossKinds(RUN_KINDS, async (kind) => {
    const run = await find<RunObject>(connection, targetOf({ kind, namespace, name }), { signal });
    return run ? [run] : [];
  });
  const place = `in namespace "${namespace}" on context "${connection.context}"`;
  if (found.length > 1) throw new Error(`Runs of several kinds are named "${name}" ${place}. Give its kind too.`);
  if (found[0]) return found[0];
  const missing = await whyNoNamespace(connection, namespace, signal);
  throw missing ?? new ClusterError('not-found', `No run is named "${name}" ${place}.`);
}
