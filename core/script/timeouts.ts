/** The time after which one command gives up: by the table of tools, or else by the look of its flags. */
import { parseGoDuration, scale, time, type Nanos } from '../base';
import { programOf, UNKNOWN, type Word } from './commands';
import { isOperand, toolOf, type Tool } from './tools';

const NAMES_TIMEOUT = /time[-_]?out|deadline|max[-_]?wait|wait[-_]?(time|duration)/i;
/** These outlive the command, or bound something other than its wait. */
const NAMES_OTHER =
  /idle|inactiv|session|keep|connect|token|cache|ttl|expir|(?<!re)lease|shutdown|server|(?<!th)read[-_t]|write/i;

export const namesTimeout = (name: string): boolean => NAMES_TIMEOUT.test(name) && !NAMES_OTHER.test(name);

/** Zero and negative values mean "no limit" or "do not wait", depending on the program. */
export function parseTimeout(text: string, unit?: Nanos): Nanos | undefined {
  const amount = unit && /^\d+(\.\d+)?$/.test(text) ? scale(text, unit) : parseGoDuration(text);
  return typeof amount === 'bigint' && amount > 0n ? amount : undefined;
}

interface Flag {
  flag: string;
  value: string;
  first: Word;
  last: Word;
}

export interface Timeout extends Omit<Flag, 'value'> {
  /** The program, with its subcommand. */
  name: string;
  amount: Nanos;
  /** `guess` is what a flag's name suggests. */
  basis: 'written' | 'retries' | 'guess' | 'default';
  sum?: string;
}

/** The flags that `isMeant`, each with the value that it is given last. `NAME=value` counts as a flag. */
function flagsIn(words: Word[], isMeant: (flag: string) => boolean): Flag[] {
  const found = words.flatMap((first, index) => {
    const [, flag = '', attached] = /^([\w.-]+)(?:=([^]*))?$/.exec(first.text) ?? [];
    const last = attached === undefined ? words[index + 1] : first;
    return last && isMeant(flag) && (attached !== undefined || flag.startsWith('-'))
      ? [{ flag, value: attached ?? last.text, first, last }]
      : [];
  });
  return [...new Map(found.map((one) => [one.flag, one])).values()];
}

/** curl's options whose value is any text, and so may look like a flag. */
const TAKES_TEXT = /^(-[fsSLkivI]*[dHFuoAewbT]|--(data|form|url-query|user)[\w-]*|--(json|header|output|write-out))$/;

/** Spells out `-m`, as in `-fsSm 5` and `-m5`. Only the switches that are commonly run together count. */
const curlWords = (words: Word[]): Word[] =>
  words.map((word, index) => ({
    ...word,
    text: TAKES_TEXT.test(words[index - 1]?.text ?? '')
      ? ''
      : word.text.replace(/^-[fsSLkivI]*m([\d.]*)$/, (_, value: string) => `--max-time${value && `=${value}`}`),
  }));

const longestOf = (found: (Timeout | undefined)[]): Timeout | undefined =>
  found.reduce((most, one) => (one && one.amount > (most?.amount ?? 0n) ? one : most), undefined);

function retriesOf({ retries, unit }: Tool, name: string, words: Word[]): Timeout | undefined {
  const [count, pause, most] = (retries ?? []).map((wanted) => flagsIn(words, (flag) => flag === wanted)[0]);
  if (!count) return undefined;
  const length = pause && parseTimeout(pause.value, unit);
  const amount = length && /^\d{1,9}$/.test(count.value) ? BigInt(count.value) * length : undefined;
  const cap = most && parseTimeout(most.value, unit);
  if (most && !cap && most.value !== '0') return undefined;
  if (cap && (!amount || cap < amount)) return { ...most, name, amount: cap, basis: 'written' };
  return amount ? { ...count, name, amount, basis: 'retries', sum: `${count.value} × ${time(length!)}` } : undefined;
}

/** These only print, store or search for their arguments. */
const ONLY_HANDLES = /^(echo|printf|log\w*|info|warn\w*|die|grep|sed|awk|yq|jq|cat)$/;
/** These set a timeout for something that they leave behind. */
const LEAVES_BEHIND =
  /^(gcloud .*\bdeploy|(kubectl|oc) (create|run|expose|new-app|process)|\S+ (\S+ )?(config|configure|set|patch|annotate|label))( |$)/;
