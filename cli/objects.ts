/** What kubectl, Argo or Tekton Results printed, from a file or from standard input. */
import { createReadStream, statSync } from 'node:fs';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { CORE_SCHEMA, loadAll, YAMLException } from 'js-yaml';
import { isObject, messageOf, type Json, type KubeObject } from '../core/base';
import { trimmed, unarchived } from '../core/history';
import { UsageError } from './exit';
import { itemReader, type OnItem } from './json-items';

/** YAML is read whole, and takes many times its size in memory. */
const MOST_MEBIBYTES = { JSON: 2048, YAML: 128 };

const nameOf = (path: string): string => (path === '-' ? 'standard input' : path);

/** The items of any lists, and the other objects. */
export async function readObjects(path: string): Promise<Json[]> {
  const objects: Json[] = [];
  await readEach(path, (object) => objects.push(object));
  return objects;
}

/** The runs and pods in these files, with no more than history reads. */
export async function readPastObjects(paths: string[]): Promise<KubeObject[]> {
  const objects: KubeObject[] = [];
  for (const path of new Set(paths)) {
    const before = objects.length;
    let others = 0;
    await readEach(path, (object, isListed) => {
      const kept = trimmed(object);
      if (kept) objects.push(kept);
      // A list may well have no run in it.
      else if (!isListed && !isEmptyList(object)) others++;
    });
    if (others && objects.length === before)
      throw new UsageError(
        `${nameOf(path)} holds no runs. Give the output of \`kubectl get pipelineruns,taskruns,pods -o json\`, the same for workflows, \`argo get -o json\` or Tekton Results' records.`,
      );
  }
  return objects;
}

/** Go writes an empty list as null, and Tekton Results leaves it out. */
const isEmptyList = (object: Json): boolean =>
  object === null || (isObject(object) && (object.items === null || !Object.keys(object).length));

async function readEach(path: string, onObject: OnItem): Promise<void> {
  const onItem: OnItem = (item, isListed) => onObject(unarchived(item), isListed);
  const json = itemReader(onItem);
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let [text, bytes] = ['', 0];
  let format: keyof typeof MOST_MEBIBYTES | undefined;
  try {
    const size = path === '-' ? 0 : statSync(path).size;
    for await (const chunk of (path === '-'
      ? process.stdin
      : createReadStream(path, { highWaterMark: 2 ** 20 })) as AsyncIterable<Buffer>) {
      decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? 'utf-8');
      text += decoder.decode(chunk, { stream: true });
      // JSON is YAML, but is read many times faster as what it is.
      format ??= /^[\s[{]*$/.test(text) ? undefined : /^\s*(\[\s*)?\{\s*"/.test(text) ? 'JSON' : 'YAML';
      const most = MOST_MEBIBYTES[format ?? 'YAML'];
      if (Math.max(size, (bytes += chunk.length)) > most * 2 ** 20)
        throw new Error(`it is larger than the limit of ${most} MiB for ${format ?? 'YAML'}`);
      if (format !== 'JSON') continue;
      json.push(text);
      text = '';
    }
    if (format === 'JSON') return json.end();
    for (const document of loadAll(text, null, { schema: CORE_SCHEMA }) as Json[]) {
      const list = isObject(document) ? (document.items ?? document.records) : document;
      for (const item of Array.isArray(list) ? list : [document]) onItem(item, Array.isArray(list));
    }
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') throw new UsageError(`${nameOf(path)} does not exist.`);
    if ((error as NodeJS.ErrnoException).code === 'EISDIR')
      throw new UsageError(`${path} is a folder. Give a file of runs.`);
    const reason =
      error instanceof YAMLException
        ? `it is not valid YAML at line ${error.mark.line + 1} (${error.reason})`
        : error instanceof SyntaxError
          ? `it is not valid JSON (${error.message.replace(/ (in JSON )?at position.*/, '')})`
          : messageOf(error);
    throw new UsageError(`cannot read ${nameOf(path)}: ${reason}.`);
  }
}
