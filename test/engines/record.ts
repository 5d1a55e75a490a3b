// `node scripts/run-ts.mjs test/engines/record.ts FOLDER…`: runs each folder's input.yaml, and saves what happened.
import { readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { perform } from './perform';

/** More would slow the start of pods on a small machine, and so change the times. */
const AT_ONCE = 8;

const inputOf = (folder: string): string => readFileSync(join(folder, 'input.yaml'), 'utf8');

async function record(folder: string): Promise<void> {
  const input = inputOf(folder);
  const { items, events, podEvents } = await perform(input, basename(folder).replace(/-v[\d.]+$/, ''));
  writeFileSync(join(folder, 'final.json'), `${JSON.stringify({ apiVersion: 'v1', kind: 'List', items }, null, 1)}\n`);
  if (/^# keep: watch$/m.test(input))
    writeFileSync(join(folder, 'watch.jsonl'), events.map((event) => `${JSON.stringify(event)}\n`).join(''));
  if (/^# keep: events$/m.test(input))
    writeFileSync(join(folder, 'events.json'), `${JSON.stringify(podEvents, null, 1)}\n`);
  console.log(`Recorded ${folder}`);
}

async function recordAll(queue: string[]): Promise<void> {
  for (let folder = queue.shift(); folder; folder = queue.shift()) {
    await record(folder).catch((error) => {
      console.error(error.message);
      process.exitCode = 1;
    });
  }
}

const folders = process.argv.slice(2);
// These change the controller's settings, for every run.
const alone = folders.filter((folder) => /^kind: ConfigMap$/m.test(inputOf(folder)));
const together = folders.filter((folder) => !alone.includes(folder));
await Promise.all(Array.from({ length: AT_ONCE }, (_, index) => sleep(index * 2000).then(() => recordAll(together))));
await recordAll(alone);
