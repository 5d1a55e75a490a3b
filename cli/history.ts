import { readFileSync, statSync } from 'node:fs';
import type { Json } from '../core/base';
import { RUN_KINDS } from '../core/engines';
import { decode } from '../server/workspace/files';
import { UsageError } from './exit';

const MAX_BYTES = 256 * 2 ** 20;
const EXPECTED = 'the output of `kubectl get pipelineruns,taskruns -o json` or `kubectl get workflows -o json`';

export function readHistoryFile(path: string): Json[] {
  try {
    if (statSync(path).size > MAX_BYTES) throw new Error('it is larger than the limit of 256 MiB');
    const parsed = JSON.parse(decode(readFileSync(path))) as { kind?: unknown; items?: unknown } | null;
    const isRun = RUN_KINDS.includes(parsed?.kind as string);
    if (!isRun && !Array.isArray(parsed?.items)) throw new Error(`it is not ${EXPECTED}`);
    return (isRun ? [parsed] : parsed?.items) as Json[];
  } catch (error) {
    const reason =
      error instanceof SyntaxError ? `it is not JSON (${error.message}). Give ${EXPECTED}` : (error as Error).message;
    throw new UsageError(`cannot read the history in ${path}: ${reason}.`);
  }
}
