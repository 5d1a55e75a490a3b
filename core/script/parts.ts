/** A container's waits as work. */
import { code, recentAnswers } from '../base';
import type { Part, Work } from '../budget';
import { locator, type Scalar, type Span } from '../yaml';
import { UNKNOWN, type Word } from './commands';
import { fillText, type Filled } from './fill';
import type { Script } from './read';
import type { Environment } from './state';
import { mayWait, type Tool } from './tools';
import { waitsOfCommand, waitsOfScript, type Wait } from './waits';

/** What one use of a container gives its script. */
export interface ScriptUse {
  /** Fills in the parameters that are known. */
  substitute: (text: string) => string;
  /** With its values as they were written. */
  env: () => Environment;
  /** The team's own. */
  tools?: Tool[];
  /** A sleep that an earlier failure would skip then proves nothing. */
  failureIsIgnored?: boolean;
}

/** Real scripts need a few thousand steps. What lies beyond is not seen. */
const MOST_EFFORT = 20_000;

/** Many runs give a Task the same values, many Tasks share a script, and an edit leaves most scripts as they were. */
const remembered = recentAnswers<Wait[]>(2000);

export function scriptParts(script: Script, use: ScriptUse): Part[] {
  const { source } = script;
  if (!source) return [];
  const { file, argv, parse } = source;
  const { substitute, tools } = use;
  const scalars = file ? [file.script, ...argv] : argv;
  const isTeams = tools?.length && scalars.some(({ text }) => mayWait(text, tools));
  if (!script.mayWait && !isTeams && !script.commandTags.some((tag) => mayWait(substitute(tag), tools))) return [];

  const env = fillEnvironment(use, scalars.map(({ text }) => text).join(' '));
  const variable = (name: string): string | undefined =>
    env.values.get(name) ?? (env.values.has(name) || (env.open && /^[A-Z]/.test(name)) ? UNKNOWN : undefined);
  const filled = scalars.map((scalar) =>
    fillText(scalar.text, substitute, scalar === file?.script ? undefined : variable),
  );
  // The texts are laid end to end, so that one offset tells both which it is and where.
  let next = 0;
  const words = filled.map(({ text }, index): Word => {
    const pos = next;
    next += text.length + 1;
    return { text, pos, end: next - 1, isFilled: text !== scalars[index]!.text };
  });

  const [first, ...rest] = words;
  // An array parameter stands for any number of arguments.
  const args = rest.length && !argv.some(({ text }) => text.includes('[*]')) ? rest : undefined;
  const { hasCommand } = source;
  const key = JSON.stringify([words, [...env.values], env.open, file?.shell, !args, hasCommand, tools && idOf(tools)]);
  const waits = remembered(key, () => {
    const setting = { parse, tools: tools ?? [], depth: 0, effort: { left: MOST_EFFORT } };
    return withinStack(() =>
      file
        ? waitsOfScript(setting, first!.text, { ...file.shell, args }, env)
        : waitsOfCommand(setting, hasCommand ? words : [{ text: '', pos: 0, end: 0 }, ...words], () => env),
    );
  });
  return partsOf(waits, placer(scalars, filled, words), use.failureIsIgnored);
}

const ids = new WeakMap<Tool[], number>();
let lastId = 0;
const idOf = (tools: Tool[]): number => ids.get(tools) ?? (ids.set(tools, ++lastId), lastId);

function withinStack(find: () => Wait[]): Wait[] {
  try {
    return find();
  } catch (error) {
    // It is nested too deeply to walk.
    if (error instanceof RangeError) return [];
    throw error;
  }
}

/** Only the variables that the script names are filled in, so that the others' parameters have no bearing. */
function fillEnvironment({ env, substitute }: ScriptUse, script: string): Environment {
  const written = env();
  const named = [script, ...written.values.values()].join(' ');
  const values = new Map<string, string | undefined>();
  for (const [name, text] of written.values) {
    const earlier = (other: string): string => values.get(other) ?? UNKNOWN;
    const isKnown = text !== undefined && named.includes(name) && !/\$\{/.test(text);
    values.set(name, isKnown ? fillText(text, substitute, earlier).text : undefined);
  }
  return { values, open: written.open };
}

function placer(scalars: Scalar[], filled: Filled[], words: Word[]): (wait: Wait) => Span {
  const locators: ReturnType<typeof locator>[] = [];
  const indexAt = (offset: number): number =>
    Math.max(
      0,
      words.findLastIndex(({ pos }) => pos <= offset),
    );
  return ({ pos, end }) => {
    const [first, index] = [indexAt(pos), indexAt(end - 1)];
    const [scalar, word] = [scalars[index]!, words[index]!];
    const start = scalars[first]!.span;
    if (first < index) return start.start <= scalar.span.start ? { ...start, end: scalar.span.end } : scalar.span;
    return (locators[index] ??= locator(scalar))(...filled[index]!.writtenAt(pos - word.pos, end - word.pos));
  };
}

function partsOf(waits: Wait[], place: (wait: Wait) => Span, failureIsIgnored = false): Part[] {
  let after: number[] = [];
  return waits.map((wait, index) => {
    const { certainty, kind, unset } = wait;
    const guarded =
      certainty === 'maybe' ||
      (kind === 'floor' && unset !== undefined) ||
      (failureIsIgnored && certainty !== 'always');
    const part = { work: workOf(wait, place), after, guarded };
    // Guarded commands may be each other's alternatives, so they do not add up.
    if (certainty !== 'maybe' && kind !== 'default') after = [index];
    return part;
  });
}

function workOf(wait: Wait, place: (wait: Wait) => Span): Work {
  const { kind, name, amount, label = '', detail, firm, flag, isFilled, unset, inner = [] } = wait;
  const span = place(wait);
  const common = { name, span, fields: [span], parts: partsOf(inner, place) };
  if (kind === 'floor') {
    const assumption = unset && `This assumes that neither the image nor the cluster sets ${code(unset)}.`;
    return { role: 'wait', wait: amount, rest: 0n, isComputed: isFilled, assumption, ...common };
  }
  const command = { ...common, role: 'command', rest: 'unlimited' } as const;
  if (kind === 'default') return { ...command, limit: { amount, origin: 'derived', label, detail, flag } };
  const source = isFilled ? 'parameter' : undefined;
  return { ...command, limit: { amount, origin: 'written', label, detail, firm, source, span } };
}
