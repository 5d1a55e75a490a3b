/** Whether applying a definition would change the cluster's copy, which has defaults that no file has. */
import { isObject, objectOf, parseQuantity, type Json, type JsonObject } from '../base';

/** An engine's part in that: a mapping, found under `key`, without what only repeats a default. */
export type Defaults = (mapping: JsonObject, key: string) => JsonObject;

/** Their keys are the user's own, and an empty one is a value. */
const DATA = /^(default|value|enum|labels|annotations|nodeSelector|matchLabels|volumeAttributes|withItems|plugin)$/;
/** Go writes these although they are empty, or leaves them out. Others, such as `emptyDir: {}`, mean something. */
const EMPTY_MAPPING = /^(inputs|outputs|arguments|metadata|labels|annotations|(computeR|r)esources|spec|status)$/;
const ZERO = /^(name|image|source|description|displayName|workingDir|optional|readOnly|clusterScope|retries)$/;

function isUnset(key: string, value: Json): boolean {
  if (Array.isArray(value)) return !value.length && !DATA.test(key);
  if (isObject(value)) return !Object.keys(value).length && EMPTY_MAPPING.test(key);
  return value === null || (!value && ZERO.test(key)) || (key === 'protocol' && value === 'TCP');
}

const sorted = (mapping: JsonObject, change: (value: Json, key: string) => Json): [string, Json][] =>
  Object.keys(mapping)
    .sort()
    .map((key) => [key, change(mapping[key]!, key)]);

/** Both engines store a number or a boolean that is given for a parameter as text. */
function asText(value: Json): Json {
  if (Array.isArray(value)) return value.map(asText);
  return isObject(value) ? Object.fromEntries(sorted(value, asText)) : value === null ? null : String(value);
}

function essenceOf(value: Json, key: string, defaults: Defaults): Json {
  if (DATA.test(key)) return asText(value);
  if (Array.isArray(value)) return value.map((item) => essenceOf(item, key, defaults));
  if (!isObject(value)) return value;
  const fields = sorted(defaults(value, key), (field, name) =>
    key === 'limits' || key === 'requests' || name === 'sizeLimit'
      ? (parseQuantity(asText(field) as string) ?? field)
      : essenceOf(field, name, defaults),
  );
  return Object.fromEntries(fields.filter(([name, field]) => !isUnset(name, field)));
}

export function isSameSpec(one: JsonObject, other: JsonObject, defaults: Defaults): boolean {
  const textOf = ({ spec }: JsonObject): string => JSON.stringify(essenceOf(objectOf(spec), 'spec', defaults));
  return textOf(one) === textOf(other);
}
