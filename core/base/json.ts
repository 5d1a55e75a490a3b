// A file or a cluster can hold anything, so these read a missing or mistyped part as empty and leave the complaint to the server.

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };
export type JsonObject = Record<string, Json>;

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const objectOf = (value?: Json): JsonObject => (isObject(value) ? value : {});

export const objectsOf = (value?: Json): JsonObject[] => (Array.isArray(value) ? value.filter(isObject) : []);

export const textOf = (value?: Json): string | undefined => (typeof value === 'string' && value ? value : undefined);

export const nameOf = (resource: JsonObject): string | undefined => textOf(objectOf(resource.metadata).name);

export const named = (list: Json | undefined, name: Json | undefined): JsonObject | undefined =>
  objectsOf(list).find((item) => item.name === name);

/** Null for what is not JSON. */
export function parseJson(text: string): Json {
  try {
    return JSON.parse(text) as Json;
  } catch {
    return null;
  }
}

/** Leaves out what is undefined or an empty mapping. */
export function withoutEmpty(fields: Record<string, Json | undefined>): JsonObject {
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
  return {
    ...value,
    ...Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapStrings(item, change)])),
  };
}

/** A copy that shares nothing, even where a YAML alias made two parts one object. */
export const copyOf = <T extends Json>(value: T): T => mapStrings(value, (text) => text) as T;
