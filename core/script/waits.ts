/** The sleeps, loops and timeouts of a script whose parameters are filled in. Places are offsets into that text. */
import type * as sh from 'unbash';
import { code, MAX_DURATION, plural, time, type Nanos } from '../base';
import { min } from '../budget';
import { parseCommandDuration, programOf, unwrap, type Word } from './commands';
import { reachCommands, weakest, type Certainty, type Reach } from './flow';
import type { Loop, Rounds } from './loops';
import { exitsOnError, inlineScript, runsInput, shellOptions, type ParseShell } from './shells';
import { simulate, type Call, type Start } from './simulate';
import type { Environment } from './state';
import { timeoutOf } from './timeouts';
import { LONG_DEFAULT, mayWait, type Tool } from './tools';
import type { Node } from './tree';

export interface Wait {
  /** Time that passes, the most that may, or the most that a program allows itself when it is told nothing. */
  kind: 'floor' | 'ceiling' | 'default';
  name: string;
  pos: number;
  end: number;
  amount: Nanos;
  certainty: Certainty;
  label?: string;
  detail?: string;
  /** How much of a ceiling is beyond doubt, if not all. */
  firm?: Nanos;
  /** The flag that would replace a default. */
  flag?: string;
  /** It holds only if this variable, which the files do not set, is unset. */
  unset?: string;
  /** The amount is not what stands there. */
  isFilled?: boolean;
  /** What `timeout` runs. */
  inner?: Wait[];
}

export interface Setting {
  parse: ParseShell;
  tools: Tool[];
  /** How many shells and wrappers are around this one. */
  depth: number;
  effort: { left: number };
}

const MOST_SHELLS = 4;
const MILLISECOND = 1_000_000n;

/** A program with these words. A nested script's places are those of the word that holds it. */
export function waitsOfCommand(setting: Setting, all: Word[], environment: () => Environment, input?: Word): Wait[] {
  const words = unwrap(all);
  const [name, ...rest] = words;
  if (!name) return [];
  const settings = all.slice(0, -words.length).filter(({ text }) => /^\w+=/.test(text));
  const inherited = (): Environment => {
    // `sudo` passes few variables on, and `env` may drop some.
    const isReset = all.slice(0, -words.length).some(({ text }) => /^(sudo|-[iu]?|--(unset|ignore-env).*)$/.test(text));
    const { values, open } = isReset ? { values: [], open: true } : environment();
    const own = settings.map(({ text }) => text.split(/=([^]*)/, 2) as [string, string]);
    return { values: new Map([...values, ...own]), open };
  };
  const over = (first: Word, last: Word): Pick<Wait, 'pos' | 'end' | 'certainty' | 'isFilled'> => ({
    pos: first.pos <= last.pos && first.end + 200 > last.pos ? first.pos : last.pos,
    end: last.end,
    certainty: 'always',
    isFilled: last.isFilled,
  });

  const program = programOf(name.text);
  if (program === 'sleep') {
    const amounts = rest.map(({ text }) => parseCommandDuration(text));
    if (!rest.length || amounts.includes(undefined)) return [];
    const amount = min(
      (amounts as Nanos[]).reduce((sum, one) => sum + one),
      MAX_DURATION,
    );
    return [
      { kind: 'floor', name: `sleep ${rest.map(({ text }) => text).join(' ')}`, amount, ...over(name, rest.at(-1)!) },
    ];
  }
  if (program === 'timeout') {
    const takesValue = (word: Word | undefined): boolean => /^(-[ks]|--kill-after|--signal)$/.test(word?.text ?? '');
    const at = rest.findIndex(({ text }, index) => !text.startsWith('-') && !takesValue(rest[index - 1]));
    const amount = parseCommandDuration(rest[at]?.text ?? '');
    if (at < 0 || setting.depth >= MOST_SHELLS) return [];
    const within = { ...setting, depth: setting.depth + 1 };
    const inner = waitsOfCommand(within, rest.slice(at + 1), inherited, input).filter(({ kind }) => kind !== 'floor');
    // What an unknown limit lets its command do is unknown too.
    if (!amount || amount >= MAX_DURATION) return amount === undefined ? [] : inner;
    return [
      { kind: 'ceiling', name: program, label: 'the limit of `timeout`', amount, inner, ...over(name, rest[at]!) },
    ];
  }

  const options = shellOptions(words.map(({ text }) => text));
  const isFed = options && input && runsInput(options);
  const inline = isFed ? { script: input, flags: options } : options && inlineScript(words, options);
  if (options && inline && setting.depth < MOST_SHELLS) {
    // It only checks the syntax.
    if (inline.flags.some((flag) => /^-[a-z]*n[a-z]*$/.test(flag))) return [];
    const { text, pos, end } = inline.script;
    const args = isFed
      ? undefined
      : words.slice(words.indexOf(inline.script) + 2).map((word) => ({ ...word, pos: 0, end: text.length }));
    const shell = { name: programOf(words.at(-options.length - 1)?.text), flags: inline.flags, args };
    // Between plain quotes, each character stands where it was written.
    const shift = end - pos === text.length ? 0 : end - pos === text.length + 2 ? 1 : undefined;
    const place = (wait: Wait): Wait => ({
      ...wait,
      ...(shift === undefined ? { pos, end } : { pos: pos + shift + wait.pos, end: pos + shift + wait.end }),
      inner: wait.inner?.map(place),
    });
    return waitsOfScript({ ...setting, depth: setting.depth + 1 }, text, shell, inherited()).map(place);
  }

  const isSet = (variable: string): boolean => {
    const { values, open } = environment();
    return open || values.has(variable);
  };
  const found = timeoutOf(words, settings, setting.tools, isSet);
  if (!found || found.amount >= MAX_DURATION) return [];
  const { amount, basis, flag } = found;
  const common = { name: found.name || flag, amount, ...over(found.first, found.last) };
  const own = { ...common, label: `the timeout of ${code(found.name)}` };
  if (basis === 'default') return [{ ...own, kind: 'default', detail: 'its default', flag }];
  if (basis === 'written') return [{ ...own, kind: 'ceiling' }];
  if (basis === 'retries')
    return [
      {
        ...common,
        kind: 'ceiling',
        label: `the wait between the retries of ${code(found.name)}`,
        detail: found.sum,
        isFilled: true,
      },
    ];
  const label = `the ${code(flag)}${found.name ? ` of ${code(found.name)}` : ''}`;
  return [{ ...common, kind: 'ceiling', label, firm: 0n, certainty: 'maybe' }];
}

