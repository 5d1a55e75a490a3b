/** Why a `finally` task that has not started may never do so. */
import type { CleanupDoubt } from '../../run';
import type { PipelineTask, TektonRun } from './objects';

const RESULT = /\$\(tasks\.([\w-]+)\.results\.([\w-]+)/g;

/** `runsOf` gives undefined for a task whose runs cannot be read, of which nothing is then claimed. */
export function doubtsOf(finalTask: PipelineTask, runsOf: (task: string) => TektonRun[] | undefined): CleanupDoubt[] {
  const cleanup = finalTask.name;
  const gives = ({ status }: TektonRun, result: string): boolean =>
    (status?.results ?? status?.taskResults ?? []).some(({ name }) => name === result);
  const taken = new Map([...JSON.stringify(finalTask).matchAll(RESULT)].map(([whole, ...names]) => [whole, names]));
  const missing = [...taken.values()].flatMap(([task = '', result = '']): CleanupDoubt[] => {
    const runs = runsOf(task);
    return !runs || (runs.length && runs.every((run) => gives(run, result)))
      ? []
      : [{ cleanup, why: 'result', result, task }];
  });
  return finalTask.when?.length ? [...missing, { cleanup, why: 'condition' }] : missing;
}
