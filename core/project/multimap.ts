export interface Multimap<T> {
  add(key: string, value: T): void;
  delete(key: string, value: T): void;
  /** A copy, so the map may change while it is walked. */
  get(key: string): T[];
}

export function multimap<T>(): Multimap<T> {
  const sets = new Map<string, Set<T>>();
  return {
    add: (key, value) => void sets.set(key, (sets.get(key) ?? new Set<T>()).add(value)),
    delete(key, value) {
      if (sets.get(key)?.delete(value) && !sets.get(key)?.size) sets.delete(key);
    },
    get: (key) => [...(sets.get(key) ?? [])],
  };
}
