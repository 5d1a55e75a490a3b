/**
 * Cuts the items out of JSON as it streams in. Ten thousand runs do not fit in memory as one value, and the streaming
 * parsers are ten times slower than `JSON.parse`, which still checks every character here.
 */
import type { Json } from '../core/base';

const [QUOTE, BACKSLASH, OPEN_OBJECT, CLOSE_OBJECT, OPEN_LIST, CLOSE_LIST] = Buffer.from('"\\{}[]');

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
  let [depth, inString, isEscaped] = [0, false, false];
  /** The depth at which items stand, inside their list. */
  let listDepth: number | undefined;
  let [inItem, hasList] = [false, false];

  function push(text: string): void {
    let from = 0;
    const take = (to: number): string => text.slice(from, (from = to));
    for (let at = 0; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (inString) {
        if (isEscaped) isEscaped = false;
        else if (code === BACKSLASH) isEscaped = true;
        else if (code === QUOTE) inString = false;
      } else if (code === QUOTE) inString = true;
      else if (code === OPEN_OBJECT || code === OPEN_LIST) {
        if (!inItem) outer += take(at);
        if (depth === listDepth) inItem = true;
        else if (code === OPEN_LIST && (!depth || (depth === 1 && LIST_KEY.test(outer.slice(-99)))))
          [listDepth, hasList] = [depth + 1, true];
        depth++;
      } else if (code === CLOSE_OBJECT || code === CLOSE_LIST) {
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
    if (inItem) item += take(text.length);
    else outer += take(text.length);
  }

  function end(): void {
    if (depth) throw new SyntaxError('it ends too soon');
    if (outer.trim()) JSON.parse(outer);
  }

  return { push, end };
}