/** Programs that take no time to speak of, unless they wait. */
const QUICK = /^(kubectl|oc|helm|cat|tee|rm|cp|mv|ls|cd|mkdir|date|grep|sed|jq|yq|envsubst)$/;

export function waitsOfScript(
  setting: Setting,
  text: string,
  shell: { name: string; flags: string[]; args?: Word[] },
  env: Environment,
): Wait[] {
  const script = setting.parse(text);
  // The tree of a script with errors is a guess.
  if (script.errors?.length) return [];
  const certaintyOf = createCertainties(script, text, exitsOnError(shell.flags));

  // By place. Of a command that runs with several values, the longest counts.
  const found = new Map<string, Wait>();
  const keep = (wait: Wait, index = 0, isRepeat = false): void => {
    const key = `${wait.pos} ${wait.kind} ${index}`;
    const old = found.get(key);
    if (!old || (wait.amount > old.amount && !isRepeat)) found.set(key, wait);
  };
  const known = new Map<Node, { line: string; waits: Wait[] }>();
  let isBusy = false;

  function onStart({ command, calls, input, words, inLoop, isRepeat, unset, environment }: Start): {
    sleeps: number;
    allowed: number;
  } {
    const line = [...words, ...(input ? [input] : [])].map(({ text, pos }) => text + pos).join(' ');
    setting.effort.left -= line.length / 200;
    const last = known.get(command);
    // A variable that is left in it is for a nested shell, and may have changed.
    const waits =
      last?.line === line && !line.includes('$') ? last.waits : waitsOfCommand(setting, words, environment, input);
    known.set(command, { line, waits });
    const program = programOf(unwrap(words)[0]?.text);
    isBusy ||= !QUICK.test(program) && waits[0]?.kind !== 'default';

    waits.forEach((wait, index) => {
      // A nested shell that fails early may not fail this one.
      const certainty =
        wait.certainty === 'always' ? certaintyOf(calls, (reach) => reach.certainties.get(command)) : 'maybe';
      if (wait.kind === 'floor' ? certainty !== 'maybe' : wait.kind === 'ceiling' || !inLoop)
        keep({ ...wait, certainty, unset: wait.unset ?? unset }, index, isRepeat);
    });
    const [{ kind, amount, firm } = { kind: undefined, amount: 0n, firm: 0n }] = waits;
    const length = Number(amount / MILLISECOND);
    if (program === 'sleep') return { sleeps: kind && amount < MAX_DURATION ? length : NaN, allowed: 0 };
    // A request seldom uses up its time.
    return { sleeps: 0, allowed: kind === 'ceiling' && firm === undefined && program !== 'curl' ? length : 0 };
  }

  function onLoop(loop: Loop, rounds: Rounds, unset: string | undefined, calls: Call[]): void {
    const at = (point: 'start' | 'end'): Certainty => certaintyOf(calls, ({ loops }) => loops.get(loop)?.[point]);
    const wait = waitOfLoop(text, loop, rounds, { start: at('start'), end: at('end') });
    if (wait) keep({ ...wait, unset });
  }

  simulate(
    script,
    { text, parse: setting.parse, effort: setting.effort, env, isBash: shell.name === 'bash' },
    {
      args: shell.args,
      exitsOnError: shell.flags.some((flag) => /^-[a-z]*e|^errexit$/.test(flag)),
      // zsh splits the output of a command into words, and not the value of a variable.
      variables: new Map(shell.name === 'zsh' ? [['IFS', '\n']] : []),
    },
    { onStart, onLoop, mayWait: (piece) => mayWait(piece, setting.tools) },
  );
  return [...found.values()].filter(({ kind, amount }) => kind !== 'default' || amount >= LONG_DEFAULT || !isBusy);
}

