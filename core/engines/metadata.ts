import { nameOf, objectOf, parseJson, textOf, without, withoutEmpty, type Json, type JsonObject } from '../base';

const APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
const LAST_APPLIED = new RegExp(`^${APPLIED}$`);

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

/** The labels and annotations that `stored` has once `local` is applied: kubectl removes only those that it set. */
export function appliedMarks(local: JsonObject, stored: JsonObject): JsonObject {
  const { labels, annotations } = objectOf(stored.metadata);
  const last = objectOf(objectOf(parseJson(textOf(objectOf(annotations)[APPLIED]) ?? '')).metadata);
  const kept = (marks?: Json, set?: Json): JsonObject =>
    Object.fromEntries(Object.entries(objectOf(marks)).filter(([key]) => !(key in objectOf(set))));
  const others = { labels: kept(labels, last.labels), annotations: kept(annotations, last.annotations) };
  return mergeMarks(others, mergeMarks(local.metadata, undefined));
}

/** The label that says that a run came from a definition, such as `task.headroom/build`. */
export function originLabel(definition: JsonObject): string | undefined {
  const name = nameOf(definition)
    ?.slice(0, 63)
    .replace(/[-.]+$/, '');
  return name && /^[a-z\d][\w.-]*$/i.test(name)
    ? `${textOf(definition.kind)?.toLowerCase()}.headroom/${name}`
    : undefined;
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
