import type { Loop, Params } from './model';

/** Loops up to this long have their items' values followed. */
const MAX_FOLLOWED = 16;

export interface Items {
  count: number | 'unknown';
  /** The `item` variables of each, where they are known. */
  variables?: Params[];
}

export function itemsOf(loop: Loop, fill: (text: string | undefined) => string | undefined): Items {
  switch (loop.over) {
    case 'items':
      return listed(loop.items);
    case 'json':
      return fromJson(fill(loop.text));
    case 'sequence': {
      const whole = (text: string | undefined): number =>
        /^-?\d{1,15}$/.test(fill(text) ?? '') ? Number(fill(text)) : NaN;
      // `end` wins over `count`, and may be below `start`.
      const count =
        loop.end === undefined ? whole(loop.count) : Math.abs(whole(loop.end) - whole(loop.start ?? '0')) + 1;
      return { count: count >= 0 ? count : 'unknown' };
    }
    default:
      return { count: 'unknown' };
  }
}

const listed = (items: Params[]): Items => ({
  count: items.length,
  variables: items.length <= MAX_FOLLOWED ? items : undefined,
});

const literal = (value: unknown): string | undefined =>
  typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;

function fromJson(text: string | undefined): Items {
  let parsed: unknown;
  try {
    parsed = JSON.parse(text ?? '');
  } catch {
    return { count: 'unknown' };
  }
  const variablesOf = (item: unknown): Params =>
    new Map(
      typeof item === 'object' && item
        ? Object.entries(item).map(([key, value]) => [`item.${key}`, literal(value)])
        : [['item', literal(item)]],
    );
  return Array.isArray(parsed) ? listed(parsed.map(variablesOf)) : { count: 'unknown' };
}
