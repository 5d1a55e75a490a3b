/** What single commands say about time and taints. They arrive as words, from a script or from `command` and `args`. */
import { DAY, HOUR, looksLikeTaint, MAX_DURATION, MINUTE, parseGoDuration, parseTaint, scale, SECOND } from '../base';
import type { Nanos } from '../base';
import type { Span } from '../yaml';

export interface Word {
  /** Without its quotes. Variables and parameters stand as they were written. */
  text: string;
  span: Span;
}

/** A command that takes a stated time, or gives up after one. Its words may still hold parameters. */
export type TimedCommand =
  | { kind: 'sleep'; span: Span; durations: string[] }
  | { kind: 'timeout'; span: Span; name: string; duration: string; units: 'coreutils' | 'go' };

export interface BadTaint {
  span: Span;
  /** Absent when the command has no taint at all. */
  taint?: string;
  reason: string;
}

export const programOf = (word: string | undefined): string => word?.slice(word.lastIndexOf('/') + 1) ?? '';

export const isLiteral = (text: string): boolean => !/[$`]|\{\{/.test(text);

const WRAPPERS = new Set(['command', 'exec', 'env', 'nohup', 'sudo', 'time']);

/** Drops leading words that only run the rest, such as `exec`, `sudo -E` or `env A=b`. */
function unwrap(words: Word[]): Word[] {
  const start = words.findIndex(
    ({ text }, index) => !WRAPPERS.has(programOf(text)) && !(index && /^(\w+=|-[EHn]$)/.test(text)),
  );
  return start < 0 ? [] : words.slice(start);
}

const cover = (first: Word, last: Word): Span =>
  first.span.within === last.span.within && first.span.start <= last.span.start
    ? { ...first.span, end: last.span.end }
    : last.span;

export function readTimedCommand(command: Word[]): TimedCommand | undefined {
  const [name, ...words] = unwrap(command);
  const program = programOf(name?.text);
  const last = words.at(-1);
  if (!name || !last) return undefined;

  if (program === 'sleep') return { kind: 'sleep', span: cover(name, last), durations: words.map(({ text }) => text) };
  if (program === 'timeout') {
    const takesValue = (word: Word | undefined): boolean => /^(-[ks]|--kill-after|--signal)$/.test(word?.text ?? '');
    const duration = words.find(({ text }, index) => !text.startsWith('-') && !takesValue(words[index - 1]));
    return (
      duration && {
        kind: 'timeout',
        span: cover(name, duration),
        name: 'timeout',
        duration: duration.text,
        units: 'coreutils',
      }
    );
  }
  if (program === 'go' && words[0]?.text === 'test')
    return readTimeoutFlag('go test', words, /^--?(?:test\.)?timeout(?:=(.*))?$/, '-args');
  if (['kubectl', 'oc', 'helm'].includes(program)) {
    const verb = /^[a-z]+$/.test(words[0]?.text ?? '') ? ` ${words[0]?.text}` : '';
    return readTimeoutFlag(program + verb, words, /^--timeout(?:=(.*))?$/, '--');
  }
  return undefined;
}

function readTimeoutFlag(name: string, all: Word[], flag: RegExp, endOfFlags: string): TimedCommand | undefined {
  const words = before(all, endOfFlags);
  const index = words.findLastIndex(({ text }) => flag.test(text));
  const word = words[index];
  if (!word) return undefined;
  const attached = flag.exec(word.text)?.[1];
  const value = attached === undefined ? words[index + 1] : word;
  return value && { kind: 'timeout', span: cover(word, value), name, duration: attached ?? value.text, units: 'go' };
}

function before(words: Word[], marker: string): Word[] {
  const end = words.findIndex(({ text }) => text === marker);
  return end < 0 ? words : words.slice(0, end);
}

const COREUTILS_UNITS: Record<string, Nanos> = { '': SECOND, s: SECOND, m: MINUTE, h: HOUR, d: DAY };

export function parseCommandDuration(text: string, units: 'coreutils' | 'go'): Nanos | undefined {
  if (units === 'go') {
    const parsed = parseGoDuration(text);
    return typeof parsed === 'bigint' ? parsed : undefined;
  }
  if (/^inf(inity)?$/i.test(text)) return MAX_DURATION;
  const [, number, unit = ''] = /^(\d+\.?\d*|\.\d+)([smhd]?)$/.exec(text) ?? [];
  return number === undefined ? undefined : scale(number, COREUTILS_UNITS[unit]!);
}

const SWITCHES = /^--(all|overwrite|dry-run|validate|insecure-skip-tls-verify|show-managed-fields|help)$|^-h$/;

export function readBadTaints(command: Word[]): BadTaint[] {
  const [name, ...words] = unwrap(command);
  if (!name || !['kubectl', 'oc'].includes(programOf(name.text))) return [];
  const takesValue = (text = ''): boolean => /^(-[a-z]|--[\w-]+)$/.test(text) && !SWITCHES.test(text);
  const positional = words.filter(({ text }, index) => !text.startsWith('-') && !takesValue(words[index - 1]?.text));
  const [verb, ...operands] = positional[0]?.text === 'adm' ? positional.slice(1) : positional;
  if (verb?.text !== 'taint' || words.some(({ text }) => text === '--help' || text === '-h')) return [];

  const taints = operands.filter(({ text }) => isLiteral(text) && looksLikeTaint(text));
  const last = operands.at(-1);
  // With fewer operands, xargs or a variable may be supplying the rest.
  if (
    !taints.length &&
    last &&
    operands.length > 2 &&
    isLiteral(last.text) &&
    operands.slice(2).every(({ text }) => isLiteral(text))
  ) {
    return [
      {
        span: last.span,
        reason: 'none of its arguments has the form key=value:Effect, so all are taken for node names',
      },
    ];
  }
  return taints.flatMap(({ text, span }) => {
    const parsed = parseTaint(text);
    return 'error' in parsed ? [{ span, taint: text, reason: parsed.error }] : [];
  });
}
