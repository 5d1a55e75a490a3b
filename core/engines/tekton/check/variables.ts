/** `$(…)`: finding the variables in a string, and those that mean the same in a Task and in a pipeline. */
import { builtIns, code, finding, isPlaceholder, lookUp, mentionsIn, unknownWord } from '../../../model';
import type { Mention, Names, Severity } from '../../../model';
import type { Scalar } from '../../../yaml';
import type { Param, ResultUse, Workspace } from './contract';
import { aType } from './declarations';
import { refuse, REFUSED, type Checker } from './fields';

export interface Variable {
  root: Mention;
  parts: Mention[];
  /** What is between the last brackets: digits or `*`. */
  index?: string;
  whole: Mention;
  /** Its first part is between quotes and brackets. */
  isQuoted: boolean;
  /** `broken` has other text before the `)`, which Tekton takes for part of the name. `open` has no `)` on its line. */
  form: 'whole' | 'broken' | 'open';
  /** How many parts are left out of `parts`: see `withoutFirst`. */
  skipped: number;
  /** Nothing else is in the string. */
  isAlone: boolean;
  /** It is escaped, in a comment or in a manifest that a script writes, so it may be meant as text. */
  mayBeText: boolean;
}

const START = /\$\(([\w-]+)(?=[.[)])/g;
const PART = /\.([\w/:@+-]*)|\[(['"])([^'"\n]{0,253})(?:\2\])?/y;
const INDEX = /\[(\d+|\*)\]/y;
const REST = /[^)\n]{0,500}\)/y;
const LONGEST_LINE = 500;

function matchAt(pattern: RegExp, text: string, offset: number): RegExpExecArray | null {
  pattern.lastIndex = offset;
  return pattern.exec(text);
}

/** Leaves out those that a template has a hand in. */
export function variablesIn(checker: Checker, scalar: Scalar): Variable[] {
  const { text } = scalar;
  if (!text.includes('$(')) return [];
  const mention = mentionsIn(scalar);
  const variables: Variable[] = [];
  let holdsManifest: boolean | undefined;
  for (const { 0: opening, index: start } of text.matchAll(START)) {
    let end = start + opening.length;
    const [root, isQuoted] = [mention(start + 2, end), text[end] === '['];
    const parts: Mention[] = [];
    for (let part; (part = matchAt(PART, text, end)); end += part[0].length) {
      const from = end + (part[2] ? 2 : 1);
      parts.push(mention(from, from + (part[1] ?? part[3]!).length));
    }
    const index = matchAt(INDEX, text, end);
    end += index?.[0].length ?? 0;
    const rest = matchAt(REST, text, end)?.[0];
    const whole = mention(start, end + (rest?.length ?? 0));
    if (isPlaceholder(whole.name, checker.inTrigger)) continue;
    variables.push({
      root,
      parts,
      index: index?.[1],
      whole,
      isQuoted,
      skipped: 0,
      form: rest === ')' ? 'whole' : rest ? 'broken' : 'open',
      isAlone: whole.name.length === text.length,
      get mayBeText() {
        const line = text.slice(Math.max(0, start - LONGEST_LINE), start).split('\n');
        return /^\s*#|\\$/.test(line.at(-1)!) || (holdsManifest ??= text.includes('tekton.dev/'));
      },
    });
  }
  return variables;
}

/** For `$(step.results.a.path)`, which is read as `$(results.a.path)` is. */
export const withoutFirst = (variable: Variable): Variable => ({
  ...variable,
  parts: variable.parts.slice(1),
  skipped: 1,
  isQuoted: /^[\w$(]+\.\w+\[/.test(variable.whole.name),
});

/** What comes of a name that is not declared. */
export interface Effect {
  severity: Severity;
  text: string;
}

export const IS_REFUSED: Effect = { severity: 'error', text: REFUSED };
export const IS_LEFT: Effect = { severity: 'warning', text: 'so Tekton has no value to put in its place' };

const counts = (variable: Variable, effect: Effect | undefined): effect is Effect =>
  !!effect && variable.form === 'whole' && (effect.severity === 'error' || !variable.mayBeText);

/** Looks up one part of a variable. With no `effect`, the use is only recorded. */
export function find<T extends Mention>(
  checker: Checker,
  among: Names<T>,
  variable: Variable,
  part: Mention | undefined,
  effect: Effect | undefined,
): T | undefined {
  if (!part) return undefined;
  if (among.declared.has(part.name) || !counts(variable, effect)) return lookUp(checker, among, part);
  const message = (): string => `No ${among.what} ${code(part.name)} is declared, ${effect.text}.`;
  return lookUp(checker, among, part, message, { severity: effect.severity });
}

/** Checks a part that is one of Tekton's own words. */
export function expectWord(
  checker: Checker,
  variable: Variable,
  position: number,
  words: readonly string[],
  effect: Effect | undefined,
): void {
  const part = variable.parts[position];
  if (part) lookUp(checker, builtIns('word', words), part);
  if ((part && words.includes(part.name)) || !counts(variable, effect)) return;
  const message = `${code(variable.whole.name)} is not a variable, ${effect.text}.`;
  const details = { severity: effect.severity };
  checker.report(
    part
      ? unknownWord('unknown-reference', part, words, message, details)
      : finding('unknown-reference', variable.whole.span, `${message} Add ${code(`.${words[0]}`)}.`, details),
  );
}

/** In a field that Tekton checks, it takes all up to the next `)` for a name of one or two parts. */
export function isMalformed(checker: Checker, variable: Variable, effect: Effect | undefined): boolean {
  const { parts, form, whole, isQuoted } = variable;
  if (effect?.severity !== 'error' || isQuoted || !parts.length || form === 'open') return false;
  const isTooLong = whole.name.split('.').length > 3 + variable.skipped;
  // All after the first dot is the key of an object, which is only checked if the parameter is one.
  if (!isTooLong && (form === 'whole' || parts.length > 1)) return false;
  const advice =
    form === 'broken' ? 'Close it right after the name.' : "A name that has dots needs brackets: `['a.b']`.";
  refuse(checker, whole.span, `${code(whole.name)} is not a valid variable, ${effect.text}. ${advice}`);
  return true;
}

/** What a field can take: only strings, also the items of an array, or also a whole object. */
export type Room = 'string' | 'items' | 'starred-items' | 'value';

export function checkParam(
  checker: Checker,
  params: Names<Param>,
  variable: Variable,
  room: Room | undefined,
  ifAbsent: Effect | undefined,
): void {
  const { parts, index, whole, isQuoted, isAlone, form } = variable;
  const [first, key] = parts;
  // Tekton's check does not see `['name']` with more after it, and does not find the dotted name that it would fill in.
  const effect = ifAbsent && isQuoted && (index || key) ? IS_LEFT : ifAbsent;
  const dotted = key && !isQuoted ? parts.map(({ name }) => name).join('.') : '';
  if (params.declared.has(dotted) && (effect?.severity !== 'error' || params.declared.has(first!.name))) {
    lookUp(checker, params, spanning(first!, parts.at(-1)!, dotted));
    return;
  }
  if (params.declared.has(dotted) && form === 'whole') {
    const message = `A name with dots needs brackets, ${effect!.text}. Write ${code(`$(params['${dotted}'])`)}.`;
    return refuse(checker, whole.span, message);
  }
  const param = find(checker, params, variable, first, isMalformed(checker, variable, effect) ? undefined : effect);
  if (!param || !first) return;
  if (param.keys) find(checker, param.keys, variable, key, effect);
  if (effect?.severity !== 'error' || form !== 'whole' || !room) return;
  if (index && index !== '*') {
    param.lastIndex = Math.max(param.lastIndex ?? 0, Number(index));
    return;
  }

  const isArray = param.type === 'array';
  const fits = room === 'value' || (isArray && room === 'starred-items') ? index === '*' : isArray && room === 'items';
  if (!(isArray || (param.type === 'object' && param.keys && !key)) || (fits && isAlone)) return;
  const advice =
    room === 'value' || (isArray && room !== 'string')
      ? `Write ${code(`$(params.${param.name}[*])`)} with nothing else in the string.`
      : `Use one ${isArray ? 'item' : 'key'}, as in ${code(`$(params.${param.name}${isArray ? '[0]' : '.key'})`)}.`;
  const message = `${code(param.name)} is ${aType(param.type)} where only a string fits, ${effect.text}. ${advice}`;
  refuse(checker, whole.span, message);
}

const spanning = (first: Mention, last: Mention, name: string): Mention => ({
  name,
  get span() {
    return { ...first.span, end: last.span.end };
  },
});

/** For `$(results.a.b.path)` or `$(workspaces.a.b.path)`, where `a.b` is declared. */
export function withDottedName(among: Names, variable: Variable): Variable {
  const { parts } = variable;
  const named = parts.slice(0, -1);
  const name = named.map((part) => part.name).join('.');
  return named.length > 1 && among.declared.has(name)
    ? { ...variable, parts: [spanning(named[0]!, named.at(-1)!, name), parts.at(-1)!] }
    : variable;
}

export function checkWorkspace(
  checker: Checker,
  workspaces: Names<Workspace>,
  written: Variable,
  effect: Effect | undefined,
): void {
  const variable = withDottedName(workspaces, written);
  const workspace = find(checker, workspaces, variable, variable.parts[0], effect);
  if (workspace) workspace.isNamed = true;
  if (variable.parts.length)
    expectWord(checker, variable, 1, ['path', 'bound', 'claim', 'volume'], workspace && effect && IS_LEFT);
}

const CONTEXT = new Map([
  ['task', ['name', 'retry-count']],
  ['taskRun', ['name', 'namespace', 'uid']],
  ['pipeline', ['name']],
  ['pipelineRun', ['name', 'namespace', 'uid']],
  ['pipelineTask', ['retries']],
]);

/** Tekton checks those whose second word starts with `checked`. */
export function checkContext(checker: Checker, variable: Variable, checked?: 'task' | 'pipeline'): void {
  const { parts } = variable;
  const [of = '', fact] = parts.map(({ name }) => name);
  const facts = CONTEXT.get(of);
  if (parts.length) expectWord(checker, variable, 0, [...CONTEXT.keys()], IS_LEFT);
  if (!facts) return;
  const isChecked = checked && of.startsWith(checked) && fact !== undefined;

  if (!isMalformed(checker, withoutFirst(variable), isChecked ? IS_REFUSED : undefined))
    expectWord(checker, variable, 1, facts, isChecked ? IS_REFUSED : IS_LEFT);
}

const settled = ({ name, span }: Mention): Mention => ({ name, span });

/** It outlives the file's tree, so its places are worked out now. */
export function resultUseOf(producer: number, { parts, form }: Variable, isNeeded: boolean): ResultUse[] {
  const [, word, result, key] = parts;
  if (word?.name !== 'results' || !result) return [];
  const isRead = form === 'whole' && parts.length <= 4;
  return [{ producer, result: settled(result), key: key && settled(key), isNeeded: isNeeded && isRead }];
}
