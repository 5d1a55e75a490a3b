import { nameOf, objectOf, textOf, without, type JsonObject } from '../../core/base';
import { definitionsFrom, engineOf, isStored, originLabel, withReferences, type Difference } from '../../core/engines';
import type { Runnable } from '../../core/protocol';
import type { RunObject } from '../../core/run';
import { ClusterError, create, hasStatus, resourceOf, slim } from '../kube';
import { compareDefinitions, lookUp, restrictionOn, type Destination } from './definitions';

export type { Destination };

export interface Draft {
  /** As it would be created once the files were applied. Its values are still open to change. */
  run: JsonObject;
  /** The spec that declares the run's parameters and workspaces, if it could be had. */
  definition?: JsonObject;
  /** Those that the cluster showed, and that no value changes. */
  differences: Difference[];
}

/** What would be sent for a draft with its present values. */
export interface Plan {
  run: JsonObject;
  /** The workspace's definitions: those inside the run, and those that the cluster has unchanged. */
  embedded: JsonObject[];
  referenced: JsonObject[];
  differences: Difference[];
}

/** The run to create for a resource and the local definitions that it uses. It changes nothing on the cluster. */
export async function draftRun(at: Destination, runnable: Runnable): Promise<Draft> {
  const { definitionKinds, submit } = engineOf(runnable.kind);
  const resource = withReferences(runnable);
  const own = definitionKinds.includes(runnable.kind) ? await lookUp(at, resource, nameOf(resource)) : undefined;
  const run = submit.draft(resource, textOf(objectOf(own?.metadata).uid), new Date());
  const differences = await compareDefinitions(at, run, textOf(objectOf(resource.metadata).namespace));

  const { run: sent, embedded } = embed(run);
  const setting = embedded.length ? await restrictionOn(at, sent) : undefined;
  if (setting) differences.push({ cause: 'forbidden', definition: embedded[0]!, detail: setting });
  return { ...(await declarationsOf(at, run)), differences };
}

/** Finds the definition of a run: in it, in the workspace, or else on the cluster. */
export async function declarationsOf(at: Destination, run: JsonObject): Promise<Draft> {
  const { spec, kind = null, name } = engineOf(run.kind).submit.definitionOf(run);
  const remote = spec ? undefined : await lookUp(at, { ...run, kind }, name);
  return { run, definition: spec ?? (remote && objectOf(remote.spec)), differences: [] };
}

export function planRun({ run, differences }: Draft): Plan {
  const plan = embed(run);
  return { ...plan, differences: [...differences, ...plan.differences] };
}

function embed(draft: JsonObject): Plan {
  const { run, embedded, differences } = engineOf(draft.kind).submit.embed(draft);
  const referenced = definitionsFrom(run).filter((one) => isStored(one) && !embedded.has(one));
  const marks = (definitions: JsonObject[], value: string): [string, string][] =>
    definitions.flatMap((definition) => originLabel(definition) ?? []).map((label) => [label, value]);
  const labels = Object.fromEntries([...marks(referenced, 'referenced'), ...marks([...embedded], 'embedded')]);
  const metadata = objectOf(run.metadata);
  if (Object.keys(labels).length) metadata.labels = { ...objectOf(metadata.labels), ...labels };
  return { run, embedded: [...embedded], referenced, differences };
}

/** A gateway's 502 or 504 says that the answer was lost, not the request. */
const mayHaveArrived = ({ problem, status }: ClusterError): boolean =>
  problem === 'timeout' || problem === 'interrupted' || status === 502 || status === 504;

/** Creates the run. If its name is taken, it gets that name with a suffix: an earlier run is never replaced. */
export async function submit({ connection, namespace, signal }: Destination, draft: JsonObject): Promise<RunObject> {
  const { run } = embed(draft);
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
