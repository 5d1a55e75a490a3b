/** Finds the timed commands of a container: in its script, or in `command` and `args`. */
import type * as sh from 'unbash';
import { locator, type Scalar } from '../yaml';
import { programOf, readBadTaints, readTimedCommand, type BadTaint, type TimedCommand, type Word } from './commands';
import { reachCommands, type Certainty } from './flow';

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
function shellOptions(words: string[]): string[] | undefined {
  const start = words.findIndex((word) => !['env', 'busybox', '-S'].includes(programOf(word)));
  return SHELLS.test(programOf(words[start])) ? words.slice(start + 1) : undefined;
}

const exitsOnError = (options: string[]): boolean => options.some((option) => /^-[a-z]*[eu]|^errexit$/.test(option));

/** A script file. `interpreter` runs it; with none, its first line decides, and `fallback` if that does not. */
export function readScript(
  parse: ParseShell,
  script: Scalar,
  by: { interpreter: string[] } | { fallback: string[] },
): Script {
  if (!MAY_MATTER.test(script.text)) return NO_SCRIPT;
  const shebang = /^\s*#!\s*(.*)/.exec(script.text)?.[1]?.trim().split(/\s+/);
  // `sh -c FILE` executes the file, so its first line counts again.
  const given = 'interpreter' in by ? by.interpreter : by.fallback;
  // With `-c` and a command of its own, the shell never runs the file.
  if (given.slice(0, -1).includes('-c')) return NO_SCRIPT;
  const options = shellOptions(shebang && ('fallback' in by || given.includes('-c')) ? shebang : given);
  return options ? readShell(parse, script, exitsOnError(options)) : NO_SCRIPT;
}

/** A container's `command` followed by its `args`. */
export function readArguments(parse: ParseShell, argv: Scalar[]): Script {
  if (!argv.some(({ text }) => MAY_MATTER.test(text))) return NO_SCRIPT;
  const options = shellOptions(argv.map(({ text }) => text));
  if (!options) return readCommands([{ words: argv.map(({ text, span }) => ({ text, span })), certainty: 'always' }]);

  const operand = options.findIndex(
    (option, index) => !/^[-+]/.test(option) && !/^[-+][a-z]*o$/i.test(options[index - 1] ?? ''),
  );
  const flags = options.slice(0, Math.max(0, operand));
  const script = argv[argv.length - options.length + operand];
  return script && flags.some((flag) => /^-[a-z]*c/.test(flag))
    ? readShell(parse, script, exitsOnError(flags))
    : NO_SCRIPT;
}

/** Stands for the spaces in `{{ a.b }}`, which the engine replaces before any shell sees them. */
const GLUE = '\u0013';

function readShell(parse: ParseShell, script: Scalar, errexit: boolean): Script {
  try {
    return readParsed(parse, script, errexit);
  } catch (error) {
    // A script that is nested too deeply to walk proves nothing, like one that does not parse.
    if (error instanceof RangeError) return NO_SCRIPT;
    throw error;
  }
}

function readParsed(parse: ParseShell, script: Scalar, errexit: boolean): Script {
  const parsed = parse(script.text.replace(/\{\{.{1,500}?\}\}/g, (tag) => tag.replace(/[\s()|&;<>'"]/g, GLUE)));
  // The tree of a script with errors is a guess.
  if (parsed.errors?.length) return NO_SCRIPT;

  const locate = locator(script);
  const toWord = (word: sh.CommandArgument): Word => ({
    text: word.type === 'Word' ? (evaluate(word) ?? word.value.replaceAll(GLUE, ' ')) : word.text,
    span: locate(word.pos, word.end),
  });
  return readCommands(
    reachCommands(parsed, script.text, errexit).map(({ command, certainty, background }) => ({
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
