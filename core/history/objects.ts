/** The objects that history reads, from whatever printed them. No shape is taken on trust. */
import { isObject, nameOf, objectOf, objectsOf, textOf } from '../base';
import type { Json, JsonObject, KubeObject, Pod } from '../base';
import { engineOf, ENGINES, RUN_KINDS } from '../engines';
import type { RunObject } from '../run';

/** An object as Kubernetes would give it, also where it comes from an engine's archive or its own command line. */
export const unarchived = (object: Json): Json =>
  (isObject(object) && !object.kind && ENGINES.map(({ runs }) => runs.fromArchive(object)).find(Boolean)) || object;

/** A run or a pod, with no more than history reads: a fraction of the whole, where there are thousands. */
export function trimmed(object: Json): KubeObject | undefined {
  if (!isObject(object) || !nameOf(object)) return undefined;
  if (object.kind === 'Pod') return trimPod(object as unknown as Pod);
  const run = object as unknown as RunObject;
  if (!RUN_KINDS.includes(run.kind)) return undefined;
  const slim = engineOf(run.kind).runs.trim(run);
  const { name, generateName, namespace, uid, labels, ownerReferences } = objectOf(object.metadata);
  const metadata = {
    name,
    generateName: textOf(generateName),
    namespace: textOf(namespace),
    uid: textOf(uid),
    labels: textsIn(labels),
    annotations: textsIn(slim.metadata.annotations),
    ownerReferences: objectsOf(ownerReferences).map((owner) => ({
      kind: textOf(owner.kind),
      name: textOf(owner.name),
      uid: textOf(owner.uid),
    })),
  };
  const [spec, status] = [objectOf(slim.spec as Json), slim.status];
  return { apiVersion: run.apiVersion, kind: run.kind, metadata, spec, status } as unknown as RunObject;
}

function textsIn(mapping?: Json): JsonObject {
  const fields = objectOf(mapping);
  const isClean = Object.values(fields).every((value) => typeof value === 'string');
  return isClean ? fields : Object.fromEntries(Object.entries(fields).filter(([, value]) => typeof value === 'string'));
}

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
