import { objectOf, textOf, without, withoutEmpty, type Json, type JsonObject } from '../base';

const LAST_APPLIED = /^kubectl\.kubernetes\.io\/last-applied-configuration$/;

/** The metadata for a new run of a definition, or of an earlier run. */
export function freshMetadata(source: JsonObject, carried: { labels?: Json; annotations?: Json } = {}): JsonObject {
  const { name, generateName } = objectOf(source.metadata);
  return withoutEmpty({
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
    ...withoutEmpty({
      labels: { ...objectOf(below.labels), ...objectOf(above.labels) },
      annotations: { ...without(below.annotations, LAST_APPLIED), ...objectOf(above.annotations) },
    }),
  };
}

const SERVER_FIELDS =
  /^(namespace|uid|resourceVersion|generation|creationTimestamp|deletion\w+|managedFields|selfLink)$/;

/** A run as it was written. One exported from a cluster leaves behind what became of it there, and its owner. */
export function asWritten(run: JsonObject, runAgain: (earlier: JsonObject) => JsonObject): JsonObject {
  const metadata = without(run.metadata, SERVER_FIELDS);
  if (!textOf(metadata.name) && !textOf(metadata.generateName)) metadata.generateName = 'run-';
  if (!objectOf(run.metadata).uid) return { ...without(run, /^status$/), metadata };

  const again = runAgain(run);
  const { labels, annotations } = objectOf(again.metadata);
  const { name, generateName } = metadata;
  return { ...again, metadata: withoutEmpty({ name, generateName, labels, annotations }) };
}

/** `marks` are those by which controllers record one run. On a copy they would skip it, or report it as theirs. */
export function unmarkedMetadata(earlier: JsonObject, marks: RegExp): JsonObject {
  const { labels, annotations } = objectOf(earlier.metadata);
  return freshMetadata(earlier, { labels: without(labels, marks), annotations: without(annotations, marks) });
}
