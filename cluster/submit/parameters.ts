import { isObject, named, objectOf, parseJson, textOf, type Json, type JsonObject } from '../../core/base';
import { definitionsFrom, engineOf } from '../../core/engines';

export interface Parameter {
  name: string;
  type: 'string' | 'array' | 'object';
  description?: string;
  choices?: string[];
  /** What it is if nobody answers. */
  value?: Json;
  /** That value is a `default`, and not a `value`. */
  isDefault?: boolean;
  /** It has no value, and the run cannot do without one. */
  required: boolean;
}

/** `definition` is the spec of the Pipeline, Task or WorkflowTemplate that `run` embeds or refers to. */
export function parametersOf(run: JsonObject, definition: JsonObject = {}): Parameter[] {
  const { submit } = engineOf(run.kind);
  const [declared, given] = [submit.parametersIn(definition), submit.parametersIn(objectOf(run.spec))];
  const names = new Set([...declared, ...given].flatMap(({ name }) => textOf(name) ?? []));
  return [...names].map((name) => {
    const fields = { ...named(declared, name), ...named(given, name) };
    const value = fields.value ?? (fields.valueFrom ? undefined : fields.default) ?? undefined;
    const shape =
      fields.type ?? (Array.isArray(value) ? 'array' : isObject(value) || fields.properties ? 'object' : '');
    return {
      name,
      type: submit.hasTypes && (shape === 'array' || shape === 'object') ? shape : 'string',
      description: textOf(fields.description),
      choices: Array.isArray(fields.enum) ? fields.enum.map(showValue) : undefined,
      value,
      isDefault: value !== undefined && value !== fields.value,
      required: value === undefined && !fields.valueFrom,
    };
  });
}

export const showValue = (value: Json): string => (typeof value === 'string' ? value : JSON.stringify(value));

/** A typed or passed answer as the engine wants it. Throws if it does not suit the parameter. */
export function parseValue({ name, type, choices }: Parameter, answer: Json): Json {
  if (type === 'string') {
    const text = showValue(answer);
    if (choices && !choices.includes(text))
      throw new Error(`Parameter "${name}" must be one of ${choices.join(', ')}.`);
    return text;
  }
  const value = typeof answer === 'string' ? parseJson(answer) : answer;
  if (type === 'array' && Array.isArray(value)) return value.map(showValue);
  if (type === 'object' && isObject(value)) {
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, showValue(item)]));
  }
  throw new Error(
    `Parameter "${name}" is an ${type}. Write it as ${type === 'array' ? '["a", "b"]' : '{"key": "a"}'}.`,
  );
}

/** Checks the `params` of a command. `complete` says whether all the declarations are known. */
export function parseAnswers(
  run: JsonObject,
  parameters: Parameter[],
  answers: JsonObject,
  complete: boolean,
): Map<string, Json> {
  const parsed = Object.entries(answers).map(([name, answer]): [string, Json] => {
    // It would be sent as the text "null", or with no value at all.
    if (answer === null || answer === undefined) throw new Error(`Parameter "${name}" has no value in "params".`);
    const known = parameters.find((parameter) => parameter.name === name);
    if (known) return [name, parseValue(known, answer)];
    // Both engines take a parameter that is used but not declared. Like its CLI, Argo takes any.
    const { hasTypes } = engineOf(run.kind).submit;
    if (complete && hasTypes && !JSON.stringify([run, definitionsFrom(run)]).includes(`params.${name}`)) {
      const others = parameters.map((parameter) => parameter.name).join(', ');
      throw new Error(`There is no parameter "${name}".${others && ` There are: ${others}.`}`);
    }
    return [name, !hasTypes || typeof answer !== 'object' ? showValue(answer) : answer];
  });
  return new Map(parsed);
}

/** Writes the answers into `run`. Throws if a required parameter has none. */
export function setParameters(run: JsonObject, parameters: Parameter[], answers: Map<string, Json>): void {
  const lacking = parameters.filter(({ name, required }) => required && !answers.has(name));
  if (lacking.length) {
    throw new Error(`No value for ${lacking.map(({ name }) => `"${name}"`).join(', ')}. Pass it in "params".`);
  }
  const { submit } = engineOf(run.kind);
  const spec = (run.spec = objectOf(run.spec));
  const list = submit.parametersIn(spec);
  for (const [name, value] of answers) {
    const entry = named(list, name);
    delete entry?.valueFrom;
    if (entry) entry.value = value;
    else list.push({ name, value });
  }
  const defaults = parameters.flatMap(({ name, value = null, isDefault }) =>
    isDefault && !answers.has(name) ? { name, value } : [],
  );
  submit.setParameters(spec, list, defaults);
}

const SECRET_NAME = /pass(?!es|ed|ing)|pwd|secret|token|credential|auth(?!or\b)|private|key|cookie|bearer|webhook/i;
const SECRET_VALUE =
  /:\/\/[^/\s]+@|-----BEGIN|\b(gh[pousr]_|github_pat_|glpat-|xox\w-|sk-|AKIA|eyJ)[\w-]{10}|[?&](token|sig|key)\w*=/;

/** Errs towards yes: the cost is only that an answer is hidden and asked for again. */
export const isSecret = ({ name, description = '' }: Parameter, value: Json = ''): boolean =>
  SECRET_NAME.test(name) || /password|token|credential/i.test(description) || SECRET_VALUE.test(showValue(value));
