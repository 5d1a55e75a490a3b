/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T>(items: Iterable<T>, keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key) ?? [];
    group.push(item);
    groups.set(key, group);
  }
  return groups;
}

/** Drops the lines whose condition did not hold. */
export const compact = (...lines: (string | false | 0 | null | undefined)[]): string[] =>
  lines.filter((line): line is string => !!line);
