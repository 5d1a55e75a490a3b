// The run that a pod works for, which holds its time limits and any request to stop.
import type { Allowance } from '../../core/protocol';
import type { Connection } from '../kube/connection';
import { isProblem } from '../kube/errors';
import { isFinished, POD_LABELS, runOfPod, targetOf, type RunKind } from '../runs/kinds';
import { requestedMode } from '../runs/modes';
import type { RunObject, TaskRun } from '../runs/objects';
import { timeOf } from '../runs/state';
import { TIME_LIMIT } from './outside';
import type { Pod } from './pod';

export interface Owner {
  /** The outermost run. */
  run?: RunObject;
  taskRun?: TaskRun;
  allowance?: Allowance;
}

export interface Stop {
  /** Such as "Workflow `x` was stopped". */
  what: string;
  /** Where the objects record it. */
  since?: number;
}

interface ManagedFields {
  managedFields?: { time?: string; fieldsV1?: { 'f:spec'?: Record<string, unknown> } }[];
}

export function worksFor({ metadata }: Pod, { kind, metadata: { name, uid } }: RunObject): boolean {
  const uids = [
    metadata.labels?.[`${POD_LABELS[kind]}UID`],
    metadata.ownerReferences?.find((owner) => owner.kind === kind)?.uid,
  ];
  // An earlier run may have had the same name.
  return metadata.labels?.[POD_LABELS[kind]] === name && uids.every((other) => !other || other === uid);
}

export async function readOwner(to: Connection, pod: Pod, signal: AbortSignal): Promise<Owner> {
  const ref = runOfPod(pod);
  if (!ref) return {};
  const read = async (kind: RunKind): Promise<RunObject | undefined> => {
    const name = pod.metadata.labels?.[POD_LABELS[kind]];
    if (!name) return undefined;
    try {
      // Not `get`, which drops the record of when each field was set.
      const run = await to.json<RunObject>(targetOf({ ...ref, kind, name }), { signal, timeoutMs: TIME_LIMIT });
      return worksFor(pod, run) ? run : undefined;
    } catch (error) {
      if (isProblem(error, 'not-found', 'not-installed')) return undefined;
      throw error;
    }
  };
  const [run, child] = await Promise.all([read(ref.kind), ref.kind === 'PipelineRun' ? read('TaskRun') : undefined]);
  return { run: run ?? child, taskRun: [run, child].find((object) => object?.kind === 'TaskRun') };
}

export const isCleanup = ({ metadata: { labels = {} } }: Pod): boolean =>
  labels['tekton.dev/memberOf'] === 'finally' || 'workflows.argoproj.io/on-exit' in labels;

/** The reason why this pod should no longer be running, if there is one. */
export function stopOf(pod: Pod, { run, taskRun }: Owner): Stop | undefined {
  for (const owner of [run, taskRun]) {
    if (!owner) continue;
    const title = `${owner.kind} \`${owner.metadata.name}\``;
    const mode = requestedMode(owner);
    if (mode === 'now' || (mode === 'cleanup' && !isCleanup(pod))) {
      return { what: `${title} was stopped`, since: stoppedAt(owner) };
    }
    // A PipelineRun can end while a `finally` task carries on, so only the pod's direct owner counts.
    if (owner.kind !== 'PipelineRun' && isFinished(owner)) {
      const end = owner.kind === 'Workflow' ? owner.status?.finishedAt : owner.status?.completionTime;
      return { what: `${title} ended`, since: timeOf(end) };
    }
  }
  return undefined;
}

/** The last write of whoever set the field, which is no earlier than the stop. */
function stoppedAt({ kind, metadata }: RunObject): number | undefined {
  const field = kind === 'Workflow' ? 'f:shutdown' : 'f:status';
  return timeOf((metadata as ManagedFields).managedFields?.find(({ fieldsV1 }) => fieldsV1?.['f:spec']?.[field])?.time);
}
