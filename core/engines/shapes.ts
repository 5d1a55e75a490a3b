/**
 * The names and types of the fields of each kind, from the table that `scripts/fields.mjs` writes. There a shape is a
 * list of `name:type`, with `!` after a required name. A type is a scalar in capitals, STRING if none is written, or
 * the name of a shape. `[` before it makes a list of it, and `{` a map.
 */
import table from './fields.json';

export interface FieldType {
  type: string;
  isRequired?: boolean;
}

export interface Shape {
  fields: Map<string, FieldType>;
  required: string[];
}

const SHAPES = new Map<string, string | Shape>(Object.entries(table.shapes));

/** Undefined for any type that is not a shape. */
export function shapeOf(type: string): Shape | undefined {
  const known = SHAPES.get(type);
  if (typeof known !== 'string') return known;
  const fields = new Map(
    [...known.matchAll(/(\w+)(!?):?(\S*)/g)].map(([, name, mark, of]) => [
      name!,
      { type: of || 'STRING', isRequired: mark === '!' },
    ]),
  );
  const shape = { fields, required: [...fields.keys()].filter((name) => fields.get(name)!.isRequired) };
  SHAPES.set(type, shape);
  return shape;
}

export const KINDS = Object.entries(table.kinds).map(([key, type]) => {
  const [apiVersion, kind] = key.split(' ') as [string, string];
  return { apiVersion, kind, type };
});
