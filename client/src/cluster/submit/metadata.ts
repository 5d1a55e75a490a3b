import type { Json, JsonObject } from '../../../../server/src/protocol';
import { compact, objectOf, textOf, without } from './json';

const LAST_APPLIED = /^kubectl\.kubernetes\.io\/last-applied-configuration$/;
const SERVER_FIELDS =
  /^(namespace|uid|resourceVersion|generation|creationTimestamp|deletion\w+|managedFields|selfLink|ownerReferences)$/;

/** A run as it was written, less what only an object exported from a cluster has. */
export function asWritten(run: JsonObject): JsonObject {
  const metadata = without(run.metadata, SERVER_FIELDS);
  if (!textOf(metadata.name) && !textOf(metadata.generateName)) metadata.generateName = 'run-';
  return { ...without(run, /^status$/), metadata };
}

/** The metadata for a new run of a definition, or of an earlier run. */
export function freshMetadata(source: JsonObject, carried: { labels?: Json; annotations?: Json } = {}): JsonObject {
  const { name, generateName } = objectOf(source.metadata);
  return compact({
    generateName: textOf(generateName) ?? `${textOf(name) ?? 'run'}-`,
    labels: objectOf(carried.labels),
    annotations: without(carried.annotations, LAST_APPLIED),
  });
}

/** The labels and annotations of `under`, overridden by those of `over`. */
export function mergeMarks(under: Json | undefined, over: Json | undefined): JsonObject {
  const [below, above] = [objectOf(under), objectOf(over)];
  return {
    ...above,
    ...compact({
      labels: { ...objectOf(below.labels), ...objectOf(above.labels) },
      annotations: { ...without(below.annotations, LAST_APPLIED), ...objectOf(above.annotations) },
    }),
  };
}
