// What the benchmarks of the linter share: a scratch folder, timing, and the choice of cases.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { BIN } from '../support/cli';
import { toYaml, type Files } from '../support/project';

/** Checkouts of tektoncd/catalog and argoproj/argo-workflows, and the names of the cases to run. None means all. */
export const [catalog, argoWorkflows, ...chosen] = process.argv.slice(2);

export const scratch = mkdtempSync(join(tmpdir(), 'headroom-bench-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

export async function runCases(cases: Record<string, () => unknown>): Promise<void> {
  const unknown = chosen.find((name) => !(name in cases));
  if (unknown) throw new Error(`There is no case ${unknown}. There are: ${Object.keys(cases).join(', ')}.`);
  for (const name of chosen.length ? chosen : Object.keys(cases)) await cases[name]();
}

export const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

export const report = (what: string, figures: string, isMet: boolean): void =>
  console.log(`${isMet ? 'met   ' : 'MISSED'} ${what}: ${figures}`);

export function reportRatio(what: string, ours: number, theirs: number, unit: string, goal: number): void {
  const show = (value: number): string => `${value.toFixed(value < 20 ? 1 : 0)} ${unit}`;
  const figures = `${show(ours)} against ${show(theirs)}, ratio ${(ours / theirs).toFixed(2)}`;
  report(what, `${figures} (goal ${goal.toFixed(2)})`, ours <= goal * theirs);
}

/** Writes the files into a repository of their own. */
export function repositoryOf(files: Files): string {
  const root = mkdtempSync(join(scratch, 'repository-'));
  mkdirSync(join(root, '.git'));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), toYaml(content));
  }
  return root;
}

const [probe, peak] = [join(scratch, 'peak.cjs'), join(scratch, 'peak.txt')];
writeFileSync(
  probe,
  `process.on('exit', () => require('fs').writeFileSync(${JSON.stringify(peak)}, String(process.resourceUsage().maxRSS)))`,
);

export type Command = [cwd: string, program: string, ...args: string[]];

export const node = (cwd: string, ...args: string[]): Command => [cwd, process.execPath, '--require', probe, ...args];

export const headroom = (cwd: string, ...args: string[]): Command => node(cwd, BIN, ...args);

/** Medians of runs that take turns, so that a busy moment hits each alike. Only `node` commands give their memory. */
export function commands(rounds: number, ...each: Command[]): { ms: number; mb: number }[] {
  const runs = Array.from({ length: rounds }, () =>
    each.map(([cwd, program, ...args]) => {
      writeFileSync(peak, '');
      const start = performance.now();
      const { status, stderr } = spawnSync(program, args, { cwd, stdio: ['ignore', 'ignore', 'pipe'], maxBuffer: 1e9 });
      if (status !== 0 && status !== 1) throw new Error(`${program} ${args.join(' ')} ended with ${status}: ${stderr}`);
      return { ms: performance.now() - start, mb: Number(readFileSync(peak, 'utf8')) / 1024 };
    }),
  );
  return each.map((_, index) => ({
    ms: median(runs.map((round) => round[index].ms)),
    mb: median(runs.map((round) => round[index].mb)),
  }));
}
