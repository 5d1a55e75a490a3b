// At ten times the size, time and memory may grow ten times.
import { MAX_FILE_BYTES } from '../../core';
import { times } from '../support/history';
import { tekton, toYaml, type Files } from '../support/project';
import { catalogs, filesOf, selfContained, sharedPipeline } from './inputs';
import { commands, headroom, reportRatio, repositoryOf, runCases } from './measure';

function tenfold(what: string, folderOf: (scale: number) => string, args = ['lint']): void {
  const [large, usual] = commands(3, headroom(folderOf(10), ...args), headroom(folderOf(1), ...args));
  reportRatio(`${what}, time`, large.ms, usual.ms, 'ms', 10);
  reportRatio(`${what}, memory`, large.mb, usual.mb, 'MB', 10);
}

/** Each team has its own Task of the name, and a run of it. */
const namesakes = (count: number): Files => ({
  ...filesOf(count, (index) => [
    `team-${index}/task.yaml`,
    tekton('Task', { steps: [{ name: 'work', image: 'busybox', script: 'sleep 60' }] }, { name: 'build' }),
  ]),
  ...filesOf(count, (index) => [
    `team-${index}/run.yaml`,
    tekton('TaskRun', { taskRef: { name: 'build' }, timeout: '5m' }, { name: `run-${index}` }),
  ]),
});

function fileOf(bytes: number): Files {
  const text = `---\n${toYaml(selfContained('run-00000'))}`;
  const count = Math.floor(bytes / text.length);
  return { 'large.yaml': times(count, (index) => text.replace('00000', String(index).padStart(5, '0'))).join('') };
}

await runCases({
  catalog: () => tenfold('ten catalogs, against one', catalogs),
  runs: () => tenfold('5,000 runs of one pipeline, against 500', (scale) => repositoryOf(sharedPipeline(500 * scale))),
  names: () => tenfold('1,000 Tasks of one name, against 100', (scale) => repositoryOf(namesakes(100 * scale))),
  explain() {
    const args = ['explain', '.'];
    tenfold('explain 2,000 runs, against 200', (scale) => repositoryOf(sharedPipeline(200 * scale)), args);
    const long = (scale: number): string => repositoryOf({ 'run.yaml': selfContained('long', 500 * scale) });
    tenfold('explain a chain of 5,000 tasks, against 500', long, args);
  },
  file: () => tenfold('a file of 10 MiB, against 1', (scale) => repositoryOf(fileOf((MAX_FILE_BYTES / 10) * scale))),
});
