// The linter beside its peers, in one run. CATALOG is a checkout of tektoncd/catalog.
import { spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { BIN } from '../support/cli';
import { tektonHistory, times, withHistory } from '../support/history';
import { startServer } from '../support/lsp';
import { call, findingsIn, lint, pod, run, task, tekton, toYaml, workflow } from '../support/project';
import { peers } from './peers';

const catalog = resolve(process.argv[2], 'task');
const scratch = mkdtempSync(join(tmpdir(), 'headroom-bench-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];
const report = (what: string, figures: string, isMet: boolean): void =>
  console.log(`${isMet ? 'met   ' : 'MISSED'} ${what}: ${figures}`);
const ratio = (ours: number, theirs: number, unit: string): string =>
  `${ours.toFixed(0)} ${unit} against ${theirs.toFixed(0)} ${unit}, ratio ${(ours / theirs).toFixed(2)}`;

const peak = join(scratch, 'peak.cjs');
writeFileSync(
  peak,
  `process.on('exit', () => require('fs').writeFileSync(${JSON.stringify(`${peak}.txt`)}, String(process.resourceUsage().maxRSS)))`,
);

/** Medians of runs that take turns, so that a busy moment hits each alike. */
function commands(rounds: number, ...each: [cwd: string, ...args: string[]][]): { ms: number; mb: number }[] {
  const runs = times(rounds, () => [
    each.map(([cwd, ...args]) => {
      const start = performance.now();
      const { status, stderr } = spawnSync(process.execPath, ['--require', peak, ...args], {
        cwd,
        stdio: ['ignore', 'ignore', 'pipe'],
        maxBuffer: 1e9,
      });
      if (status !== 0 && status !== 1) throw new Error(`${args[0]} ended with ${status}: ${stderr}`);
      return { ms: performance.now() - start, mb: Number(readFileSync(`${peak}.txt`, 'utf8')) / 1024 };
    }),
  ]) as unknown as { ms: number; mb: number }[][];
  return each.map((_, index) => ({
    ms: median(runs.map((round) => round[index].ms)),
    mb: median(runs.map((round) => round[index].mb)),
  }));
}

const [one, ten] = [join(scratch, 'one'), join(scratch, 'ten')];
cpSync(catalog, one, { recursive: true });
for (let copy = 0; copy < 10; copy++) cpSync(catalog, join(ten, `copy-${copy}`), { recursive: true });
const tektonLint = join(peers, 'node_modules/.bin/tekton-lint');
const [ours, theirs, tenfold] = commands(5, [one, BIN, 'lint'], [one, tektonLint, '**/*.yaml'], [ten, BIN, 'lint']);
console.log(
  `The catalog has ${readdirSync(one, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.yaml')).length} files.`,
);
report('catalog, at most half the time of tekton-lint', ratio(ours.ms, theirs.ms, 'ms'), ours.ms <= theirs.ms / 2);
report('catalog, less memory than tekton-lint', ratio(ours.mb, theirs.mb, 'MB'), ours.mb < theirs.mb);
report('ten catalogs, at most 11 times the time', ratio(tenfold.ms, ours.ms, 'ms'), tenfold.ms <= 11 * ours.ms);
report('ten catalogs, under 300 MB', `${tenfold.mb.toFixed(0)} MB`, tenfold.mb < 300);

/** The median time from an edit to its diagnostics. */
async function typing(args: string[], folders: string[], lines: number, pause: number): Promise<number> {
  const tasks = times(Math.round(lines / 11), (index) =>
    task(`t${index}`, 'make\nsleep 1\n', { timeout: '5m', runAfter: index ? [`t${index >> 1}`] : [] }),
  );
  const text = toYaml(run({ pipeline: '2h' }, tasks));
  const server = await startServer([...args, '--stdio'], folders, {});
  const file = join(scratch, 'typed.yaml');
  await server.open(file, text);
  await sleep(pause);
  const delays: number[] = [];
  for (let edit = 0; edit < 21; edit++) {
    const start = performance.now();
    await server.change(file, text.replace('5m', `${edit + 120}m`));
    delays.push(performance.now() - start);
    await sleep(30);
  }
  server.stop();
  return median(delays);
}

const yamlServer = [join(peers, 'node_modules/yaml-language-server/bin/yaml-language-server')];
let alone = 0;
for (const [lines, factor] of [
  [5000, 2],
  [500, 4],
]) {
  const peer = await typing(yamlServer, [], lines, 1000);
  alone = await typing([BIN, 'lsp'], [], lines, 1000);
  report(
    `edit in ${lines} lines, ${factor} times faster than yaml-language-server`,
    ratio(alone, peer, 'ms'),
    alone * factor <= peer,
  );
}
for (const [when, pause] of [
  ['while indexing', 0],
  ['after indexing', 3 * tenfold.ms],
] as const) {
  const delay = await typing([BIN, 'lsp'], [ten], 500, pause);
  report(
    `edit ${when} ten catalogs, within 1.5 times or 10 ms of an edit alone`,
    ratio(delay, alone, 'ms'),
    delay <= Math.max(1.5 * alone, alone + 10),
  );
}

function underASecond(what: string, work: () => unknown): void {
  const start = performance.now();
  work();
  const elapsed = performance.now() - start;
  report(`${what}, under a second`, `${elapsed.toFixed(0)} ms`, elapsed < 1000);
}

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
