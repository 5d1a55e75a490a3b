import { isDeepStrictEqual } from 'node:util';
import { nameOf, objectOf, textOf, without, type JsonObject, type KubeObject } from '../../core/base';
import { engineOf, withReferences } from '../../core/engines';
import type { Runnable } from '../../core/protocol';
import type { RunObject } from '../../core/run';
import { ClusterError, create, find, hasStatus, ignoring, resourceOf, slim, type Connection } from '../kube';

export interface Destination {
  connection: Connection;
  namespace: string;
  signal?: AbortSignal;
}

export interface Draft {
  run: JsonObject;
  /** The spec that declares the run's parameters and workspaces, if it could be had. */
  definition?: JsonObject;
}

/** The cluster's copy of a definition. Someone who may only create runs gets undefined, and is not held up. */
async function lookUp(
  { connection, namespace, signal }: Destination,
  { kind, apiVersion }: JsonObject,
  name?: string,
): Promise<JsonObject | undefined> {
  if (!name) return undefined;
  const scope = engineOf(kind).clusterKinds.includes(kind as string) ? undefined : namespace;
  const target = { resource: resourceOf(kind as string, apiVersion), namespace: scope, name };
  return find<KubeObject & JsonObject>(connection, target, { signal }).catch(ignoring('forbidden', 'not-installed'));
}

/** The run to create for a resource and the local definitions that it uses. Only reads from the cluster. */
export async function draftRun(at: Destination, runnable: Runnable): Promise<Draft> {
  const { compares, draft } = engineOf(runnable.kind).submit;
  const local = [runnable, ...runnable.definitions].filter(({ kind }) => compares.includes(kind));
  const stored = local.map(async ({ kind, object }) => {
    const { metadata, spec } = (await lookUp(at, object, nameOf(object))) ?? {};
    return { kind, uid: textOf(objectOf(metadata).uid), isSame: isDeepStrictEqual(spec, object.spec) };
  });
  return declarationsOf(at, draft(withReferences(runnable), await Promise.all(stored), new Date()));
}

/** Finds the definition of a run: in it, or else on the cluster. */
export async function declarationsOf(at: Destination, run: JsonObject): Promise<Draft> {
  const { spec, kind = null, name } = engineOf(run.kind).submit.definitionOf(run);
  const remote = await lookUp(at, { ...run, kind }, name);
  return { run, definition: spec ?? (remote && objectOf(remote.spec)) };
}

/** A gateway's 502 or 504 says that the answer was lost, not the request. */
const mayHaveArrived = ({ problem, status }: ClusterError): boolean =>
  problem === 'timeout' || problem === 'interrupted' || status === 502 || status === 504;

/** Creates the run. If its name is taken, it gets that name with a suffix: an earlier run is never replaced. */
export async function submit({ connection, namespace, signal }: Destination, run: JsonObject): Promise<RunObject> {
  const target = { resource: resourceOf(run.kind as string, run.apiVersion), namespace };
  const post = (body: JsonObject): Promise<RunObject> =>
    create<RunObject>(connection, target, body, { signal, query: { fieldValidation: 'Strict' } }).then(slim);
  try {
    return await post(run);
  } catch (error) {
    // Trying again blindly could deploy twice.
    if (error instanceof ClusterError && mayHaveArrived(error)) {
      throw new ClusterError(error.problem, `${error.message} The run may have been created all the same.`);
    }
    const name = nameOf(run);
    if (!name || !hasStatus(error, 409) || error.body?.reason !== 'AlreadyExists') throw error;
    return post({ ...run, metadata: { ...without(run.metadata, /^name$/), generateName: `${name}-` } });
  }
}
