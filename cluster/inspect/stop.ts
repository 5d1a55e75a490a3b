// Whether a pod should no longer be running.
import { code, objectOf, timeOf, type Json, type Pod } from '../../core/base';
import { childKindsOf, isFinished, purposeOf, readRun, requestedMode, runKindOf, worksFor } from '../../core/engines';
import { refOf, type RunObject } from '../../core/run';
import type { Run } from '../runs';

export interface Stop {
  /** Such as "Workflow `x` was stopped". */
  what: string;
  /** Where the objects record it. */
  since?: number;
}

export function stopOf(pod: Pod, run: Run | undefined): Stop | undefined {
  const purpose = purposeOf(pod);
  if (!run || purpose === 'housekeeping') return undefined;
  const owners = [run.object, ...run.children.filter((child) => worksFor(pod, refOf(child)))];
  for (const owner of owners) {
    const title = `${owner.kind} ${code(owner.metadata.name)}`;
    const mode = requestedMode(owner);
    if (mode === 'now' || (mode === 'cleanup' && !purpose))
      return { what: `${title} was stopped`, since: stoppedAt(owner) };
    // A run can end while one of its children carries on, so only the pod's direct owner counts.
    if (!childKindsOf(owner).length && isFinished(owner)) return { what: `${title} ended`, since: readRun(owner).end };
  }
  return undefined;
}

/** The last write of whoever set the field, which is no earlier than the stop. */
function stoppedAt({ kind, metadata }: RunObject): number | undefined {
  const field = `f:${runKindOf(kind).stopField}`;
  return timeOf(
    metadata.managedFields?.find(({ fieldsV1 }) => objectOf(objectOf(fieldsV1 as Json)['f:spec'])[field])?.time,
  );
}
