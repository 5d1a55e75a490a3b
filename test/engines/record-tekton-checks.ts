// Asks a real Tekton about each case of tekton-checks.yaml that has no verdict, and writes its answer into the file.
import { readFileSync, writeFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { IMAGE } from '../support/cluster';
import { CHECKS, checks, objectsOf, type Check } from '../support/tekton-checks';
import { deleteNamespace, kubectl } from './cluster';

const namespace = `headroom-checks-${process.pid}`;
const brief = (text: string): string => text.replace(/\s+/g, ' ').trim().slice(0, 100);

async function verdictOf(check: Check, index: number): Promise<string> {
  const objects = objectsOf(check);
  const { kind } = objects.at(-1)!;
  const isRun = kind.endsWith('Run');
  const own = (text: string): string => text.replace(/\bthe-[a-z]+/g, `$&-${index}`);
  for (const object of objects) {
    const path = `/apis/${object.apiVersion}/namespaces/${namespace}/${object.kind.toLowerCase()}s`;
    const text = own(JSON.stringify(object)).replaceAll('"image":"i"', `"image":"${IMAGE}"`);
    try {
      await kubectl(
        ['create', '--raw', `${path}?fieldValidation=Strict${isRun ? '' : '&dryRun=All'}`, '-f', '-'],
        text,
      );
    } catch (error) {
      const reason = /(?:denied the request: \w+ failed|is invalid): ([^]*)/.exec(String(error))?.[1];
      if (!reason) throw error;
      return `refused: ${brief(reason)}`;
    }
  }
  while (isRun) {
    await setTimeout(2000);
    const run = await kubectl(['get', '-n', namespace, kind, own(`the-${kind.toLowerCase()}`), '-o', 'json']);
    const { status, reason, message } = JSON.parse(run).status?.conditions?.[0] ?? {};
    if (status === 'True') return 'succeeded';
    if (status === 'False') return `failed: ${reason}: ${brief(message.replaceAll(`${namespace}/`, '').slice(-100))}`;
  }
  return 'admitted';
}

await kubectl(['create', 'namespace', namespace]);
try {
  await kubectl(['wait', '--for=create', '-n', namespace, 'serviceaccount/default']);
  const waiting = [...checks().entries()].filter(([, { verdict }]) => !verdict);
  const work = async (): Promise<void> => {
    for (let next; (next = waiting.shift());) {
      const [index, check] = next;
      const line = `  - name: ${check.name}\n`;
      const verdict = `    verdict: ${JSON.stringify(await verdictOf(check, index))}\n`;
      writeFileSync(
        CHECKS,
        readFileSync(CHECKS, 'utf8').replace(line, () => line + verdict),
      );
    }
  };
  await Promise.all([work(), work(), work(), work()]);
} finally {
  await deleteNamespace(namespace);
}
