/** The entry of dist/headroom-cluster.js. */
import { EXIT } from '../exit';
import { drain } from './drain';
import { history } from './history';
import { inspect } from './inspect';
import { Interrupted, Invocation, type Options } from './invocation';
import { progress, say } from './output';
import { run } from './run';
import { stop } from './stop';
import { why } from './why';

const HANDLERS = { why, run, stop, drain, inspect, history };

export type Handlers = typeof HANDLERS;
export type { Options };

/** `values` go by the names of the editor's arguments. Resolves to the exit code. */
export async function invoke(
  name: keyof Handlers,
  operands: string[],
  options: Options,
  values: object,
): Promise<number> {
  const invocation = new Invocation(options, values);
  try {
    return await HANDLERS[name](invocation, operands);
  } catch (error) {
    if (error instanceof Interrupted) return EXIT.interrupted;
    // Our own refusals are plain errors, and these are the language's.
    if (error instanceof TypeError || error instanceof RangeError || error instanceof ReferenceError) throw error;
    say(`headroom: ${invocation.formatError(error)}`);
    return EXIT.usage;
  } finally {
    progress('');
    invocation.close();
  }
}
