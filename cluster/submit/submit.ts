import { isDeepStrictEqual } from 'node:util';
import type { JsonObject } from '../../core/protocol';
import { create, find, slim } from '../kube/api';
import type { Connection } from '../kube/connection';
import { ClusterError, hasStatus, isProblem } from '../kube/errors';
import { argo, tekton, type KubeObject, type Resource } from '../kube/resources';
import type { RunObject } from '../runs/objects';
import { argoRun } from './argo';
import { nameOf, objectOf, textOf, without } from './json';
import { tektonRun } from './tekton';

export interface Destination {
  to: Connection;
  namespace: string;
  signal?: AbortSignal;
}

export interface Draft {
  run: JsonObject;
  /** The spec that declares the run's parameters and workspaces, if it could be had. */
  definition?: JsonObject;
}

const isArgo = ({ apiVersion }: JsonObject): boolean => textOf(apiVersion)?.startsWith('argoproj.io/') ?? false;

function resourceOf(object: JsonObject): Resource {
  const plural = `${textOf(object.kind)?.toLowerCase()}s`;
  return isArgo(object) ? argo(plural) : tekton(plural, object.apiVersion === 'tekton.dev/v1beta1' ? 'v1beta1' : 'v1');
}

/** The cluster's copy of a definition. Someone who may only create runs gets undefined, and is not held up. */
async function lookUp({ to, namespace, signal }: Destination, like: JsonObject): Promise<JsonObject | undefined> {
  const name = nameOf(like);
  if (!name) return undefined;
  const scope = like.kind === 'ClusterWorkflowTemplate' ? undefined : namespace;
  try {
    return await find<KubeObject & JsonObject>(to, { resource: resourceOf(like), namespace: scope, name }, { signal });
  } catch (error) {
    if (isProblem(error, 'forbidden', 'not-installed')) return undefined;
    throw error;
  }
}

/** The run to create for a resource and the local definitions that it uses. Only reads from the cluster. */
export async function draftRun(at: Destination, resource: JsonObject, definitions: JsonObject[]): Promise<Draft> {
  const run = isArgo(resource) ? await draftWorkflow(at, resource, definitions) : tektonRun(resource, definitions);
  return declarationsOf(at, run);
}

/** Finds the definition of a run: in it, or else on the cluster. */
export async function declarationsOf(at: Destination, run: JsonObject): Promise<Draft> {
  const spec = objectOf(run.spec);
  const embedded = spec.pipelineSpec ?? spec.taskSpec;
  if (embedded) return { run, definition: objectOf(embedded) };

  const ref = objectOf(spec.pipelineRef ?? spec.taskRef ?? spec.workflowTemplateRef);
  const template = ref.clusterScope ? 'ClusterWorkflowTemplate' : 'WorkflowTemplate';
  const kind = isArgo(run) ? template : spec.pipelineRef ? 'Pipeline' : 'Task';
  const like = { apiVersion: run.apiVersion ?? null, kind, metadata: { name: ref.name ?? null } };
  const remote = ref.resolver || (ref.kind ?? kind) !== kind ? undefined : await lookUp(at, like);
  return { run, definition: remote && objectOf(remote.spec) };
}

async function draftWorkflow(at: Destination, resource: JsonObject, definitions: JsonObject[]): Promise<JsonObject> {
  const templates = [resource, ...definitions].filter(({ kind }) => textOf(kind)?.endsWith('WorkflowTemplate'));
  const same = await Promise.all(
    templates.map(async (local) => isDeepStrictEqual((await lookUp(at, local))?.spec, local.spec)),
  );
  const cron = resource.kind === 'CronWorkflow' ? await lookUp(at, resource) : undefined;
  const cronUid = textOf(objectOf(cron?.metadata).uid);
  return argoRun(resource, definitions, { upToDate: same.every(Boolean), cronUid, now: new Date() });
}

/** A gateway's 502 or 504 says that the answer was lost, not the request. */
const mayHaveArrived = ({ problem, status, message }: ClusterError): boolean =>
  problem === 'timeout' ||
  status === 502 ||
  status === 504 ||
  (problem === 'unreachable' && message.includes('was cut'));

/** Creates the run. If its name is taken, it gets that name with a suffix: an earlier run is never replaced. */
export async function submit({ to, namespace, signal }: Destination, run: JsonObject): Promise<RunObject> {
  const post = async (body: JsonObject): Promise<RunObject> => {
    const options = { signal, query: { fieldValidation: 'Strict' } };
    return slim(await create<RunObject>(to, { resource: resourceOf(run), namespace }, body, options));
  };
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