const DETACHES = /^(-d|--detach)$/;
const DOES_NOT_WAIT = /^--((async|no-wait|export|help|dry-run)(=true)?|dry-run=(client|server)|(wait|watch)=false)$/;

/** Such as `go run …/ginkgo` and `python -m pytest`. */
const LAUNCHER = /^(go (run|tool)|(uv|poetry|pipenv) run|python[\d.]* -m)$/;

const HAS_VERBS = /^(kubectl|oc|helm|tkn|argo|flux)$/;

function guess(name: string, words: Word[], settings: Word[]): Timeout | undefined {
  const program = programOf(words[0]!.text);
  const texts = [program, ...words.slice(1).map(({ text }) => text)];
  const line = texts.join(' ');
  const leavesBehind = [line, texts.filter((_, index) => isOperand(texts, index)).join(' ')].some((one) =>
    LEAVES_BEHIND.test(one),
  );
  if (ONLY_HANDLES.test(program) || leavesBehind || texts.some((text) => DETACHES.test(text))) return undefined;
  const takesVariables = program === 'make' || (program === 'argo' && / (-w|--wait|--watch|--log)\b/.test(line));
  const flags = flagsIn(words, (flag) => namesTimeout(flag) && (flag.startsWith('-') || takesVariables));
  return longestOf(
    [...flagsIn(settings, namesTimeout), ...flags].map((one) => ({
      ...one,
      name,
      basis: 'guess',
      amount: parseTimeout(one.value) ?? 0n,
    })),
  );
}

/** `settings` are the `NAME=value` words before the program. `isSet` says whether a variable may be set. */
export function timeoutOf(
  all: Word[],
  settings: Word[],
  added: Tool[],
  isSet: (variable: string) => boolean,
): Timeout | undefined {
  const isLaunched =
    all.length > 2 && LAUNCHER.test(`${programOf(all[0]!.text)} ${all[1]!.text}`) && !all[2]!.text.startsWith('-');
  const words = isLaunched ? all.slice(2) : all;
  const texts = words.map(({ text }) => text);
  if (texts.some((text) => DOES_NOT_WAIT.test(text))) return undefined;
  const tool = toolOf(texts, added);
  const program = programOf(texts[0]).replaceAll(UNKNOWN, '…');
  const verb = HAS_VERBS.test(program) && texts.find((_, index) => index && isOperand(texts, index));
  const name = tool?.command.includes(' ')
    ? tool.command
    : verb && /^[a-z]+$/.test(verb)
      ? `${program} ${verb}`
      : program;
  if (!tool) return guess(name, words, settings);
  const { flags, needs, unit, variable, idle } = tool;
  if (idle?.test(texts.join(' '))) return undefined;
  if (!flags.length || (needs && !texts.some((text) => needs.includes(text.replace(/=true$/, ''))))) return undefined;

  const end = texts.findIndex((text) => text === '--' || text === '-args');
  const before = end < 0 ? words : words.slice(0, end);
  const own = program === 'curl' ? curlWords(before) : before;
  const given = flagsIn(own, (flag) => flags.includes(flag));
  const retries = retriesOf(tool, name, own);
  const basis = tool.isRemote ? 'guess' : 'written';
  if (given.length || retries)
    return longestOf([
      retries,
      ...given.map((one): Timeout => ({ ...one, name, basis, amount: parseTimeout(one.value, unit) ?? 0n })),
    ]);

  // A word that is not known may be the flag.
  const mayBeSet = (): boolean =>
    texts.some((text, index) => text.startsWith(UNKNOWN) && !/^-[^=]+$/.test(texts[index - 1] ?? '')) ||
    (variable !== undefined && (isSet(variable) || settings.some(({ text }) => text.startsWith(`${variable}=`))));
  if (tool.default && !tool.unless?.test(texts.join(' ')) && !mayBeSet())
    return { name, amount: tool.default, first: words[0]!, last: words[0]!, basis: 'default', flag: flags[0]! };
  return guess(name, words, settings);
}
