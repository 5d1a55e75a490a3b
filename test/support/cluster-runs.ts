// Puts runs on the real API server of a cluster that has no pipeline controller.
import { create, patch, PODS, resourceOf, targetOf, type Connection } from '../../cluster/kube';
import { runKindOf } from '../../core/engines';
import type { Workflow } from '../../core/engines/argo/objects';
import type { TektonRun } from '../../core/engines/tekton/objects';
import { refOf, type RunObject } from '../../core/run';
import { IMAGE } from './cluster';
import { recording } from './recordings';

/** A recorded PipelineRun, then its child runs, as they were at the end. */
export const finalObjects = (name: string): TektonRun[] =>
  recording('tekton', name)
    .final()
    .filter(({ kind }) => kind !== 'Pod');

export const watchEvents = (name: string): { t: number; object: TektonRun }[] =>
  recording('tekton', name)
    .events()
    .filter(({ object }) => object.kind !== 'Pod');

export function setStatus<T extends RunObject>(connection: Connection, run: T, status: object): Promise<T> {
  const target = { ...targetOf(refOf(run)), subresource: run.kind === 'Workflow' ? undefined : 'status' };
  return patch(connection, target, [{ op: 'add', path: '/status', value: status }]);
}

/** Returns a function that makes the cluster's copy of a recorded object match it. `prefix` keeps names apart. */
export function replayInto(
  connection: Connection,
  namespace: string,
  prefix = '',
): (recorded: RunObject) => Promise<RunObject> {
  const copies = new Map<string, RunObject>();
  return async ({ apiVersion, kind, metadata: { uid, name, labels, ownerReferences }, spec, status }) => {
    // The garbage collector would delete anything whose owner has the recorded uid.
    const owners = ownerReferences?.map((owner) => {
      const { name, uid } = copies.get(owner.uid)!.metadata;
      return { ...owner, name, uid };
    });
    const known = copies.get(uid);
    const metadata = { name: prefix + name, labels, ownerReferences: owners };
    const copy: RunObject = known
      ? await patch(connection, targetOf(refOf(known)), { spec })
      : await create(connection, { resource: resourceOf(kind), namespace }, { apiVersion, kind, metadata, spec });
    copies.set(uid, copy);
    return status ? setStatus(connection, copy, status) : copy;
  };
}

export const condition = (status: string, reason: string) => ({ conditions: [{ type: 'Succeeded', status, reason }] });

const SPECS = {
  PipelineRun: { pipelineSpec: { tasks: [{ name: 'work' }], finally: [{ name: 'release-lock' }] } },
  TaskRun: { taskRef: { name: 'work' } },
  Workflow: { entrypoint: 'work', onExit: 'release-lock', templates: [{ name: 'work', suspend: {} }] },
};

/** Creates a run and marks it as running. */
export async function startRun<T extends RunObject>(
  connection: Connection,
  namespace: string,
  kind: T['kind'],
  spec: object = {},
): Promise<T> {
  const resource = resourceOf(kind);
  const metadata = { generateName: `${kind.toLowerCase()}-` };
  const body = {
    apiVersion: `${resource.group}/${resource.version}`,
    kind,
    metadata,
    spec: { ...SPECS[kind], ...spec },
  };
  return markRunning(connection, await create<T>(connection, { resource, namespace }, body));
}

export function markRunning<T extends RunObject>(connection: Connection, run: T): Promise<T> {
  const now = new Date().toISOString();
  const status: Workflow['status'] | TektonRun['status'] =
    run.kind === 'Workflow'
      ? { phase: 'Running', startedAt: now }
      : { ...condition('Unknown', 'Running'), startTime: now };
  return setStatus(connection, run, status);
}

export function markStopped<T extends RunObject>(connection: Connection, run: T): Promise<T> {
  const status =
    run.kind === 'Workflow'
      ? { phase: 'Failed', message: "Stopped with strategy 'Stop'" }
      : condition('False', run.kind === 'TaskRun' ? 'TaskRunCancelled' : 'Cancelled');
  return setStatus(connection, run, { ...run.status, ...status });
}

/** A pod of `run` with one container, `step-run`. With no script it is never scheduled, and so stays pending. */
export async function startPod(
  connection: Connection,
  run: RunObject,
  script?: string,
  labels: object = {},
): Promise<string> {
  const { kind, namespace, name } = refOf(run);
  const { metadata } = await create<RunObject>(
    connection,
    { resource: PODS, namespace },
    {
      metadata: { generateName: `${name}-pod-`, labels: { [runKindOf(kind).podLabel]: name, ...labels } },
      spec: {
        restartPolicy: 'Never',
        terminationGracePeriodSeconds: 1,
        schedulingGates: script ? undefined : [{ name: 'example.com/hold' }],
        containers: [{ name: 'step-run', image: IMAGE, command: ['sh', '-c', script ?? 'true'] }],
      },
    },
  );
  return metadata.name;
}

export const deletePod = (connection: Connection, namespace: string, name: string): Promise<unknown> =>
  connection.json({ resource: PODS, namespace, name }, { method: 'DELETE' });

/** Marks a TaskRun as running its one step in `pod`. */
export function markStepRunning(connection: Connection, run: TektonRun, pod: string): Promise<TektonRun> {
  const steps = [{ name: 'run', container: 'step-run', running: { startedAt: new Date().toISOString() } }];
  return setStatus(connection, run, { ...run.status, podName: pod, steps });
}
