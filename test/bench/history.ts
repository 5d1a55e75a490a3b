// `node scripts/run-ts.mjs test/bench/history.ts`, after `npm run build`: adding runs, and what the file costs `lint`.
import { spawnSync } from 'node:child_process';
import { appendFileSync, cpSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { BIN, ENV } from '../support/cli';
import { recordedRuns } from '../support/history';

const [RUNS, ROUNDS] = [10_000, 41];
const scratch = mkdtempSync(join(tmpdir(), 'headroom-bench-'));
const probe = join(scratch, 'peak.cjs');
writeFileSync(probe, `process.on('exit', () => console.error('peak', process.resourceUsage().maxRSS));`);

function measure(cwd: string, ...args: string[]) {
  const began = performance.now();
  const { stdout, stderr } = spawnSync(process.execPath, ['-r', probe, BIN, ...args], {
    cwd,
    env: ENV,
    encoding: 'utf8',
  });
  return {
    stdout,
    seconds: (performance.now() - began) / 1000,
    megabytes: Number(/peak (\d+)/.exec(stderr)![1]) / 1024,
  };
}

function report(figure: string, goal: string, met: boolean): void {
  console.log(`${figure} (goal: ${goal}): ${met ? 'met' : 'MISSED'}`);
}

/** Copies of the recorded runs, an hour apart, as kubectl prints them. Pods are pruned long before. */
function writeRuns(engine: string, path: string): void {
  const objects = recordedRuns(engine).filter(({ kind }) => kind !== 'Pod');
  const roots = objects.filter(({ metadata }) => !metadata.ownerReferences);
  const own = objects.filter(({ metadata }) => metadata.name.startsWith(roots[0].metadata.name));
  const text = own.map((object) => JSON.stringify(object, null, 4)).join(',\n');
  writeFileSync(path, '{"apiVersion": "v1", "items": [\n');
  for (let index = 0; index < RUNS; index++) {
    const copy = text
      .replaceAll(roots[0].metadata.name, `nightly-${index}`)
      .replace(/[\da-f]{8}(?=(-[\da-f]{4}){3}-)/g, index.toString(16).padStart(8, '0'))
      .replace(/\d{4}-\d\d-\d\dT[\d:]+Z/g, (time) => new Date(Date.parse(time) - index * 3.6e6).toISOString());
    appendFileSync(path, index ? `,\n${copy}` : copy);
  }
  appendFileSync(path, '\n], "kind": "List"}\n');
}

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

try {
  for (const engine of ['tekton', 'argo']) {
    const [bare, kept, runs] = ['bare', 'kept', 'runs.json'].map((name) => join(scratch, `${engine}-${name}`));
    for (const folder of [bare, kept]) cpSync(`test/fixtures/history/${engine}/repo`, folder, { recursive: true });
    writeRuns(engine, runs);
    const { stdout, seconds, megabytes } = measure(kept, 'history', '--from', runs, '--format', 'json');
    if (JSON.parse(stdout).runs !== RUNS) throw new Error(`Not every run was found: ${stdout}`);
    const size = `${(statSync(runs).size / 1e6).toFixed(0)} MB`;
    report(
      `${engine}: add ${RUNS} runs from ${size}: ${seconds.toFixed(1)} s, ${megabytes.toFixed(0)} MB`,
      'under 10 s and 500 MB',
      seconds < 10 && megabytes < 500,
    );

    const lint = (cwd: string) => measure(cwd, 'lint', '--format', 'json');
    if (!lint(kept).stdout.includes('tight-memory')) throw new Error('The history was not used.');
    const rounds = Array.from({ length: ROUNDS }, () => [lint(bare).seconds, lint(kept).seconds]);
    const [without, withIt] = [0, 1].map((side) => median(rounds.map((round) => round[side])));
    const lines = readFileSync(join(kept, '.headroom-history.json'), 'utf8').split('\n').length;
    report(
      `${engine}: lint with a history of ${lines} lines ${(withIt * 1000).toFixed(0)} ms, without ${(without * 1000).toFixed(0)} ms: ${(withIt / without).toFixed(2)}`,
      'under 1.10',
      withIt / without < 1.1,
    );
  }
} finally {
  rmSync(scratch, { recursive: true });
}
