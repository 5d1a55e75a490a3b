/** Whether two values hold the same data. Functions are taken to be the same, and what is shared is compared once. */
export function isAlike(a: unknown, b: unknown, seen = new Map<object, object>()): boolean {
  if (a === b || (typeof a === 'function' && typeof b === 'function')) return true;
  if (typeof a !== 'object' || typeof b !== 'object' || !a || !b) return false;
  if (seen.get(a) === b) return true;
  seen.set(a, b);
  const entriesOf = (value: object): unknown[] => (value instanceof Map ? [...value] : Object.entries(value)).flat();
  const [left, right] = [entriesOf(a), entriesOf(b)];
  return left.length === right.length && left.every((value, index) => isAlike(value, right[index], seen));
}
