// Lays a Workflow's spec over that of its `workflowTemplateRef`, as the controller's `JoinWorkflowSpec` does.
import { isObject, objectOf, objectsOf, without, withoutEmpty, type Json, type JsonObject } from '../../base';

/** The lists that a strategic merge joins by a key. Every other list is replaced. */
const MERGE_KEYS = new Map([
  ...['parameters', 'artifacts', 'volumes', 'imagePullSecrets'].map((list) => [list, 'name'] as const),
  ['tolerations', 'key'],
  ['hostAliases', 'ip'],
]);

export const STORES = ['s3', 'git', 'http', 'artifactory', 'hdfs', 'raw', 'oss', 'gcs', 'azure', 'plugin'];

export function joinSpecs(base: JsonObject, own: JsonObject): JsonObject {
  // A template cannot suspend its workflows.
  const joined = objectOf(merge(without(base, /^suspend$/), own));
  return { ...joined, ...withoutEmpty({ hooks: { ...objectOf(base.hooks), ...objectOf(own.hooks) } }) };
}

function merge(base: Json | undefined, own: Json, field = ''): Json {
  const key = MERGE_KEYS.get(field);
  if (key && Array.isArray(base) && Array.isArray(own)) return mergeLists(objectsOf(base), objectsOf(own), key, field);
  if (!isObject(own)) return own;
  const merged = { ...objectOf(base) };
  for (const [name, value] of Object.entries(own)) {
    // Go drops these before it merges, so they override nothing.
    const isUnset = value === null || (value === '' && field !== 'labels' && field !== 'annotations');
    if (!(name in merged && (isUnset || (Array.isArray(value) && !value.length))))
      merged[name] = merge(merged[name], value, name);
  }
  return merged;
}

/** The Workflow's items keep their order, and each of the others goes before the first that it preceded. */
function mergeLists(base: JsonObject[], own: JsonObject[], key: string, field: string): JsonObject[] {
  const placeOf = (item: JsonObject): number => base.findIndex((other) => other[key] === item[key]);
  const rest = base.filter((item) => !own.some((other) => other[key] === item[key]));
  const joined = own.flatMap((item) => {
    const before = rest.splice(0, rest.filter((other) => placeOf(other) < placeOf(item)).length);
    return [...before, mergeItems(base[placeOf(item)], item, field)];
  });
  return [...joined, ...rest];
}

/** An argument comes whole from one of the two, except that an artifact's place in one store is merged. */
function mergeItems(base: JsonObject | undefined, own: JsonObject, field: string): JsonObject {
  if (field === 'parameters')
    return (own.value ?? own.valueFrom ?? own.default ?? undefined) === undefined ? (base ?? own) : own;
  if (field !== 'artifacts') return objectOf(merge(base, own));
  const store = STORES.find((name) => own[name]);
  return store ? { ...own, [store]: merge(base?.[store], own[store]!) } : own;
}
