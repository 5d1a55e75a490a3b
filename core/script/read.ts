/** What is kept of a container's script, or of its `command` and `args`. Its waits depend on each use: see parts.ts. */
import type * as sh from 'unbash';
import { locator, type Scalar, type Span } from '../yaml';
import { readBadTaints, type BadTaint } from './commands';
import { constantOf } from './expand';
import { SUBSTITUTION } from './fill';
import { reachCommands, type ReachedCommand } from './flow';
import { shellScriptOf, type ParseShell, type ScriptFile } from './shells';
import { mayWait } from './tools';

export interface Script {
  source?: {
    parse: ParseShell;
    file?: { script: Scalar; shell: { name: string; flags: string[] } };
    /** The arguments of the file, or else the whole command line. */
    argv: Scalar[];
    /** Without a `command`, the image's entrypoint decides what the arguments mean. */
    hasCommand: boolean;
  };
  /** By its own text, and with the tools that we know. */
  mayWait: boolean;
  /** Parameters that stand for a whole command or argument. */
  commandTags: string[];
  badTaints: BadTaint[];
}

export const NO_SCRIPT: Script = { mayWait: false, commandTags: [], badTaints: [] };

export const scriptMatters = ({ mayWait, commandTags }: Script): boolean => mayWait || commandTags.length > 0;

const WHOLE_LINE = new RegExp(`(?<=^[ \\t]{0,40})(?:${SUBSTITUTION.source})(?=[ \\t]*$)`, 'gm');

/** With a `file`, `command` is part of what says how that is run, and `args` are its arguments. */
export function readScript(parse: ParseShell, command: Scalar[], args: Scalar[], file?: ScriptFile): Script {
  const argv = file ? args : [...command, ...args];
  const found = file || command.length ? shellScriptOf(argv, file) : undefined;
  if (file ? !found : !argv.length) return NO_SCRIPT;
  const own = file && found && { script: found.script, shell: { name: found.shell, flags: found.flags } };
  const texts = [...(own ? [own.script] : []), ...argv].map(({ text }) => text);
  const text = texts.join(' ');
  return {
    source: { parse, file: own, argv, hasCommand: command.length > 0 },
    mayWait: mayWait(text),
    commandTags: texts.flatMap((one) => one.match(WHOLE_LINE) ?? []),
    badTaints: !text.includes('taint')
      ? []
      : found
        ? taintsIn(parse, found.script)
        : command.length
          ? readBadTaints(argv)
          : [],
  };
}

function taintsIn(parse: ParseShell, script: Scalar): BadTaint[] {
  const locate = locator(script);
  const toWord = (word: sh.CommandArgument): { text: string; span: Span } => ({
    text: word.type === 'Word' ? valueOfWord(word, parse) : word.text,
    span: locate(word.pos, word.end),
  });
  const read = (reached: ReachedCommand[]): BadTaint[] =>
    reached.flatMap(({ command: { name, args } }) => (name ? readBadTaints([name, ...args].map(toWord)) : []));
  return withCommands(parse, script, read) ?? [];
}

/** Stands for the spaces in `{{ a.b }}`, which the engine replaces before any shell sees them. */
const GLUE = '\u0013';

/** With a sum such as `$((10 * 60))` worked out. */
export function valueOfWord({ parts, value }: sh.Word, parse: ParseShell): string {
  const sum =
    parts?.length === 1 && parts[0]?.type === 'ArithmeticExpansion' ? constantOf(parts[0].expression, parse) : NaN;
  return Number.isNaN(sum) ? value.replaceAll(GLUE, ' ') : String(sum);
}

/** Gives the commands of a script to `read`. Undefined for a script that proves nothing. */
export function withCommands<T>(
  parse: ParseShell,
  script: Scalar,
  read: (commands: ReachedCommand[]) => T,
): T | undefined {
  try {
    const parsed = parse(script.text.replace(/\{\{.{1,500}?\}\}/g, (tag) => tag.replace(/[\s()|&;<>'"]/g, GLUE)));
    // The tree of a script with errors is a guess.
    return parsed.errors?.length ? undefined : read(reachCommands(parsed, script.text, false).commands);
  } catch (error) {
    // It is nested too deeply to walk.
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}
