// Runs a login program, which may be waiting for a person.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { PassThrough } from 'node:stream';
import { stripVTControlCharacters } from 'node:util';
import { brief, messageOf } from '../../core/base';
import { ClusterError } from './errors';
import { commandLine, type Environment } from './system';
import { abortable, deadline, sleep } from './time';

/** A login program that has just started. Most end within a second, and say nothing. */
export interface Login {
  context: string;
  /** As the kubeconfig names it. */
  program: string;
  /** Its standard error as it comes, such as a device code. It ends when the login does. Show it; never log it. */
  output: AsyncIterable<string>;
  /** Ends the program, and fails the calls that wait for it. */
  cancel: () => void;
}

export interface LoginOptions {
  onLogin?: (login: Login) => void;
  /** Ten minutes unless given, which is about as long as a device code lasts. */
  loginTimeoutMs?: number;
}

export interface Program {
  context: string;
  name: string;
  file: string;
  args: string[];
  env: Environment;
  /** What two runs have in common when they would get the same credential. */
  identity: string;
}

export type Runner = (program: Program) => Promise<string>;

/** Nobody finished it, so starting it again unasked would only open their browser again. */
export class AbandonedLogin extends ClusterError {
  constructor(context: string, how: string) {
    super('login', `The login for context "${context}" ${how}. Retry to start it again.`);
  }
}

export function programError(context: string, name: string, what: string): ClusterError {
  return new ClusterError('login', `The login program "${name}" of context "${context}" ${what}`);
}

/** The end of what a program has said, on one line and without a terminal's codes. */
export function lastWords(output: string, limit: number): string {
  const line = brief(stripVTControlCharacters(output).replace(/\p{Cc}/gu, ' '), Infinity);
  return line.length > limit ? `…${line.slice(-limit).replace(/^\S* /, ' ')}` : line;
}

const TIME_LIMIT = 600_000;
/** A program that fails after this share of the limit was waiting for a person. kubelogin gives up after 3 minutes. */
const WAITED = 1 / 4;
const LONGEST_OUTPUT = 2 ** 20;

/** JSON web tokens, and the tokens of AWS and Google, which a script that is being traced may print. */
const TOKEN = /\b(eyJ[\w-]{8,}\.|k8s-aws-v1\.|ya29\.)[\w.-]+/g;

// For the whole process, as in client-go: contexts share users, and a changed kubeconfig gives one a second connection.
const running = new Map<string, Promise<string>>();

/**
 * Resolves to its standard output, which no error quotes. Its standard input is closed. Callers share a run that is
 * under way, because it may open a browser or spend a refresh token.
 */
export function runProgram(program: Program, options: LoginOptions, closed: AbortSignal): Promise<string> {
  const { identity } = program;
  const run = running.get(identity) ?? start(program, options, closed).finally(() => running.delete(identity));
  running.set(identity, run);
  return run;
}

async function start(
  { context, name, file, args, env }: Program,
  { onLogin, loginTimeoutMs = TIME_LIMIT }: LoginOptions,
  closed: AbortSignal,
): Promise<string> {
  const [limit, began] = [deadline(loginTimeoutMs, closed), Date.now()];
  const output = new PassThrough({ encoding: 'utf8' });
  let [answer, said] = ['', ''];
  try {
    const line = commandLine(file, args, env);
    const child = spawn(line.file, line.args, {
      env,
      stdio: ['ignore', 'pipe', 'pipe'],
      windowsHide: true,
      windowsVerbatimArguments: line.windowsVerbatimArguments,
    });
    await once(child, 'spawn');
    const end = (): void => {
      // Only the program itself: among its children may be the user's browser.
      if (child.kill()) setTimeout(() => child.kill('SIGKILL'), 2000).unref();
      child.stdout.destroy();
      (child.stderr as Socket).unref();
    };
    child.stdout.setEncoding('utf8').on('data', (text: string) => {
      if ((answer += text).length > LONGEST_OUTPUT) child.stdout.destroy(new Error('it printed too much'));
    });
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      said = (said + text).slice(-4096);
      if (output.writable && output.writableLength < LONGEST_OUTPUT) output.write(text);
    });
    const saidAll = new Promise((resolve) => child.stderr.on('close', resolve));
    const ended = Promise.all([once(child, 'exit'), once(child.stdout, 'end')]);
    try {
      const outcome = abortable(ended, limit.signal);
      onLogin?.({ context, program: name, output, cancel: () => limit.end() });
      await outcome;
      // A browser that it opened may keep its standard error for hours.
      await Promise.race([saidAll, sleep(100)]);
    } finally {
      end();
    }
    if (child.exitCode === 0) return answer;
    throw new Error(
      lastWords(said.replace(TOKEN, '(a token)'), 300).replace(/\.$/, '') ||
        `it ended with ${child.signalCode ?? `code ${child.exitCode}`}`,
    );
  } catch (error) {
    if (limit.expired()) throw new AbandonedLogin(context, `was not finished in ${loginTimeoutMs / 1000}s`);
    if (limit.signal.aborted) throw new AbandonedLogin(context, 'was cancelled');
    // Node's own messages may quote an argument or a variable.
    const { code } = error as { code?: string };
    if (code) throw programError(context, name, `cannot be started (${code}).`);
    if (Date.now() - began > loginTimeoutMs * WAITED)
      throw new AbandonedLogin(context, `was not finished: ${messageOf(error)}`);
    throw programError(context, name, `failed: ${messageOf(error)}. Log in again, then retry.`);
  } finally {
    output.end();
    limit.end();
  }
}
