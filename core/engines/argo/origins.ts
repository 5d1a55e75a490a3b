/** Where the value of a variable was written, so that an edit goes there and a mere default proves nothing. */
import type { Quantity } from '../../budget';
import type { Params, Places } from './model';
import { VARIABLE } from './settings';

export type Origin = Pick<Quantity, 'span' | 'slot' | 'isOverridable'>;

/** By the name of a variable, or of an argument. It is asked only for what bears on memory. */
export type Origins = (name: string) => Origin | undefined;

/** A text that is one variable has that variable's origin. One that is put together has no single place. */
export function originOf(text: string, variables: Origins, written?: Origin): Origin {
  const tags = [...text.matchAll(VARIABLE)];
  const origins = tags.map(([, name]) => variables(name!));
  if (!tags.length) return written ?? {};
  if (tags[0]![0] === text.trim()) return origins[0] ?? {};
  return { isOverridable: origins.some((origin) => origin?.isOverridable) };
}

/** The origins of some arguments, given those of the variables around them. Each is worked out once. */
export function originsOf(args: Params, places: Places | undefined, variables: Origins): Origins {
  let known: Map<string, Origin> | undefined;
  return (name) => {
    if (!args.has(name)) return undefined;
    known ??= new Map();
    if (!known.has(name)) known.set(name, originOf(args.get(name) ?? '', variables, places?.get(name)));
    return known.get(name);
  };
}

/** Makes arguments into variables, such as `inputs.parameters.x`. */
export const under =
  (prefix: string, args: Origins, others?: Origins): Origins =>
  (name) =>
    name.startsWith(prefix) ? args(name.slice(prefix.length)) : others?.(name);
