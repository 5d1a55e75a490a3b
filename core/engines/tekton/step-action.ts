import { mapStrings, named, nameOf, objectOf, type Json, type JsonObject } from '../../base';
import { PARAMETER } from './isolate';

/** A step cannot hold a StepAction's spec, so the action's fields become the step's own, with its parameters filled in. */
export function embedAction(step: JsonObject, action: JsonObject): void {
  const { params: declared, ...fields } = objectOf(action.spec);
  delete fields.description;

  const valueOf = ([whole, dotted, quoted, index, key]: string[], depth: number): Json => {
    const name = dotted ?? quoted;
    const declaration = named(declared, name);
    if (!declaration) return whole!;
    const passed = named(step.params, name)?.value;
    // A default may refer to the action's other parameters.
    const fallback = depth < 10 && declaration.default !== undefined ? fill(declaration.default, depth + 1) : undefined;
    const value = passed ?? fallback;
    if (value === undefined) throw new Error(`StepAction "${nameOf(action)}" needs a value for parameter "${name}".`);
    if (key === undefined && (index === undefined || index === '*')) return value;
    // The whole of a Task's own array or object was passed, and Tekton picks the part.
    if (typeof value === 'string') return value.replace(/\[\*\]\)$/, key ? `.${key})` : `[${index}])`);
    const part = key ? (objectOf(value)[key] ?? objectOf(fallback)[key]) : (value as Json[])[Number(index)];
    if (part === undefined) throw new Error(`StepAction "${nameOf(action)}" has no value for ${whole}.`);
    return part;
  };
  const fill = (value: Json, depth: number): Json =>
    mapStrings(value, (text) => {
      const [only] = text.matchAll(PARAMETER);
      const whole = only?.[0] === text ? valueOf(only, depth) : undefined;
      if (Array.isArray(whole)) return whole;
      return text.replace(PARAMETER, (...match: string[]) => `${valueOf(match, depth) as string}`);
    });

  Object.assign(step, fill(fields, 0));
  delete step.ref;
  delete step.params;
}
