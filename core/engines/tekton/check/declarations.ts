/** Parameters, results and workspaces, where they are declared and where they are passed. */
import { code, isPlaceholder, isUndecided, joined, mentionOf, namesOf, unknownWord, type Names } from '../../../model';
import { asScalar, get, isTrue, lacks, scalarsAt, type Mapping, type Node } from '../../../yaml';
import type { Format } from '../../check-metadata';
import { TYPES, type Argument, type Param, type Passed, type Typed, type Value, type Workspace } from './contract';
import { checkFormat, choiceAt, literalAt, readList, refuse, REFUSED } from './fields';
import type { Checker, Item, List, ListRules } from './fields';

const PARAM_NAME: Format = {
  test: (name) => /^[_a-z][\w.-]*$/i.test(name),
  rule: 'letters, digits, `_`, `-` and `.`, with a letter or `_` first',
};
const OBJECT_NAME: Format = {
  test: (name) => /^[_a-z][\w-]*$/i.test(name),
  rule: 'letters, digits, `_` and `-`, with a letter or `_` first',
};
const RESULT_NAME: Format = {
  test: (name) => /^[a-z\d]([\w.-]*[a-z\d])?$/i.test(name),
  rule: 'letters, digits, `_`, `-` and `.`, with a letter or digit at each end',
};

/** No `enum` has a longer value, and a script that is passed need not be kept. */
const LONGEST_CHOICE = 200;

function readValue(checker: Checker, node: Node): Value {
  const { span } = node;
  if (node.kind === 'unknown' || node.conditional || isUndecided(checker, node)) return { span };
  if (node.kind === 'scalar') {
    const isPlain = !node.text.includes('$(') && node.type === 'string' && node.text.length <= LONGEST_CHOICE;
    const isVariable = /^(\$\([^()]*\))+$/.test(node.text);
    const param = /^\$\(params\.([\w-]+)(\[\*\])?\)$/.exec(node.text)?.[1];
    return { span, type: 'string', isVariable, param, text: isPlain ? node.text : undefined };
  }
  const parts = node.kind === 'sequence' ? node.items : [...node.entries.values()].map(({ value }) => value);
  const isString = (part: Node): boolean =>
    part.kind === 'unknown' || (part.kind === 'scalar' && (part.type === 'string' || part.type === 'null'));
  if (!parts.every(isString)) return { span, type: 'string', isMixed: true };
  const mayGrow = (part: Node): boolean => isUndecided(checker, part) || !!asScalar(part)?.text.includes('[*]');
  return node.kind === 'sequence'
    ? { span, type: 'array', length: node.open || parts.some(mayGrow) ? undefined : parts.length }
    : { span, type: 'object', keys: node.open ? undefined : [...node.entries.keys()] };
}

export const aType = (type: string | undefined): string => `${type === 'string' ? 'a' : 'an'} ${type}`;

export const describeValue = ({ type, isMixed }: Value): string =>
  isMixed ? 'a string to Tekton, because some of its values are not quoted strings' : aType(type);

function readTyped(checker: Checker, { node, name }: Item, needsKeys: boolean, fallback: Typed['type']): Typed {
  const properties = get(node, 'properties');
  const implied = properties ? 'object' : node.open ? undefined : fallback;
  const type = get(node, 'type') && !lacks(node, 'type') ? choiceAt(checker, node, 'type', TYPES) : implied;
  const hasNoKeys = type === 'object' && lacks(node, 'properties');
  if (hasNoKeys && needsKeys)
    refuse(checker, name.span, `${code(name.name)} is an object without \`properties\`, ${REFUSED}. List its keys.`);
  if (properties?.kind !== 'mapping') return { ...name, type };

  const entries = [...properties.entries.values()];
  for (const { value } of entries) if (value.kind === 'mapping') choiceAt(checker, value, 'type', ['string']);
  const keys = entries.map((entry) => ({ name: entry.name, span: entry.key }));
  return { ...name, type, keys: namesOf('key', keys, properties.open || keys.some((key) => isPlaceholder(key.name))) };
}

function checkParamName(checker: Checker, { keys, type, ...name }: Typed): void {
  checkFormat(checker, 'parameter name', name, type === 'object' ? OBJECT_NAME : PARAM_NAME);
  if (type === 'object' && !keys?.open)
    for (const key of keys?.declared.values() ?? []) checkFormat(checker, 'key', key, OBJECT_NAME);
}

