/** Lets a run be drafted from the references that the project resolved, with no second look-up by name. */
import { copyOf, objectOf, type Json, type JsonObject } from '../base';
import type { Runnable } from '../protocol';

/** A symbol, so that it stays with the reference in a copy and is never sent. */
const TARGET = Symbol('target');

type Resolved = JsonObject & { [TARGET]?: JsonObject };

export const resolveTo = (reference: Resolved, target: JsonObject | undefined): JsonObject =>
  Object.assign(reference, (target ?? reference[TARGET]) && { [TARGET]: target });

/** The definition in the workspace that a reference means. It is shared, so change only a copy. */
export const definitionAt = (reference: Json | undefined): JsonObject | undefined =>
  (objectOf(reference) as Resolved)[TARGET];

/** The resource, with each of its references leading to its definition, and so on from there. */
export function withReferences(runnable: Runnable): JsonObject {
  const sources = [runnable, ...runnable.definitions];
  const objects = sources.map(({ object }) => copyOf(object));
  sources.forEach(({ references }, index) => {
    for (const { path, target } of references)
      resolveTo(
        path.reduce((parent, key) => parent[key] as JsonObject, objects[index]!),
        objects[target],
      );
  });
  return objects[0]!;
}