type Reached = Reach & { certainties: Map<sh.Command, Certainty> };

/** What a function holds is as sure as the least sure of the calls that led to it. */
function createCertainties(script: sh.Script, text: string, isStrict: boolean) {
  const known = new Map<sh.Function | undefined, Reached>();
  const reachIn = (within: sh.Function | undefined): Reached => {
    if (!known.has(within)) {
      // Its caller may have said `set -e`.
      const reach = reachCommands(script, text, isStrict || within !== undefined, within);
      const certainties = new Map(reach.commands.map(({ command, certainty }) => [command, certainty]));
      known.set(within, { ...reach, certainties });
    }
    return known.get(within)!;
  };
  return (calls: Call[], find: (reach: Reached) => Certainty | undefined): Certainty =>
    weakest([
      ...calls.map(({ by }, index) => (by && reachIn(calls[index - 1]?.definition).calls.get(by)) ?? 'maybe'),
      find(reachIn(calls.at(-1)?.definition)) ?? 'maybe',
    ]);
}

function waitOfLoop(
  text: string,
  loop: Loop,
  { count, slept, allowed, each, hasDeadline, hasOpenDeadline, hasWayOut, varies, isFixed, needsBash }: Rounds,
  reach: { start: Certainty; end: Certainty },
): Wait | undefined {
  const isFloor = isFixed && !needsBash && !hasOpenDeadline && reach.end !== 'maybe' && slept > 0;
  const length = isFloor ? slept : slept + allowed;
  if (!length || !Number.isSafeInteger(length) || (!isFloor && !hasWayOut && !varies && !needsBash)) return undefined;
  const nanos = (milliseconds: number): Nanos => min(BigInt(milliseconds) * MILLISECOND, MAX_DURATION);
  const [head = '', keyword = ''] =
    /^([a-z]+).*?(?=\s*;\s*do\b|\s*$)/m.exec(text.slice(loop.pos, loop.pos + 200)) ?? [];
  const sum = each && length % each === 0 ? `${length / each} × ${time(nanos(each))}` : plural(count, 'round');
  const common = { pos: loop.pos, end: loop.pos + head.length, amount: nanos(length), isFilled: true };
  if (isFloor) return { ...common, kind: 'floor', name: `${keyword}: ${sum}`, certainty: reach.end };
  return {
    ...common,
    kind: 'ceiling',
    name: `${keyword} loop`,
    label: `the longest wait of the ${code(keyword)} loop`,
    detail: hasDeadline ? 'by its deadline' : needsBash ? `${sum}, if \`sh\` is bash` : sum,
    // With no way out it waits for no one thing, and its pauses are ceilings that add up.
    firm: needsBash || hasOpenDeadline || !hasWayOut ? 0n : allowed ? nanos(slept) : undefined,
    certainty: allowed || !hasWayOut ? 'maybe' : reach.start,
  };
}