function readChoices(checker: Checker, node: Mapping, { name, type }: Typed): string[] | undefined {
  const list = get(node, 'enum');
  if (list?.kind !== 'sequence' || !list.items.length) return undefined;
  if (type && type !== 'string')
    refuse(checker, list.span, `${code(name)} is ${aType(type)}, and only a string can have an \`enum\`, ${REFUSED}.`);
  const choices = new Set<string>();
  for (const { text, span, conditional } of scalarsAt(list)) {
    if (choices.has(text) && !conditional)
      refuse(checker, span, `${code(text)} is in this \`enum\` twice, ${REFUSED}.`);
    choices.add(text);
  }
  if (list.open || list.items.some((item) => isUndecided(checker, item))) return undefined;
  const fallback = literalAt(checker, node, 'default');
  if (fallback?.type === 'string' && !choices.has(fallback.text)) {
    const message = `The default of ${code(name)} is not in its \`enum\`, ${REFUSED}.`;
    checker.report(unknownWord('invalid-value', mentionOf(fallback), [...choices], message));
  }
  return [...choices];
}

/** Tekton holds the parameters of a pipeline to fewer rules than those of a Task. */
export function readParams(checker: Checker, spec: Mapping, rules = { names: true, keys: true }): Names<Param> {
  const list = readList(checker, spec, 'params', { what: 'parameter', nameless: rules.names ? 'refused' : 'useless' });
  const params = list.items.map((item): Param => {
    const { node, name } = item;
    const written = get(node, 'default');
    const value = written && readValue(checker, written);
    const hasNoDefault = !value && !node.open;
    const typed = readTyped(checker, item, rules.keys, hasNoDefault ? 'string' : value?.type);
    if (value?.type && typed.type && value.type !== typed.type) {
      const message = `${code(name.name)} is ${aType(typed.type)}, but its default is ${describeValue(value)}, ${REFUSED}.`;
      refuse(checker, value.span, message);
    }
    if (rules.names) checkParamName(checker, typed);
    const choices = readChoices(checker, node, typed);
    return { ...typed, isRequired: hasNoDefault && !node.conditional, default: value, choices };
  });
  return namesOf('parameter', params, list.open);
}

export function readResults(checker: Checker, owner: Mapping): Names<Typed> {
  const rules: ListRules = { what: 'result', format: RESULT_NAME, repeats: 'allowed' };
  const { items, open } = readList(checker, owner, 'results', rules);
  const results = items.map((item) => readTyped(checker, item, true, 'string'));
  return namesOf('result', results, open);
}

export function workspacesOf({ items, open }: List): Names<Workspace> {
  const workspaces = items.map(({ node, name }): Workspace => {
    const optional = get(node, 'optional');
    const isKnown = optional ? asScalar(optional)?.type === 'boolean' : !node.open;
    return { ...name, isOptional: isKnown && !node.conditional ? isTrue(asScalar(optional)) : undefined };
  });
  return namesOf('workspace', workspaces, open);
}

/** `areDeclarations`: an inline spec makes them its own parameters, so they need names that those may have. */
export function readArguments(
  checker: Checker,
  owner: Mapping | undefined,
  repeats: ListRules['repeats'],
  areDeclarations = false,
): Passed<Argument> {
  const rules: Partial<ListRules> = areDeclarations ? { format: PARAM_NAME } : { nameless: 'useless' };
  const { items, open } = readList(checker, owner, 'params', { what: 'parameter', repeats, ...rules });
  const read = ({ node, name }: Item): Argument => {
    const value = get(node, 'value');
    if (!value && !node.open && !(checker.isInline && node.entries.has('value')))
      refuse(checker, name.span, `${code(name.name)} has no \`value\`, ${REFUSED}. An empty one is \`""\`.`);
    return { ...name, value: value && !node.conditional ? readValue(checker, value) : undefined };
  };
  return { items: items.map(read), open };
}

/** An inline spec can use what is passed to it without declaring it. An object adds to the `outer` one. */
export function asParams({ items, open }: Passed<Argument>, outer?: Names<Param>): Names<Param> {
  const params = items.map(({ name, span, value, inMatrix }): Param => {
    const keys = value?.keys?.map((key) => ({ name: key, span: value.span }));
    const type = inMatrix ? 'string' : value?.isVariable ? undefined : value?.type;
    return {
      name,
      span,
      type,
      keys: keys && joined('key', outer?.declared.get(name)?.keys, namesOf('key', keys, outer?.open)),
    };
  });
  return namesOf('parameter', params, open);
}

/** A value that is one parameter of the pipeline has the type of that. */
export function withTypesOf(params: Names<Param>, { items, open }: Passed<Argument>): Passed<Argument> {
  const typed = (argument: Argument): Argument => {
    const type = params.declared.get(argument.value?.param ?? '')?.type;
    return type ? { ...argument, value: { span: argument.value!.span, type } } : argument;
  };
  return { items: items.map(typed), open };
}
