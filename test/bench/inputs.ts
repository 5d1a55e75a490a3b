// Large inputs, generated.
import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { times } from '../support/history';
import { run, task, tekton, type Files } from '../support/project';
import { catalog, scratch } from './measure';

/** A folder with that many copies of the catalog's Tasks. */
export function catalogs(count: number): string {
  const folder = join(scratch, `catalogs-${count}`);
  if (!existsSync(folder))
    for (let copy = 0; copy < count; copy++)
      cpSync(join(catalog, 'task'), join(folder, `copy-${copy}`), { recursive: true });
  return folder;
}

/** Each takes ten lines, and runs after the one before. */
export const chain = (length: number): object[] =>
  times(length, (index) =>
    task(`t${index}`, 'make\nsleep 1\n', { timeout: '5m', runAfter: index ? [`t${index - 1}`] : [] }),
  );

export const pipeline = (name: string, length = 10): object => tekton('Pipeline', { tasks: chain(length) }, { name });

export const selfContained = (name: string, length = 10): object => ({
  ...run({ pipeline: `${5 * length + 30}m` }, chain(length)),
  metadata: { name },
});

/** No two have the same budget, and one in ten has too little. */
export const runOf = (name: string, index: number): object =>
  tekton(
    'PipelineRun',
    { pipelineRef: { name }, timeouts: { pipeline: `${(index % 10 ? 7200 : 1) + index}s` } },
    { name: `${name}-run-${index}` },
  );

export const filesOf = (count: number, file: (index: number) => [path: string, content: object]): Files =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => file(index)));

export const sharedPipeline = (runs: number): Files => ({
  'pipeline.yaml': pipeline('shared'),
  ...filesOf(runs, (index) => [`runs/${index}.yaml`, runOf('shared', index)]),
});
