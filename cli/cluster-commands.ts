/** Declares the commands that reach a cluster. Their code is a bundle of its own, which `lint` never loads. */
import { createRequire } from 'node:module';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { tableOf, type Argument, type CommandName } from '../core/arguments';
import { secondsOf } from '../core/base';
import type { Handlers, Options } from './cluster';

interface Declaration {
  /** The editor's command of the same job. */
  twin: CommandName;
  description: string;
  operand: [name: string, help: string];
  /** What only a terminal needs. */
  options: Option[];
  examples: string[];
}

const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

const FROM = new Option(
  '--from <file>',
  'read what kubectl or argo printed, in JSON or YAML; - is standard input (may be repeated)',
).argParser(repeated);

const COMMANDS: Record<keyof Handlers, Declaration> = {
  why: {
    twin: 'explainRun',
    description: 'say why a run failed, or how it stands',
    operand: ['[run]', 'NAME or KIND/NAME (default: the newest run that failed)'],
    options: [FROM],
    examples: [
      'why',
      'why pr/build-x7k2p -n ci',
      'why --from saved.json   # kubectl get pr,tr,pods,events -o json >saved.json',
    ],
  },
  run: {
    twin: 'run',
    description: 'start a pipeline, task or workflow from a file',
    operand: ['<file>', 'what to run; - is standard input'],
    options: [
      new Option('--watch', "stream each step's log, then say how it ended and exit with 1 if it failed"),
      new Option('--allow-errors', 'run even if lint finds an error in it'),
      new Option('--line <number>', 'a line of the resource to run, if the file has several').argParser(wholeNumber),
    ],
    examples: [
      'run .tekton/build.yaml -p revision=main --watch',
      `run deploy.yaml -w 'cache={persistentVolumeClaim: {claimName: cache}}'`,
    ],
  },
  stop: {
    twin: 'stop',
    description: 'stop a run, and check that it and its pods have ended',
    operand: ['<run>', 'NAME or KIND/NAME'],
    options: [],
    examples: ['stop build-x7k2p', 'stop wf/nightly --mode now --timeout 5m'],
  },
  drain: {
    twin: 'drain',
    description: 'drain nodes without losing pipeline work',
    operand: ['<node...>', 'the nodes, which are emptied in turn'],
    options: [
      new Option('--dry-run', 'print the plan, and change nothing'),
      new Option('-y, --yes', 'do not ask'),
      new Option('--ignore-daemonsets', "accepted as kubectl's: a DaemonSet's pods are always skipped"),
    ],
    examples: ['drain node-1 --dry-run', 'drain node-1 node-2 --pipeline-pods stop --timeout 30m --yes'],
  },
  inspect: {
    twin: 'inspectPod',
    description: "say why a pod is stuck or dying, and show its cgroups' figures",
    operand: ['<pod>', 'NAME or pod/NAME'],
    options: [new Option('-w, --watch', 'follow it until it ends')],
    examples: ['inspect build-x7k2p-compile-pod', 'inspect build-x7k2p-compile-pod --watch --exec never'],
  },
  history: {
    twin: 'saveHistory',
    description: 'add finished runs to .headroom-history.json, which lint, explain, suggest and the editor read',
    operand: ['[path...]', 'the files or folders whose runs to add (default: .)'],
    options: [FROM],
    examples: [
      'history -n ci',
      'history .tekton -n ci --prometheus http://localhost:9090',
      'history --from saved.json   # kubectl get pr,tr,pods -o json >saved.json',
    ],
  },
};

function wholeNumber(text: string): number {
  if (/^-?\d{1,15}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number.');
}

function duration(text: string): number {
  const seconds = /^\d+$/.test(text) ? Number(text) : secondsOf(text);
  if (seconds !== undefined && seconds >= 0) return seconds;
  throw new InvalidArgumentError('It must be a duration, such as 90s or 1h30m.');
}

function pair(text: string, earlier: object = {}): object {
  const at = text.indexOf('=');
  if (at < 1) throw new InvalidArgumentError('It must have the form NAME=VALUE.');
  return { ...earlier, [text.slice(0, at)]: text.slice(at + 1) };
}

function optionOf({ type, flag = '', help }: Argument): Option {
  const option = new Option(flag, help);
  if (typeof type !== 'string') return option.choices(type);
  if (type === 'mapping') return option.argParser(pair);
  return type === 'seconds' || type === 'integer'
    ? option.argParser(type === 'seconds' ? duration : wholeNumber)
    : option;
}

export function declareClusterCommands(program: Command): void {
  for (const [name, { twin, description, operand, options, examples }] of Object.entries(COMMANDS)) {
    const shared = Object.entries(tableOf(twin)).flatMap(([key, argument]) =>
      argument.flag ? { key, option: optionOf(argument) } : [],
    );
    const command = program
      .command(name)
      .description(description)
      .argument(...operand);
    for (const option of [...options, ...shared.map(({ option }) => option)]) command.addOption(option);
    command
      .option('--kubeconfig <file>', 'the kubeconfig (default: $KUBECONFIG, or ~/.kube/config)')
      .addOption(new Option('--format <format>', 'how to print the result').choices(['text', 'json']).default('text'))
      .addOption(
        new Option('-o, --output <format>', "kubectl's name for --format")
          .choices(['json'])
          .implies({ format: 'json' }),
      )
      .addHelpText('after', `\nExamples:\n${examples.map((example) => `  headroom ${example}`).join('\n')}`)
      .action(async () => {
        const given = command.opts();
        const values = Object.fromEntries(
          shared.map(({ key, option }) => [key, given[option.attributeName()] as unknown]),
        );
        const bundle = createRequire(__filename)('./headroom-cluster.js') as typeof import('./cluster');
        process.exitCode = await bundle.invoke(name as keyof Handlers, command.args, given as Options, values);
      });
  }
}
