/**
 * Cuts the items out of JSON as it streams in. Ten thousand runs do not fit in memory as one value, and the streaming
 * parsers are ten times slower than `JSON.parse`, which still checks every character here.
 */
import type { Json } from '../core/base';

/** All up to the next bracket that is in no string, or else up to a string that has not ended yet. */
const TO_BRACKET = /(?:[^"{}[\]]+|"[^"\\]*(?:\\[^][^"\\]*)*")*/y;

const LIST_KEY = /"(items|records)"\s*:\s*$/;

export type OnItem = (item: Json, isListed: boolean) => void;

export interface ItemReader {
  push(text: string): void;
  end(): void;
}

/** Takes any number of values in a row. Gives each item of an array, of `items` or of `records`, and each other value. */
export function itemReader(onItem: OnItem): ItemReader {
  /** The value so far, with a 0 for each item that was cut out, and the item so far. */
  let [outer, item] = ['', ''];
  let [depth, unread] = [0, ''];
  /** The depth at which items stand, inside their list. */
  let listDepth: number | undefined;
  let [inItem, hasList] = [false, false];

  function push(more: string): void {
    const text = unread + more;
    let [from, at] = [0, 0];
    const take = (to: number): string => text.slice(from, (from = to));
    for (; ; at++) {
      TO_BRACKET.lastIndex = at;
      TO_BRACKET.test(text);
      const bracket = text[(at = TO_BRACKET.lastIndex)];
      if (bracket === undefined || bracket === '"') break;
      if (bracket === '{' || bracket === '[') {
        if (!inItem) outer += take(at);
        if (depth === listDepth) inItem = true;
        else if (bracket === '[' && (!depth || (depth === 1 && LIST_KEY.test(outer.slice(-99)))))
          [listDepth, hasList] = [depth + 1, true];
        depth++;
      } else {
        if (depth-- === listDepth) listDepth = undefined;
        if (depth === listDepth) {
          onItem(JSON.parse(item + take(at + 1)) as Json, true);
          [item, inItem] = ['', false];
          outer += '0';
        } else if (depth <= 0) {
          const value = JSON.parse(outer + take(at + 1)) as Json;
          if (!hasList) onItem(value, false);
          [outer, hasList] = ['', false];
        }
      }
    }
    if (inItem) item += take(at);
    else outer += take(at);
    unread = text.slice(at);
  }

  function end(): void {
    if (depth || unread) throw new SyntaxError('it ends too soon');
    if (outer.trim()) JSON.parse(outer);
  }

  return { push, end };
}
