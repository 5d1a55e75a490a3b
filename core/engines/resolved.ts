/** Lets a run be drafted from the references that the project resolved, with no second look-up by name. */
import { copyOf, objectOf, type Json, type JsonObject } from '../base';
import type { Runnable } from '../protocol';

/** Symbols, so that they stay with an object in a copy and are never sent. */
const TARGET = Symbol('target');
const STORED = Symbol('stored');

type Resolved = JsonObject & { [TARGET]?: JsonObject; [STORED]?: true };

export const resolveTo = (reference: Resolved, target: JsonObject | undefined): JsonObject =>
  Object.assign(reference, (target ?? reference[TARGET]) && { [TARGET]: target });

/** The definition in the workspace that a reference means. It is shared, so change only a copy. */
export const definitionAt = (reference: Json | undefined): JsonObject | undefined =>
  (objectOf(reference) as Resolved)[TARGET];

/** Says that the cluster has this definition, and all that it refers to, as the workspace does. */
export const markStored = (definition: JsonObject): JsonObject => Object.assign(definition, { [STORED]: true });

export const isStored = (definition: Resolved): boolean => definition[STORED] ?? false;

/** The definition that a reference means, if the cluster would find something else by it. */
export function changedAt(reference: Json | undefined): JsonObject | undefined {
  const definition = definitionAt(reference);
  return definition && !isStored(definition) ? definition : undefined;
}

/** The references within `value` that lead to the workspace. */
export function referencesIn(value: Json | undefined): JsonObject[] {
  if (typeof value !== 'object' || !value) return [];
  return definitionAt(value) ? [value as JsonObject] : Object.values(value).flatMap(referencesIn);
}

/** The definitions that `from` leads to, at any distance. */
export function definitionsFrom(from: JsonObject): JsonObject[] {
  const found = new Set<JsonObject>();
  const follow = (holder: JsonObject): void => referencesIn(holder).forEach((one) => found.add(definitionAt(one)!));
  follow(from);
  for (const definition of found) follow(definition);
  return [...found];
}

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
