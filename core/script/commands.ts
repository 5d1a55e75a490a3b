/** What single commands say about time and taints. They arrive as words, from a script or from `command` and `args`. */
import { DAY, HOUR, looksLikeTaint, MAX_DURATION, MINUTE, parseTaint, scale, SECOND } from '../base';
import type { Nanos } from '../base';
import type { Span } from '../yaml';

/** Stands for whatever is not known, alone or inside a text. To the parser it is a letter. */
export const UNKNOWN = '\u0014';

export interface Word {
  /** As the program gets it. */
  text: string;
  pos: number;
  end: number;
  /** It holds the value of a variable or a parameter. */
  isFilled?: boolean;
}

export interface BadTaint {
  span: Span;
  /** Absent when the command has no taint at all. */
  taint?: string;
  reason: string;
}

export const programOf = (word: string | undefined): string => word?.slice(word.lastIndexOf('/') + 1) ?? '';

export const isLiteral = (text: string): boolean => !/[$`]|\{\{/.test(text) && !text.includes(UNKNOWN);

/** Programs that run the rest of their line and wait for it, with the options that leave that so. */
const WRAPPERS = new Map<string, { switches?: RegExp; valued?: RegExp }>([
  ['command', { switches: /^-p$/ }],
  ['exec', { valued: /^-a$/ }],
  ['env', { switches: /^(-i?|--ignore-environment|--(unset|chdir)=.*)$/, valued: /^-[uC]$/ }],
  ['nohup', {}],
  ['sudo', { switches: /^(-[EHn]+|--(preserve-env|user|group)(=.*)|--preserve-env)$/, valued: /^-[EHn]*[ug]$/ }],
  ['time', { switches: /^(-[pva]|--verbose)$/, valued: /^-[fo]$/ }],
  ['nice', { switches: /^(-n?-?\d+|--adjustment=.*)$/, valued: /^-n$/ }],
  ['ionice', { switches: /^-(t|[cn]\d)$/, valued: /^-[cn]$/ }],
  ['stdbuf', { switches: /^(-[ioe]\w+|--(input|output|error)=.*)$/, valued: /^-[ioe]$/ }],
  ['xvfb-run', { switches: /^(-a|--auto-servernum|--server-args=.*)$/, valued: /^-[sn]$/ }],
  ['tini', { switches: /^-[sgv]+$/ }],
  ['dumb-init', { switches: /^(-c|--single-child)$/ }],
  ['busybox', {}],
]);

/** Drops leading words that only run the rest, such as `exec`, `nice -n 5` or `env A=b`. None are left after `sudo -b`. */
export function unwrap<T extends { text: string }>(words: T[]): T[] {
  let wrapper: ReturnType<typeof WRAPPERS.get>;
  for (let index = 0; index < words.length; index++) {
    const { text } = words[index]!;
    if (wrapper && text.startsWith('-')) {
      if (wrapper.valued?.test(text)) index++;
      else if (text !== '--' && !wrapper.switches?.test(text)) break;
    } else if (!/^\w+=/.test(text)) {
      wrapper = WRAPPERS.get(programOf(text));
      if (!wrapper) return words.slice(index);
    }
  }
  return [];
}

const COREUTILS_UNITS: Record<string, Nanos> = { '': SECOND, s: SECOND, m: MINUTE, h: HOUR, d: DAY };

/** As `sleep` and `timeout` read it. */
export function parseCommandDuration(text: string): Nanos | undefined {
  if (/^inf(inity)?$/i.test(text)) return MAX_DURATION;
  const [, number, unit = ''] = /^(\d+\.?\d*|\.\d+)([smhd]?)$/.exec(text) ?? [];
  return number === undefined ? undefined : scale(number, COREUTILS_UNITS[unit]!);
}

const SWITCHES = /^--(all|overwrite|dry-run|validate|insecure-skip-tls-verify|show-managed-fields|help)$|^-h$/;

export function readBadTaints(command: { text: string; span: Span }[]): BadTaint[] {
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
