// A buffer can hold anything, so these read a missing or mistyped part as empty and leave the complaint to the server.
import type { Json, JsonObject } from '../../core/protocol';

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const objectOf = (value?: Json): JsonObject => (isObject(value) ? value : {});

export const objectsOf = (value?: Json): JsonObject[] => (Array.isArray(value) ? value.filter(isObject) : []);

export const textOf = (value?: Json): string | undefined => (typeof value === 'string' && value ? value : undefined);

export const nameOf = (resource: JsonObject): string | undefined => textOf(objectOf(resource.metadata).name);

export const named = (list: Json | undefined, name: Json | undefined): JsonObject | undefined =>
  objectsOf(list).find((item) => item.name === name);

/** Leaves out what is undefined or an empty mapping. */
export function compact(fields: Record<string, Json | undefined>): JsonObject {
  const isEmpty = (value?: Json): boolean => value === undefined || (isObject(value) && !Object.keys(value).length);
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => !isEmpty(value))) as JsonObject;
}

export function without(mapping: Json | undefined, keys: RegExp): JsonObject {
  return Object.fromEntries(Object.entries(objectOf(mapping)).filter(([key]) => !keys.test(key)));
}

/** A copy with each string replaced. In a list, a string that becomes a list is spliced in. */
export function mapStrings(value: Json, change: (text: string) => Json): Json {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) {
    return value.flatMap((item) => (typeof item === 'string' ? change(item) : [mapStrings(item, change)]));
  }
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapStrings(item, change)]));
}

/** A copy that shares nothing, even where a YAML alias made two parts one object. */
export const copyOf = <T extends Json>(value: T): T => JSON.parse(JSON.stringify(value)) as T;

export function findDefinition(definitions: JsonObject[], kind: string, name?: Json): JsonObject | undefined {
  const found = definitions.find((one) => one.kind === kind && name !== undefined && nameOf(one) === name);
  return found && copyOf(found);
}
