/** Which shell reads a container's script, and with which flags. */
import type * as sh from 'unbash';
import type { Scalar } from '../yaml';
import { programOf } from './commands';

/** The host supplies the parser, so that it is only loaded when a script may matter. */
export type ParseShell = (script: string) => sh.ParsedScript;

const SHELLS = /^(sh|bash|ash|dash|ksh|zsh)$/;

/** The shell that these words start, with the options that it is given. */
export function shellOptions(words: string[]): string[] | undefined {
  const start = words.findIndex((word) => !['env', 'busybox', '-S'].includes(programOf(word)));
  return SHELLS.test(programOf(words[start])) ? words.slice(start + 1) : undefined;
}

export const exitsOnError = (options: string[]): boolean =>
  options.some((option) => /^-[a-z]*[eu]|^errexit$/.test(option));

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

const operandOf = (options: string[]): number =>
  options.findIndex((option, index) => !/^[-+]/.test(option) && !/^[-+][a-z]*o$/i.test(options[index - 1] ?? ''));

/** The script of `sh -c SCRIPT`, and the shell's flags. `options` are the last words of `argv`. */
export function inlineScript<T>(argv: T[], options: string[]): { script: T; flags: string[] } | undefined {
  const operand = operandOf(options);
  const flags = options.slice(0, Math.max(0, operand));
  const script = argv[argv.length - options.length + operand];
  return script && flags.some((flag) => /^-[a-z]*c/.test(flag)) ? { script, flags } : undefined;
}

/** Whether a shell with these options runs its standard input. */
export const runsInput = (options: string[]): boolean =>
  !options.some((option) => /^-[a-z]*c/.test(option)) &&
  (operandOf(options) < 0 || options.slice(0, operandOf(options)).some((option) => /^-[a-z]*s/.test(option)));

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
