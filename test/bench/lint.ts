// The command line beside its peers, in one run.
import { join } from 'node:path';
import { tektonHistory, times, withHistory } from '../support/history';
import { call, findingsIn, lint, pod, task, tekton, workflow } from '../support/project';
import { condaTool } from '../support/tools';
import { catalogs, filesOf, pipeline, runOf, selfContained } from './inputs';
import { argoWorkflows, commands, headroom, node, report, reportRatio, repositoryOf, runCases } from './measure';
import { peers } from './peers';

function oneFile(): void {
  const own = { 'own.yaml': selfContained('own') };
  const others = filesOf(2000, (index) => [
    `team-${index % 50}/${index}.yaml`,
    index % 2 ? runOf(`pipeline-${index - 1}`, index) : pipeline(`pipeline-${index}`),
  ]);
  const [among, alone] = commands(
    7,
    ...[{ ...own, ...others }, own].map((files) => headroom(repositoryOf(files), 'lint', 'own.yaml')),
  );
  reportRatio('one file among 2,000, against that file alone', among.ms, alone.ms, 'ms', 2);
}

function tektonCatalog(): void {
  const tektonLint = join(peers, 'node_modules/.bin/tekton-lint');
  const [ours, theirs] = commands(5, headroom(catalogs(1), 'lint'), node(catalogs(1), tektonLint, '**/*.yaml'));
  reportRatio("the catalog's time, against tekton-lint", ours.ms, theirs.ms, 'ms', 1 / 3);
  reportRatio("the catalog's memory, against tekton-lint", ours.mb, theirs.mb, 'MB', 1);
}

function argoExamples(): void {
  const folder = join(argoWorkflows, 'examples');
  const argo = join(condaTool('argo-cli=4.0.4'), 'bin/argo');
  const [ours, theirs] = commands(7, headroom(folder, 'lint'), [folder, argo, 'lint', '--offline', '.']);
  reportRatio("Argo's examples, against argo lint --offline", ours.ms, theirs.ms, 'ms', 1.25);
}

function underASecond(what: string, work: () => unknown): void {
  const start = performance.now();
  work();
  const elapsed = performance.now() - start;
  report(`${what}, under a second`, `${elapsed.toFixed(0)} ms`, elapsed < 1000);
}

function extremes(): void {
  const hour = { activeDeadlineSeconds: 3600 };
  const levels = times(30, (level) => ({
    name: level ? `t${level}` : 'main',
    steps: [[call('a', `t${level + 1}`)], [call('b', `t${level + 1}`)]],
  }));
  underASecond('Argo recursion', () =>
    lint(workflow(hour, { name: 'main', steps: [[call('a', 'main'), call('b', 'main')]] })),
  );
  underASecond('a retry limit of 1,000,000', () =>
    lint(
      workflow(
        hour,
        pod('main', 'make', { timeout: '1m', retryStrategy: { limit: 1e6, backoff: { duration: '1s', factor: 2 } } }),
      ),
    ),
  );
  underASecond('30 levels with two calls each', () => lint(workflow(hour, ...levels, pod('t30', 'sleep 1'))));

  const names = times(20, (index) => `t${index}`);
  const past = JSON.stringify(
    times(1000, (index) =>
      tektonHistory('sample', index, Object.fromEntries(names.map((name) => [name, 1 + (index % 7)]))),
    ),
  );
  underASecond('history of 1,000 runs with 20 tasks each', () => {
    const project = withHistory(
      {
        'run.yaml': tekton('Pipeline', { tasks: names.map((name) => task(name, 'make', { timeout: '7m' })) }),
      },
      JSON.parse(past),
    );
    if (findingsIn(project).length !== names.length) throw new Error('The history was not used.');
  });
}

await runCases({ 'one-file': oneFile, catalog: tektonCatalog, argo: argoExamples, extremes });
