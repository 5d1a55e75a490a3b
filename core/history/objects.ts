/** The objects that history reads, from whatever printed them. No shape is taken on trust. */
import { isObject, nameOf, objectOf, objectsOf, without } from '../base';
import type { Json, JsonObject, KubeObject, Pod } from '../base';
import { engineOf, ENGINES, isFinished, readRun, RUN_KINDS } from '../engines';
import { allTasks, type RunObject } from '../run';
import { killedIn } from './attempts';

/** An object as Kubernetes would give it, also where it comes from an engine's archive or its own command line. */
export const unarchived = (object: Json): Json =>
  (isObject(object) && !object.kind && ENGINES.map(({ runs }) => runs.fromArchive(object)).find(Boolean)) || object;

/**
 * A run or a pod, with no more than history reads: a tenth of the whole, where there are thousands. The
 * definition of a run with an OOM kill stays, since it holds the limit.
 */
export function trimmed(object: Json): KubeObject | undefined {
  if (!isObject(object) || !nameOf(object)) return undefined;
  if (object.kind === 'Pod') return trimPod(object as unknown as Pod);
  const run = object as unknown as RunObject;
  if (!RUN_KINDS.includes(run.kind)) return undefined;
  const slim = engineOf(run.kind).runs.trim(run);
  const given = objectOf(object.metadata);
  const metadata = {
    ...textsIn(without(given, /^(?!(name|generateName|namespace|uid)$)/)),
    labels: textsIn(given.labels),
    annotations: textsIn(slim.metadata.annotations),
    ownerReferences: objectsOf(given.ownerReferences).map(textsIn),
  };
  const assemble = ({ spec, status }: RunObject): RunObject =>
    ({ apiVersion: run.apiVersion, kind: run.kind, metadata, spec, status }) as unknown as RunObject;
  const kept = assemble(slim);
  const attempts = isFinished(kept) ? allTasks(readRun(kept).tasks).flatMap((task) => task.attempts) : [];
  return attempts.some((attempt) => killedIn(attempt).length)
    ? assemble({ ...run, spec: objectOf(object.spec) })
    : kept;
}

const textsIn = (mapping?: Json): JsonObject =>
  Object.fromEntries(Object.entries(objectOf(mapping)).filter(([, value]) => typeof value === 'string'));

function trimPod({ kind, metadata: { name, namespace, creationTimestamp }, spec, status }: Pod): Pod {
  const pick = (list: unknown, ...keys: string[]): JsonObject[] =>
    objectsOf(list as Json).map((item) => Object.fromEntries(keys.map((key) => [key, item[key]!])));
  const specs = (list: unknown): JsonObject[] => pick(list, 'name', 'resources');
  const statuses = (list: unknown): JsonObject[] => pick(list, 'name', 'state', 'imageID');
  return {
    kind,
    metadata: { name, namespace, creationTimestamp },
    spec: { containers: specs(spec?.containers), initContainers: specs(spec?.initContainers) },
    status: {
      startTime: status?.startTime,
      containerStatuses: statuses(status?.containerStatuses),
      initContainerStatuses: statuses(status?.initContainerStatuses),
    },
  } as unknown as Pod;
}
