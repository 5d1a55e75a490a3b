/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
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

/** Gives what `compute` gave for the same key, if it still knows. It starts afresh once it knows `most` keys. */
export function recentAnswers<T>(most: number): (key: string, compute: () => T) => T {
  const answers = new Map<string, T>();
  return (key, compute) => {
    if (answers.has(key)) return answers.get(key) as T;
    if (answers.size >= most) answers.clear();
    const answer = compute();
    answers.set(key, answer);
    return answer;
  };
}
