/** What the cluster commands share: their arguments, one connection, and Ctrl+C. */
import { existsSync } from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import { connect, type Connection, type Login } from '../../cluster/kube';
import { findByName, getRun } from '../../cluster/runs';
import { readArguments, tableOf, type ArgumentsOf, type CommandName } from '../../core/arguments';
import { messageOf } from '../../core/base';
import { RUN_KINDS, runKindOf } from '../../core/engines';
import type { RunObject } from '../../core/run';
import { UsageError } from '../exit';
import { formatJson, inert } from '../terminal';
import { write } from './output';

/** Those that the editor has no argument for. */
export interface Options {
  format: 'text' | 'json';
  kubeconfig?: string;
  from?: string[];
  watch?: boolean;
  line?: number;
  allowErrors?: boolean;
  dryRun?: boolean;
  yes?: boolean;
}

export class Interrupted extends Error {}

export class Invocation {
  private opened?: Connection;
  private command?: CommandName;
  private interruption = new AbortController();
  private readonly interrupt = (name: string): void => {
    // Whoever presses it twice does not want to wait for the last words.
    if (this.signal.aborted) process.exit(130);
    this.interruption.abort(new Interrupted(name));
  };

  constructor(
    readonly options: Options,
    private readonly values: Pick<ArgumentsOf<CommandName>, 'context' | 'namespace'>,
  ) {}

  /** Fires on Ctrl+C or SIGTERM, once there is a connection. Until then they simply end the process. */
  get signal(): AbortSignal {
    return this.interruption.signal;
  }

  /** Goes on after an interruption, and listens for the next. */
  resume(): void {
    this.interruption = new AbortController();
  }

  get connection(): Connection {
    if (this.opened) return this.opened;
    const { kubeconfig } = this.options;
    if (kubeconfig !== undefined && !existsSync(kubeconfig)) throw new UsageError(`${kubeconfig} does not exist.`);
    const env = kubeconfig === undefined ? process.env : { ...process.env, KUBECONFIG: kubeconfig };
    this.opened = connect(this.values.context, env, { onLogin: (login) => void relay(login) });
    process.on('SIGINT', this.interrupt).on('SIGTERM', this.interrupt);
    return this.opened;
  }

  get namespace(): string {
    return this.values.namespace ?? this.connection.namespace;
  }

  argumentsOf<Name extends CommandName>(command: Name): ArgumentsOf<Name> {
    this.command = command;
    return readArguments(command, this.values);
  }

  formatError(error: unknown): string {
    return this.command ? withFlags(this.command, messageOf(error)) : messageOf(error);
  }

  /** For what is only text: with `--format json`, standard output holds nothing but the result. */
  narrate(...lines: string[]): void {
    write(this.options.format === 'json' ? process.stderr : process.stdout, lines.map((line) => `${line}\n`).join(''));
  }

  print<Result>(result: Result, format: (result: Result) => string): void {
    write(process.stdout, this.options.format === 'json' ? formatJson(result) : format(result));
  }

  findRun(given: string): Promise<RunObject> {
    const { kind, name } = parseRunName(given);
    const { connection, namespace, signal } = this;
    return kind
      ? getRun(connection, { kind, namespace, name }, signal)
      : findByName(connection, namespace, name, signal);
  }

  close(): void {
    process.off('SIGINT', this.interrupt).off('SIGTERM', this.interrupt);
    this.opened?.close();
  }
}

async function relay({ output }: Login): Promise<void> {
  for await (const text of output) write(process.stderr, inert(stripVTControlCharacters(text), '\n'));
}

/** The code that the editor shares names an argument as the editor does: in quotes, or in brackets if it is a consent. */
export const withFlags = (command: CommandName, text: string): string =>
  text.replace(/^"(\w+)"|(?<=^Needs confirmation \()(\w+)/, (whole, quoted?: string, consent = '') => {
    const table = tableOf(command);
    const name = quoted ?? (consent as string);
    return (Object.hasOwn(table, name) && /--\S+/.exec(table[name]!.flag ?? '')?.[0]) || whole;
  });

/** A kind is written as for kubectl: `pr`, `pipelineruns` or `pipelinerun.tekton.dev`. */
export function parseRunName(given: string): { kind?: string; name: string } {
  const [, written, name = ''] = /^(?:([^/]*)\/)?([^]*)$/.exec(given)!;
  if (written === undefined) return { name };
  const stem = written.toLowerCase().split('.')[0];
  const kind = RUN_KINDS.find((known) =>
    [known.toLowerCase(), `${known.toLowerCase()}s`, runKindOf(known).shortName].includes(stem!),
  );
  if (kind) return { kind, name };
  throw new UsageError(
    `"${written}" is not a kind of run. Use ${RUN_KINDS.map((known) => `${known} (${runKindOf(known).shortName})`).join(', ')}.`,
  );
}
