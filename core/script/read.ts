/** Finds the timed commands of a container: in its script, or in `command` and `args`. */
import type * as sh from 'unbash';
import { locator, type Scalar } from '../yaml';
import { programOf, readBadTaints, readTimedCommand, type BadTaint, type TimedCommand, type Word } from './commands';
import { reachCommands, type Certainty, type ReachedCommand } from './flow';

/** The host supplies the parser, so that it is only loaded when a script may matter. */
export type ParseShell = (script: string) => sh.ParsedScript;

export interface Script {
  commands: (TimedCommand & { certainty: Certainty })[];
  badTaints: BadTaint[];
}

export const NO_SCRIPT: Script = { commands: [], badTaints: [] };

const MAY_MATTER = /\b(sleep|timeout|taint)\b/;
const SHELLS = /^(sh|bash|ash|dash|ksh|zsh)$/;

/** The shell that these words start, with the options that it is given. */
export function shellOptions(words: string[]): string[] | undefined {
  const start = words.findIndex((word) => !['env', 'busybox', '-S'].includes(programOf(word)));
  return SHELLS.test(programOf(words[start])) ? words.slice(start + 1) : undefined;
}

const exitsOnError = (options: string[]): boolean => options.some((option) => /^-[a-z]*[eu]|^errexit$/.test(option));

/** How a script file is run: by `interpreter`; with none, as its first line says, and by `fallback` if that does not. */
export type RunBy = { interpreter: string[] } | { fallback: string[] };

export interface ScriptFile {
  script: Scalar;
  by: RunBy;
}

/** The words that start a script file. Undefined if nothing does. */
export function interpreterOf(script: Scalar, by: RunBy): string[] | undefined {
  const shebang = /^\s*#!\s*(.*)/.exec(script.text)?.[1]?.trim().split(/\s+/);
  // `sh -c FILE` executes the file, so its first line counts again.
  const given = 'interpreter' in by ? by.interpreter : by.fallback;
  // With `-c` and a command of its own, the shell never runs the file.
  if (given.slice(0, -1).includes('-c')) return undefined;
  return shebang && ('fallback' in by || given.includes('-c')) ? shebang : given;
}

export function readScript(parse: ParseShell, script: Scalar, by: RunBy): Script {
  const options = MAY_MATTER.test(script.text) && shellOptions(interpreterOf(script, by) ?? []);
  return options ? readShell(parse, script, exitsOnError(options)) : NO_SCRIPT;
}

const operandOf = (options: string[]): number =>
  options.findIndex((option, index) => !/^[-+]/.test(option) && !/^[-+][a-z]*o$/i.test(options[index - 1] ?? ''));

/** The script of `sh -c SCRIPT`, and the shell's flags. `options` are the last words of `argv`. */
export function inlineScript(argv: Scalar[], options: string[]): { script: Scalar; flags: string[] } | undefined {
  const operand = operandOf(options);
  const flags = options.slice(0, Math.max(0, operand));
  const script = argv[argv.length - options.length + operand];
  return script && flags.some((flag) => /^-[a-z]*c/.test(flag)) ? { script, flags } : undefined;
}

/** A script, with the name of the shell that reads it and that shell's flags. */
export interface ShellScript {
  script: Scalar;
  shell: string;
  flags: string[];
}

/** The script of a container: a file, or that of `sh -c` in `argv`. */
export function shellScriptOf(argv: Scalar[], file?: ScriptFile): ShellScript | undefined {
  const words = (file ? interpreterOf(file.script, file.by) : argv.map(({ text }) => text)) ?? [];
  const options = shellOptions(words);
  if (!options) return undefined;
  const shell = programOf(words.at(-options.length - 1));
  // With an operand of its own, the shell takes the file for an argument.
  if (file) return operandOf(options) < 0 ? { script: file.script, shell, flags: options } : undefined;
  const inline = inlineScript(argv, options);
  return inline && { ...inline, shell };
}

/** A container's `command` followed by its `args`. */
export function readArguments(parse: ParseShell, argv: Scalar[]): Script {
  if (!argv.some(({ text }) => MAY_MATTER.test(text))) return NO_SCRIPT;
  const options = shellOptions(argv.map(({ text }) => text));
  if (!options) return readCommands([{ words: argv.map(({ text, span }) => ({ text, span })), certainty: 'always' }]);
  const inline = inlineScript(argv, options);
  return inline ? readShell(parse, inline.script, exitsOnError(inline.flags)) : NO_SCRIPT;
}

/** Stands for the spaces in `{{ a.b }}`, which the engine replaces before any shell sees them. */
const GLUE = '\u0013';

export const valueOfWord = (word: sh.Word): string => evaluate(word) ?? word.value.replaceAll(GLUE, ' ');

/** Gives the commands of a script to `read`. Undefined for a script that proves nothing. */
export function withCommands<T>(
  parse: ParseShell,
  script: Scalar,
  errexit: boolean,
  read: (commands: ReachedCommand[]) => T,
): T | undefined {
  try {
    const parsed = parse(script.text.replace(/\{\{.{1,500}?\}\}/g, (tag) => tag.replace(/[\s()|&;<>'"]/g, GLUE)));
    // The tree of a script with errors is a guess.
    return parsed.errors?.length ? undefined : read(reachCommands(parsed, script.text, errexit));
  } catch (error) {
    // It is nested too deeply to walk.
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

const readShell = (parse: ParseShell, script: Scalar, errexit: boolean): Script =>
  withCommands(parse, script, errexit, (reached) => readReached(script, reached)) ?? NO_SCRIPT;

function readReached(script: Scalar, reached: ReachedCommand[]): Script {
  const locate = locator(script);
  const toWord = (word: sh.CommandArgument): Word => ({
    text: word.type === 'Word' ? valueOfWord(word) : word.text,
    span: locate(word.pos, word.end),
  });
  return readCommands(
    reached.map(({ command, certainty, background }) => ({
      words: command.name ? [command.name, ...command.args].map(toWord) : [],
      certainty,
      background,
    })),
  );
}

function readCommands(commands: { words: Word[]; certainty: Certainty; background?: boolean }[]): Script {
  return {
    commands: commands.flatMap(({ words, certainty, background }) => {
      const timed = background ? undefined : readTimedCommand(words);
      return timed && (timed.kind === 'timeout' || certainty !== 'maybe') ? [{ ...timed, certainty }] : [];
    }),
    badTaints: commands.flatMap(({ words }) => readBadTaints(words)),
  };
}

/** The value of a word such as `$((10 * 60))`. */
function evaluate({ parts }: sh.Word): string | undefined {
  const valueOf = (node: sh.ArithmeticExpression | undefined): number => {
    if (node?.type === 'ArithmeticWord') return /^(0|[1-9]\d*)$/.test(node.value) ? Number(node.value) : NaN;
    if (node?.type === 'ArithmeticGroup') return valueOf(node.expression);
    if (node?.type !== 'ArithmeticBinary') return NaN;
    const [left, right] = [valueOf(node.left), valueOf(node.right)];
    return { '+': left + right, '-': left - right, '*': left * right }[node.operator] ?? NaN;
  };
  const value = parts?.length === 1 && parts[0]?.type === 'ArithmeticExpansion' ? valueOf(parts[0].expression) : NaN;
  return Number.isSafeInteger(value) ? String(value) : undefined;
}
