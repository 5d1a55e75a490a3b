/** What a call passes, against what its definition declares. The controller compares them once the run has started. */
import { likelySlipOf, nearMissOf, quoted } from '../../../base';
import { code, finding, lookUp, plural, unknownWord } from '../../../model';
import type { Finding, Listener, Mention, Names, Planner } from '../../../model';
import type { Argument, Call, Definition, Param, Passed, Workspace } from './contract';
import { aType, describeValue } from './declarations';

export interface Callee {
  definition: Definition;
  kind: 'Pipeline' | 'Task' | 'StepAction';
  /** "the Task `build`". */
  title: string;
  /** It is part of the run's own text, or Pipelines-as-Code may make it so. */
  mayBeInline: boolean;
}

const FAILS = 'so the run fails';
const declaredAt = ({ span }: Mention): Pick<Finding, 'related'> => ({
  related: [{ span, message: 'It is declared here.' }],
});

/** Reports each name that is not passed at its misspelling, and the rest together. Gives the misspellings. */
function reportMissing(
  listener: Listener,
  call: Call,
  { title }: Callee,
  among: Names,
  passed: Passed<Mention>,
  required: Mention[],
  isStrict: boolean,
): Set<Mention> {
  const given = new Set(passed.items.map(({ name }) => name));
  const missing = new Map(
    passed.open ? [] : required.filter(({ name }) => !given.has(name)).map((one) => [one.name, one]),
  );
  const misspelt = new Set<Mention>();
  const strays = missing.size ? passed.items.filter(({ name }) => !among.declared.has(name)) : [];
  // Where no other name is allowed, one wrong name and one that is missing are the same mistake.
  const [only] = isStrict && strays.length === 1 && missing.size === 1 ? missing.keys() : [];
  for (const stray of strays) {
    const meant = missing.get(only ?? nearMissOf(stray.name, [...missing.keys()]) ?? '');
    if (!meant) continue;
    const message = `${code(stray.name)} is not a ${among.what} of ${title}, and a required one is not given, ${FAILS}.`;
    listener.report(unknownWord('missing-input', stray, [meant.name], message, declaredAt(meant)));
    missing.delete(meant.name);
    misspelt.add(stray);
  }
  if (missing.size) {
    const list = `${among.what}${missing.size > 1 ? 's' : ''} ${quoted([...missing.keys()])}`;
    const advice = among.what === 'parameter' ? '`params`' : '`workspaces`';
    const message = `${code(call.name)} does not give the ${list} that ${title} requires, ${FAILS}. Add ${missing.size > 1 ? 'them' : 'it'} to ${advice}.`;
    const related = [...missing.values()].slice(0, 10).flatMap((one) => declaredAt(one).related);
    listener.report(finding('missing-input', call.span, message, { related }));
  }
  return misspelt;
}

function checkValue(listener: Listener, callee: Callee, param: Param, { name, span, value, inMatrix }: Argument): void {
  const refuse = (message: string, at = value?.span ?? span): void =>
    listener.report(finding('invalid-value', at, `${message}, ${FAILS}.`, declaredAt(param)));
  const wanted = `${callee.title} takes ${aType(param.type)}`;
  if (inMatrix && param.type && param.type !== 'string')
    return refuse(`A matrix gives ${code(name)} strings, but ${wanted}`);
  if (!value?.type || !param.type) return;
  // Only a Task may be given a variable for a whole array or object.
  if (value.type !== param.type && !(value.isVariable && callee.kind === 'Task'))
    return refuse(`${code(name)} is ${describeValue(value)}, but ${wanted}`);

  const defaults = param.default ? param.default.keys : [];
  const given = value.keys && defaults && new Set([...value.keys, ...defaults]);
  const absent = given?.size ? [...(param.keys?.declared.keys() ?? [])].filter((key) => !given.has(key)) : [];
  if (absent.length && !param.keys?.open) {
    const message = `${code(name)} lacks ${quoted(absent)}, which ${callee.title} requires of it, ${FAILS}.`;
    listener.report(finding('missing-input', span, message, declaredAt(param)));
  }
  if (value.text && param.choices && !param.choices.includes(value.text)) {
    const message = `${code(value.text)} is not in the \`enum\` of ${code(name)}, ${FAILS}.`;
    const mention = { name: value.text, span: value.span };
    listener.report(unknownWord('invalid-value', mention, param.choices, message, declaredAt(param)));
  }
}

