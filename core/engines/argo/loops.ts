import type { Loop, Params } from './model';

/** Loops up to this long have their items' values followed. */
const MAX_FOLLOWED = 16;

export interface Items {
  count: number | 'unknown';
  /** The `item` variables of each, where they are known. Of a long sequence, only those of the highest. */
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
      if (!(count >= 0)) return { count: 'unknown' };
      const first = whole(loop.start ?? '0');
      const step = whole(loop.end) < first ? -1 : 1;
      const item = (index: number): Params => new Map([['item', formatItem(loop.format, first + index * step)]]);
      if (count <= MAX_FOLLOWED) return listed(Array.from({ length: count }, (_, index) => item(index)));
      return { count, variables: [item(step > 0 ? count - 1 : 0)] };
    }
    default:
      return { count: 'unknown' };
  }
}

/** Go's `%d`, with zeros in front or text around it. */
function formatItem(format: string | undefined, value: number): string | undefined {
  const [match, before, width = 0, after] = /^([^%{]*)%(0\d)?d([^%{]*)$/.exec(format || '%d') ?? [];
  return match && value >= 0 ? before + String(value).padStart(Number(width), '0') + after : undefined;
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
