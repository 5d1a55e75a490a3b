/** A script's text as its shell gets it, with a way back to where each piece was written. */
import { UNKNOWN } from './commands';

/** What an engine or a template replaces before any shell sees it. */
export const SUBSTITUTION =
  /\{\{(?!\{)(?:(?!\{\{)[^]){1,2000}?\}\}|\$\((?:params|inputs|outputs|results|workspaces|context|steps?|tasks|tt|credentials|resources)(?:\.[\w.*-]+|\[(?:"[^"\n]*"|'[^'\n]*'|[\w*]*)\])+\)/g;

/** In `command`, `args` and `env`, Kubernetes also replaces `$(NAME)`, and makes `$` of `$$`. */
const WITH_VARIABLES = new RegExp(`${SUBSTITUTION.source}|\\$\\$|\\$\\((\\w+)\\)`, 'g');

/** What is only printed has no bearing on time, and a template need not be worked out again for each value of it. */
const PRINTS = /(?:^|[\n;&|]|\b(?:do|then|else) )[ \t]*(?:echo|printf) [^\n;&|]*$/;

export interface Filled {
  text: string;
  /** The range of the written text that a range of this one comes from. */
  writtenAt: (pos: number, end: number) => [pos: number, end: number];
}

/** `variable` gives the value of `$(NAME)`, where Kubernetes replaces that. */
export function fillText(
  written: string,
  substitute: (text: string) => string,
  variable?: (name: string) => string | undefined,
): Filled {
  const pieces: { pos: number; end: number; from: number; to: number }[] = [];
  let shift = 0;
  const replace = (tag: string, name: string | undefined, from: number): string => {
    if (tag === '$$') return '$';
    if (name) return variable?.(name) ?? tag;
    const line = written.slice(Math.max(0, from - 200), from);
    return PRINTS.test(line) ? UNKNOWN : substitute(tag).replace(SUBSTITUTION, UNKNOWN);
  };
  const text = written.replace(variable ? WITH_VARIABLES : SUBSTITUTION, (tag, ...rest: unknown[]) => {
    const from = rest.at(-2) as number;
    const value = replace(tag, variable && (rest[0] as string | undefined), from);
    pieces.push({ pos: from + shift, end: from + shift + value.length, from, to: from + tag.length });
    shift += value.length - tag.length;
    return value;
  });
  const back = (offset: number, isEnd: boolean): number => {
    const piece = pieces.findLast(({ pos }) => (isEnd ? pos < offset : pos <= offset));
    if (!piece) return offset;
    return offset < piece.end ? (isEnd ? piece.to : piece.from) : piece.to + offset - piece.end;
  };
  return { text, writtenAt: (pos, end) => [back(pos, false), back(end, true)] };
}