/** Tekton takes a name that is not declared without a word, and the one that was meant is then not set. */
function checkSlips(
  listener: Listener,
  { title }: Callee,
  among: Names,
  passed: Passed<Mention>,
  reported: Set<Mention>,
): void {
  const strays = passed.items.filter((one) => !among.declared.has(one.name) && !reported.has(one));
  if (!strays.length || among.open || passed.open) return;
  const given = new Set(passed.items.map(({ name }) => name));
  const unset = [...among.declared.keys()].filter((name) => !given.has(name));
  for (const stray of strays) {
    const meant = among.declared.get(likelySlipOf(stray.name, unset) ?? '');
    if (!meant) continue;
    const message = `${code(stray.name)} is not a ${among.what} of ${title}, and ${code(meant.name)} is not given.`;
    const details = { severity: 'warning', ...declaredAt(meant) } as const;
    listener.report(unknownWord('unknown-reference', stray, [meant.name], message, details));
  }
}

export function checkParams(listener: Listener, call: Call, callee: Callee): void {
  const { params } = callee.definition;
  const declared = [...params.declared.values()];
  const required = declared.filter(({ isRequired }) => isRequired);
  const isAction = callee.kind === 'StepAction';
  const misspelt = reportMissing(listener, call, callee, params, call.params, required, isAction);
  for (const argument of call.params.items) {
    // Only a StepAction minds a parameter that it does not declare.
    const message = (): string => `${code(argument.name)} is not a parameter of ${callee.title}, ${FAILS}.`;
    const param = lookUp(listener, params, argument, isAction && !misspelt.has(argument) ? message : undefined);
    if (param && !isAction) checkValue(listener, callee, param, argument);
  }
  if (!isAction) checkSlips(listener, callee, params, call.params, misspelt);

  for (const param of isAction || call.params.open ? [] : declared.filter(({ lastIndex }) => lastIndex !== undefined)) {
    const argument = call.params.items.find(({ name }) => name === param.name);
    const length = (argument ? argument.value : param.default)?.length;
    if (length === undefined || length > param.lastIndex!) continue;
    const message = `${code(param.name)} has ${plural(length, 'item')}, but ${callee.title} uses ${code(`[${param.lastIndex}]`)}, ${FAILS}.`;
    listener.report(finding('invalid-value', argument?.span ?? call.span, message, declaredAt(param)));
  }
}

/** `isSupplied` says whether the run of a pipeline task may have a workspace of that name. */
export function checkWorkspaces(
  listener: Listener & Pick<Planner, 'settings'>,
  call: Call,
  callee: Callee,
  isSupplied: (name: string) => boolean,
): void {
  const { workspaces } = callee.definition;
  const isRequired = ({ name, isOptional, isNamed }: Workspace): boolean =>
    isOptional === false && !(callee.mayBeInline && isNamed && isSupplied(name));
  // The controller's default is for every workspace of a Task, but not for those of a Pipeline.
  const hasDefault = callee.kind === 'Task' && listener.settings.defaultWorkspace;
  const required = hasDefault ? [] : [...workspaces.declared.values()].filter(isRequired);
  const isStrict = callee.kind === 'Task' && !callee.mayBeInline;
  const misspelt = reportMissing(listener, call, callee, workspaces, call.workspaces, required, isStrict);
  if (!isStrict) checkSlips(listener, callee, workspaces, call.workspaces, misspelt);
  for (const binding of call.workspaces.items) {
    const message = (): string => `${code(binding.name)} is not a workspace of ${callee.title}, ${FAILS}.`;
    const workspace = lookUp(listener, workspaces, binding, isStrict && !misspelt.has(binding) ? message : undefined);
    if (binding.optional && workspace?.isOptional === false) {
      const message = `${code(binding.optional.name)} is optional, but ${callee.title} requires it, ${FAILS} even if it is given.`;
      listener.report(finding('invalid-value', binding.optional.span, message, declaredAt(workspace)));
    }
  }
}
