/** The heaps that a container's programs are given, through their arguments and their environment. */
import { code } from '../base';
import type { Demand } from '../budget';
import type { Scalar, Span } from '../yaml';
import { programOf } from './commands';
import { textOf, type Command, type Launch, type Text } from './launch';
import { optionsOf, unknownOption, type Environment, type Option } from './options';
import { FORK, MEBIBYTE, readsVariable, RUNTIMES, SIZES_HEAP, type Program, type Runtime, type Size } from './runtimes';

export interface Variable {
  /** Undefined if it comes from elsewhere, such as a Secret. */
  value?: Scalar;
  span: Span;
  /** It is set for many containers, of which this one may not read it. */
  isInherited?: boolean;
}

export interface Process {
  image?: string;
  launch?: Launch;
  /** In the order in which they are set. */
  variables: ReadonlyMap<string, Variable>;
  /** Others may be set too, as by `envFrom`. */
  open: boolean;
}

export interface Parameters {
  /** Whether the value of any names the size of a heap. */
  namesHeap: boolean;
  fill: Environment['fill'];
}

type Choice = { option: Option; size: Size; least?: number } | 'unknown' | undefined;

/** Each assignment copies the environment. */
const MOST_COMMANDS = 2000;

export function parametersOf(values: ReadonlyMap<string, string | undefined>, fill: Parameters['fill']): Parameters {
  for (const value of values.values()) if (value && SIZES_HEAP.test(value)) return { namesHeap: true, fill };
  return { namesHeap: false, fill };
}

/** A quick test that most containers fail. */
export function maySizeHeap(variables: Process['variables'], launch: Launch | undefined): boolean {
  for (const [name, { value }] of variables)
    if (value && (SIZES_HEAP.test(value.text) || RUNTIMES.some((runtime) => readsVariable(runtime, name)))) return true;
  return launch?.namesHeap ?? false;
}

export function heapsOf(process: Process, { namesHeap, fill }: Parameters): Demand[] {
  const { launch, variables, open } = process;
  if (!namesHeap && !maySizeHeap(variables, launch)) return [];
  const commands = launch ? launch.commands() : [];
  if (!commands || commands.length > MOST_COMMANDS) return [];

  const env: Environment = { values: new Map(), open, fill };
  for (const [name, { value, span }] of variables) {
    const unknown = unknownOption({ text: '', span, find: () => undefined });
    env.values.set(name, value ? optionsOf(env, textOf(value), value.text, name) : [unknown]);
  }
  const { started, assigned } = follow(env, commands);
  const demands = RUNTIMES.flatMap((runtime) => {
    const choices = started.flatMap((start) => choicesAt(runtime, start)).filter(Boolean);
    const all = choices.length
      ? choices
      : unseenChoices(runtime, process, new Map([...env.values, ...assigned]), assigned);
    return all.flatMap((choice) => demandOf(runtime, choice));
  });
  return [...new Map(demands.map((demand) => [demand.span.start, demand])).values()];
}

interface Start {
  program: string;
  args: Text[];
  env: Environment;
}

const ASSIGNMENT = /^([A-Za-z_]\w*)=([^]*)$/;
const DECLARES = /^(export|declare|local|readonly|typeset)$/;
const WRAPPERS = /^(command|exec|env|cross-env|nohup|nice|sudo|time|timeout|xvfb-run|tini|dumb-init)$/;

const isForWrapper = (word: string, previous: string): boolean =>
  /^[-\d]/.test(word) || /^(-[sku]|timeout)$/.test(previous);

/** Goes through the commands in order. `assigned` has the last value that each variable was given, if only for one command. */
function follow(initial: Environment, commands: Command[]): { started: Start[]; assigned: Map<string, Option[]> } {
  const started: Start[] = [];
  const assigned = new Map<string, Option[]>();
  let shell = initial;
  for (const { words, isGuarded } of commands) {
    let env = shell;
    const set = (name: string, value: Option[]): void => {
      env = { ...env, values: new Map(env.values).set(name, value) };
      assigned.set(name, value);
    };
    const declares = DECLARES.test(words[0]?.text ?? '');
    let isWrapped = false;
    const first = words.findIndex((word, index) => {
      const [, name, value] = ASSIGNMENT.exec(word.text) ?? [];
      if (name) set(name, optionsOf(env, word, value, name));
      const isWrapper = WRAPPERS.test(programOf(word.text));
      isWrapped ||= isWrapper;
      return !name && !declares && !isWrapper && !(isWrapped && isForWrapper(word.text, words[index - 1]?.text ?? ''));
    });
    const program = words[first]?.text;
    if (program === 'unset') for (const { text } of words.slice(first + 1)) set(text, []);
    if (program === undefined || program === 'unset') {
      // Either value may be the one that the variable ends up with.
      for (const [name, value] of isGuarded ? env.values : []) {
        if (shell.values.has(name) && shell.values.get(name) !== value) set(name, [unknownOption(words[0]!)]);
      }
      shell = env;
    }
    // An option in place of a program is one for the image's entrypoint.
    else if (program.startsWith('-')) started.push({ program: '', args: words.slice(first), env });
    else started.push({ program: programOf(program), args: words.slice(first + 1), env });
  }
  return { started, assigned };
}

