/** What kubectl printed, from a file or from standard input. */
import { createReadStream } from 'node:fs';
import { CORE_SCHEMA, loadAll, YAMLException } from 'js-yaml';
import { isObject, messageOf, type Json } from '../core/base';
import { UsageError } from './exit';
import { readStream } from './load';

const MAX_BYTES = 256 * 2 ** 20;

/** The items of any lists, and the other objects. */
export async function readObjects(path: string): Promise<Json[]> {
  const name = path === '-' ? 'standard input' : path;
  try {
    const text = await readStream(path === '-' ? process.stdin : createReadStream(path), MAX_BYTES);
    if (Buffer.byteLength(text) > MAX_BYTES) throw new Error('it is larger than the limit of 256 MiB');
    // JSON is YAML, but is read many times faster as what it is.
    const documents = (
      /^\s*\{\s*"/.test(text) ? [JSON.parse(text)] : loadAll(text, null, { schema: CORE_SCHEMA })
    ) as Json[];
    return documents.flatMap((document) =>
      isObject(document) && Array.isArray(document.items) ? document.items : [document],
    );
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT') throw new UsageError(`${name} does not exist.`);
    const reason =
      error instanceof YAMLException
        ? `it is not valid YAML at line ${error.mark.line + 1} (${error.reason})`
        : error instanceof SyntaxError
          ? `it is not valid JSON (${error.message})`
          : messageOf(error);
    throw new UsageError(`cannot read ${name}: ${reason}.`);
  }
}
