/** What a lookup is recorded under, beside the paths of files. */
import type { Resource, Tagged } from '../model';

export const nameKey = (kind: string, name: string | undefined): string => `${kind} ${name}`;

export const tagKey = (tag: string): string => `#${tag}`;

/** For a lookup of all that a file defines. */
export const contentsKey = (path: string): string => `*${path}`;

/** What the text of a file has to contain if the lookup is to find something in it. A tag ends with a name. */
export const wordsOfKey = (key: string): string[] => key.split(' ').slice(key.startsWith('#') ? -1 : 0);

export const keysOf = (found: Tagged & Partial<Pick<Resource, 'kind' | 'name'>>): string[] => [
  ...(found.kind && found.name ? [nameKey(found.kind, found.name)] : []),
  ...(found.tags ?? []).map(tagKey),
];
