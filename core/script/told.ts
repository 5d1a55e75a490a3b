/** Parameters and variables that are named like a timeout. Only their name and their unit say that they are one. */
import { code } from '../base';
import type { KnownLimit } from '../budget';
import { asScalar, get, mappingsAt, textAt, type Node, type Span } from '../yaml';
import { namesTimeout, parseTimeout } from './timeouts';

export interface Told {
  name: string;
  /** It may still hold parameters. */
  text: string | undefined;
  span: Span;
}

/** Of a list of names, each with its value under `key`. */
export const readTold = (list: Node | undefined, key: string): Told[] =>
  mappingsAt(list).flatMap((item) => {
    const [name = '', value] = [textAt(item, 'name'), asScalar(get(item, key))];
    return value && !item.conditional && namesTimeout(name) ? { name, text: value.text, span: value.span } : [];
  });

export const toldLimits = (
  what: 'parameter' | 'variable',
  told: Told[],
  fill = (text: string): string | undefined => text,
): KnownLimit[] =>
  told.flatMap(({ name, text, span }) => {
    const amount = text && namesTimeout(name) ? parseTimeout(fill(text) ?? '') : undefined;
    return amount ? { amount, origin: 'written', label: `the ${what} ${code(name)}`, firm: 0n, span } : [];
  });
