import type { Json, JsonObject } from '../../core/protocol';
import { compact, objectOf, textOf, without } from './json';

const LAST_APPLIED = /^kubectl\.kubernetes\.io\/last-applied-configuration$/;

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