/** They take an option as text. */
const QUOTES = /^(echo|printf|[ef]?grep|set|test|\[|log|info|warn)$/;
const TAKES_VALUE = /^(-cp|-classpath|--class-path|-p|--module-path|--add-\w+|-r|--require|--import|--loader)$/;

/** The options before the first operand, such as a class or a script. */
function leading(options: Option[]): Option[] {
  const own = options.filter((_, index) => !TAKES_VALUE.test(options[index - 1]?.text ?? ''));
  const end = own.findIndex(
    ({ text, isUnknown }, index) => !text.startsWith('-') && (!isUnknown || own[index - 1]?.text === '-jar'),
  );
  return end < 0 ? own : own.slice(0, end);
}

function choicesAt(runtime: Runtime, { program: name, args, env }: Start): Choice[] {
  const known = runtime.programs.find((program) => program.name.test(name));
  const [itself] = runtime.programs as [Program];
  // An unknown program that begins with the runtime's own options is that runtime under another name.
  if (!known && (!itself.takes || QUOTES.test(name) || !/^[-$]/.test(args[0]?.text ?? ''))) return [];
  const { takes, variables = [], option } = known ?? itself;
  const all = takes
    ? args.filter(({ text }) => takes !== 'forked' || FORK.test(text)).flatMap((word) => optionsOf(env, word))
    : [];
  const given = takes === 'leading' ? leading(all) : all.filter(({ isUnknown }) => !isUnknown);
  if (!known && !given.some(({ text }) => runtime.sizeOf(text, undefined))) return [];

  const sized = all.findLast((_, index) => option && all[index - 1]?.text === option);
  if (sized)
    return [
      {
        option: sized,
        size: { amount: Number(sized.text) * MEBIBYTE, text: sized.text, flag: `${option} `, respell: String },
      },
    ];

  const valuesOf = (names: string[] = []): Option[] => names.flatMap((variable) => env.values.get(variable) ?? []);
  const own = valuesOf([...runtime.before, ...variables]);
  const last = valuesOf(runtime.after);
  return takes === 'forked'
    ? [...choose(runtime, [...own, ...last]), ...choose(runtime, given)]
    : choose(runtime, [...own, ...given, ...last]);
}

/** The size that counts for a process, and for one that it starts. The last wins. */
function choose(runtime: Runtime, options: Option[]): Choice[] {
  let [own, forked]: Choice[] = [];
  let least: number | undefined;
  for (const option of options) {
    const size = runtime.sizeOf(option.text, option.variable);
    if (size?.isInitial) least = size.amount;
    if (option.isUnknown) own = 'unknown';
    else if (size?.isForked) forked = { option, size };
    else if (size && !(size.isInitial && own && (own === 'unknown' || !own.size.isInitial))) own = { option, size };
  }
  return [own, forked].map((choice) =>
    typeof choice === 'object' && !choice.size.isInitial ? { ...choice, least } : choice,
  );
}

/** They hand a variable on to a process that is in another container. */
const DEPLOYS = /\b(kubectl|oc|helm|helmfile|kustomize|envsubst|terraform|ansible|ssh|gcloud|docker(?!\.))\b/;
/** A comment, an assignment, or a line for the log. */
const ONLY_NAMES = /^\s*(#|export |env |cross-env |\w+=|(echo|printf) [^>|]*$)/;
const RUNS_MORE = /(^|\s)\.\/|\.sh\b|\bmake\b/;

/** No program that we know was given a size. One that we cannot see, in the image or in a script, still may be. */
function unseenChoices(
  runtime: Runtime,
  { image = '', launch, variables }: Process,
  values: Map<string, Option[]>,
  assigned: Map<string, Option[]>,
): Choice[] {
  const text = launch?.texts.join('\n') ?? '';
  const imageName = programOf(image);
  if (DEPLOYS.test(text) || DEPLOYS.test(imageName)) return [];
  const hasRuntime = runtime.images.test(image.replace(/:[^/]*$/, '')) && (!text || RUNS_MORE.test(text));
  const isMeant = (name: string): boolean =>
    readsVariable(runtime, name) &&
    (hasRuntime || assigned.has(name) || !variables.get(name)?.isInherited) &&
    // A script that reads the variable has some other use for it.
    !text.split('\n').some((line) => line.includes(name) && !ONLY_NAMES.test(line));

  const { before, after = [] } = runtime;
  const launchers = [...values.keys()].filter(
    (name) => !before.includes(name) && !after.includes(name) && isMeant(name),
  );
  const valuesOf = (names: string[]): Option[] => names.flatMap((name) => (isMeant(name) && values.get(name)) || []);
  return (launchers.length ? launchers.map((name) => [name]) : [[]]).flatMap((names) =>
    choose(runtime, valuesOf([...before, ...names, ...after])),
  );
}

function demandOf({ kind }: Runtime, choice: Choice): Demand[] {
  if (!choice || choice === 'unknown' || !choice.size.amount) return [];
  const { written, variable, isFilled } = choice.option;
  const { amount, text, flag = '', respell } = choice.size;
  const exact = isFilled ? undefined : written.find(text);
  const resize: Demand['resize'] = (mebibytes) =>
    // A JVM does not start if its initial heap is above its largest.
    exact && mebibytes * MEBIBYTE >= (choice.least ?? 0)
      ? { text: respell(mebibytes), edit: { op: 'replace', span: exact, text: respell(mebibytes) } }
      : undefined;
  const label = code(flag + text) + (variable ? ` in ${code(variable)}` : '');
  return [{ kind, amount, label, span: exact ?? written.span, isFilled, resize }];
}
