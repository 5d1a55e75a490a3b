// Plays the part of a pipeline controller, which cannot be installed here, against the real API server.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { create, patch } from '../../cluster/kube/api';
import type { Connection } from '../../cluster/kube/connection';
import { PODS } from '../../cluster/kube/resources';
import { POD_LABELS, refOf, RUN_RESOURCES, targetOf } from '../../cluster/runs/kinds';
import type { PipelineRun, RunObject, TaskRun, Workflow } from '../../cluster/runs/objects';
import { IMAGE } from './cluster';

const RECORDINGS = 'test/fixtures/tekton-runs';

/** The PipelineRun, then its TaskRuns, as they were at the end. */
export function finalObjects(recording: string): [PipelineRun, ...TaskRun[]] {
  const { items } = JSON.parse(readFileSync(join(RECORDINGS, recording, 'final.json'), 'utf8'));
  return items.filter(({ kind }: { kind: string }) => kind !== 'Pod');
}

export function watchEvents(recording: string): { t: number; object: PipelineRun | TaskRun }[] {
  const lines = readFileSync(join(RECORDINGS, recording, 'watch.jsonl'), 'utf8').split('\n');
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

export function setStatus<T extends RunObject>(to: Connection, run: T, status: T['status']): Promise<T> {
  const target = { ...targetOf(refOf(run)), subresource: run.kind === 'Workflow' ? undefined : 'status' };
  return patch(to, target, [{ op: 'add', path: '/status', value: status }]);
}

/** Returns a function that makes the cluster's copy of a recorded object match it. `prefix` keeps names apart. */
export function replayInto(
  to: Connection,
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
      ? await patch(to, targetOf(refOf(known)), { spec })
      : await create(to, { resource: RUN_RESOURCES[kind], namespace }, { apiVersion, kind, metadata, spec });
    copies.set(uid, copy);
    return status ? setStatus(to, copy, status) : copy;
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
  to: Connection,
  namespace: string,
  kind: T['kind'],
  spec: object = {},
): Promise<T> {
  const resource = RUN_RESOURCES[kind];
  const metadata = { generateName: `${kind.toLowerCase()}-` };
  const body = {
    apiVersion: `${resource.group}/${resource.version}`,
    kind,
    metadata,
    spec: { ...SPECS[kind], ...spec },
  };
  return markRunning(to, await create<T>(to, { resource, namespace }, body));
}

export function markRunning<T extends RunObject>(to: Connection, run: T): Promise<T> {
  const now = new Date().toISOString();
  const status: Workflow['status'] | PipelineRun['status'] =
    run.kind === 'Workflow'
      ? { phase: 'Running', startedAt: now }
      : { ...condition('Unknown', 'Running'), startTime: now };
  return setStatus(to, run, status);
}

export function markStopped<T extends RunObject>(to: Connection, run: T): Promise<T> {
  const status =
    run.kind === 'Workflow'
      ? { phase: 'Failed', message: "Stopped with strategy 'Stop'" }
      : condition('False', run.kind === 'TaskRun' ? 'TaskRunCancelled' : 'Cancelled');
  return setStatus(to, run, { ...run.status, ...status });
}

/** A pod of `run` with one container, `step-run`. With no script it is never scheduled, and so stays pending. */
export async function startPod(to: Connection, run: RunObject, script?: string, labels: object = {}): Promise<string> {
  const { kind, namespace, name } = refOf(run);
  const { metadata } = await create<RunObject>(
    to,
    { resource: PODS, namespace },
    {
      metadata: { generateName: `${name}-pod-`, labels: { [POD_LABELS[kind]]: name, ...labels } },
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

export const deletePod = (to: Connection, namespace: string, name: string): Promise<unknown> =>
  to.json({ resource: PODS, namespace, name }, { method: 'DELETE' });

/** Marks a TaskRun as running its one step in `pod`. */
export function markStepRunning(to: Connection, run: TaskRun, pod: string): Promise<TaskRun> {
  const steps = [{ name: 'run', container: 'step-run', running: { startedAt: new Date().toISOString() } }];
  return setStatus(to, run, { ...run.status, podName: pod, steps });
}
