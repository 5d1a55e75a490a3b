/** What is kept of an object from a cluster. The JSON comes from a user's file, so no shape is taken on trust. */
import { MILLISECOND, type Nanos } from '../base/duration';
import type { Json } from '../protocol';

export interface Attempt {
  length: Nanos;
  outcome: 'succeeded' | 'cut' | 'other';
  pending?: Nanos;
}

/** One piece of work in one run. */
export interface Entry {
  /** The run, or else the object. */
  run: string;
  /** What it counts toward: see `historyKey`. */
  keys: string[];
  /** Its role and its name, such as `task build`. */
  work: string;
  attempts: Attempt[];
}

export const at = (json: Json | undefined, ...path: (string | number)[]): Json | undefined =>
  path.reduce<Json | undefined>(
    (parent, key) => (typeof parent === 'object' && parent ? (parent as Record<string, Json>)[key] : undefined),
    json,
  );

export function textAt(json: Json | undefined, ...path: (string | number)[]): string | undefined {
  const found = at(json, ...path);
  return typeof found === 'string' ? found : undefined;
}

export function listAt(json: Json | undefined, ...path: string[]): Json[] {
  const found = at(json, ...path);
  return Array.isArray(found) ? found : [];
}

export function between(start: string | undefined, end: string | undefined): Nanos | undefined {
  const milliseconds = Date.parse(end ?? '') - Date.parse(start ?? '');
  return milliseconds >= 0 ? BigInt(milliseconds) * MILLISECOND : undefined;
}

export function attempt(
  start: string | undefined,
  end: string | undefined,
  outcome: Attempt['outcome'],
  pending?: Nanos,
): Attempt[] {
  const length = between(start, end);
  return length === undefined ? [] : [{ length, outcome, pending }];
}

export const idOf = (object: Json): string =>
  textAt(object, 'metadata', 'uid') ??
  `${textAt(object, 'metadata', 'namespace')}/${textAt(object, 'metadata', 'name')}`;

/** The name that a run has in its file. */
export const stemOf = (object: Json): string | undefined =>
  textAt(object, 'metadata', 'generateName') ?? textAt(object, 'metadata', 'name');
