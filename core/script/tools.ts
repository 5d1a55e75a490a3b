/** Programs that give up after a time. Each entry follows the program's own help or source: see docs/scripts.md. */
import { HOUR, MINUTE, SECOND, type Nanos } from '../base';
import { programOf, UNKNOWN } from './commands';

export interface Tool {
  /** The program and its subcommands. */
  command: string;
  /** With none, the program is left alone. */
  flags: string[];
  /** What a bare number counts. With none, a value needs a unit. */
  unit?: Nanos;
  /** When it gives up without a flag. */
  default?: Nanos;
  /** It waits only with one of these flags. */
  needs?: string[];
  /** With a command line like this it does not wait at all. */
  idle?: RegExp;
  /** With a command line like this, or this variable, the default may not apply. */
  unless?: RegExp;
  variable?: string;
  /** The flags for how often it tries again, for the pause before each try, and for the time after which it does not. */
  retries?: [count: string, pause: string, most: string];
  /** The limit is on work elsewhere, which the program only follows. */
  isRemote?: boolean;
}

/** A shorter default counts only where nothing slow is done besides: else the time is likelier meant for that. */
export const LONG_DEFAULT = 10n * MINUTE;

const timeout = ['--timeout'];

const each = (program: string, verbs: string[], rest: Omit<Tool, 'command'>): Tool[] =>
  verbs.map((verb) => ({ command: `${program} ${verb}`, ...rest }));

/** The first that matches counts. */
export const TOOLS: Tool[] = [
  ...['kubectl', 'oc'].flatMap((program) => [
    { command: `${program} wait`, flags: timeout, default: 30n * SECOND },
    ...each(program, ['rollout', 'delete', 'drain', 'scale', 'adm'], { flags: timeout }),
    // Theirs is for what they delete.
    ...each(program, ['apply', 'replace'], { flags: timeout, needs: ['--force', '--prune'] }),
  ]),
  ...each('helm', ['install', 'upgrade'], {
    flags: timeout,
    default: 5n * MINUTE,
    unless: /^(?!.* --(wait|atomic)(=true)?( |$))/,
  }),
  { command: 'helm template', flags: [] },
  { command: 'helm', flags: timeout },
  {
    command: 'go test',
    flags: ['-timeout', '--timeout', '-test.timeout', '--test.timeout'],
    default: 10n * MINUTE,
    idle: / --?(c|n|h|list)([ =]|$)/,
    unless: / --?(fuzz|bench|short)\b/,
    variable: 'GOFLAGS',
  },
  {
    command: 'ginkgo',
    flags: ['--timeout', '-timeout'],
    default: HOUR,
    idle: /^\S+ (bootstrap|build|generate|help|labels|outline|unfocus|version)( |$)|-dry-run/,
    unless: /^\S+ watch\b|\.timeout\b/,
  },
  {
    command: 'curl',
    flags: ['--max-time', '-m'],
    unit: SECOND,
    retries: ['--retry', '--retry-delay', '--retry-max-time'],
  },
  {
    command: 'tkn',
    flags: ['--pipeline-timeout', '--tasks-timeout', '--finally-timeout', '--timeout'],
    needs: ['--showlog'],
    isRemote: true,
  },
  { command: 'argo', flags: ['--request-timeout'] },
  { command: 'argocd app', flags: timeout, unit: SECOND },
  { command: 'flux', flags: timeout },
  { command: 'golangci-lint', flags: timeout },
  { command: 'trivy', flags: timeout },
  { command: 'cosign', flags: ['--timeout', '-t'] },
  { command: 'skopeo', flags: ['--command-timeout'] },
  { command: 'kind create', flags: ['--wait'] },
  { command: 'kn', flags: ['--wait-timeout'], unit: SECOND },
  ...['docker compose up', 'docker-compose up'].map((command) => ({
    command,
    flags: ['--wait-timeout'],
    unit: SECOND,
    needs: ['--wait'],
  })),
  { command: 'pytest', flags: timeout, unit: SECOND },
  { command: 'wait-for-it', flags: ['--timeout', '-t'], unit: SECOND },
];

const nameOf = (program: string | undefined): string => programOf(program).replace(/\.sh$|@.*/, '');

/** Not a flag, nor what may be one or the value of one. */
export const isOperand = (texts: string[], index: number): boolean =>
  !texts[index]!.startsWith('-') && texts[index] !== UNKNOWN && !/^-[^=]+$/.test(texts[index - 1] ?? '');

function isRunOf({ command }: Tool, texts: string[]): boolean {
  const [program, ...verbs] = command.split(' ');
  if (nameOf(program) !== nameOf(texts[0])) return false;
  // Flags and their values may stand before a subcommand.
  for (let index = 1; verbs.length && index < texts.length; index++) {
    if (texts[index] === verbs[0]) verbs.shift();
    else if (isOperand(texts, index)) return false;
  }
  return !verbs.length;
}

export const toolOf = (texts: string[], added: Tool[]): Tool | undefined =>
  added.find((tool) => isRunOf(tool, texts)) ?? TOOLS.find((tool) => isRunOf(tool, texts));

/** Each entry of the table has to pass this with each of its flags, and without one if it has a default. */
const MAY_WAIT = [
  /\b(sleep|go +test|ginkgo)\b|time[-_]?out|deadline|max[-_]?(time|wait)|wait[-_]?(time|duration|for-it)/i,
  /--(wait|atomic|retry-delay)\b|\b(kubectl|oc)\b[^]{0,200}?\swait\b|\b(curl|cosign)\b[^]{0,300}?\s-(\w*m\d*|t)\b/,
];
/** A loop may go on until a deadline without sleeping. */
const [LOOPS, READS_CLOCK] = [/\b(while|until)\s|\bfor ?\(\(/, /(\b|EPOCH)SECONDS\b|\+%s/];

/** A quick test that most scripts fail. */
export const mayWait = (text: string, added: Tool[] = []): boolean =>
  MAY_WAIT.some((pattern) => pattern.test(text)) ||
  (READS_CLOCK.test(text) && LOOPS.test(text)) ||
  added.some(({ command }) => text.includes(nameOf(command.split(' ')[0])));
