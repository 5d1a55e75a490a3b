// From failing runs to limits that hold, in the built command line. With HEADROOM_RECORD=1 it saves the first six runs.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { headroom, lintJson, start } from '../support/cli';
import { IMAGE } from '../support/cluster';
import { temporaryFolder } from '../support/folder';
import { createNamespace, deleteNamespace, enginesKubeconfig, kubectl } from './cluster';

const KINDS = { tekton: 'pipelineruns,taskruns,pods', argo: 'workflows,pods' };

describe.for(Object.keys(KINDS))('on %s', (engine) => {
  it(
    'records six runs, warns in a fresh clone, and succeeds after suggest',
    { timeout: 1_200_000 },
    async (context) => {
      const namespace = `headroom-${randomBytes(4).toString('hex')}`;
      await createNamespace(namespace);
      context.onTestFinished(() => deleteNamespace(namespace).then(() => undefined));
      const source = `test/fixtures/history/${engine}`;
      const files = readdirSync(`${source}/repo`).map((name) => [
        name,
        readFileSync(`${source}/repo/${name}`, 'utf8').replaceAll(IMAGE, process.env.HEADROOM_ENGINES_IMAGE ?? IMAGE),
      ]);
      const [origin, clone] = [temporaryFolder(Object.fromEntries(files)), temporaryFolder({})];
      const onCluster = (cwd: string, ...args: string[]) =>
        start(cwd, [...args, '-n', namespace, '--kubeconfig', enginesKubeconfig()]).ended;
      const run = async (cwd: string) => (await onCluster(cwd, 'run', 'run.yaml', '--watch')).status;
      const record = async (cwd: string) => JSON.parse((await onCluster(cwd, 'history', '--format', 'json')).stdout);
      const git = (...args: string[]) =>
        execFileSync('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], { cwd: origin });
      git('init', '-q');

      // Three hold copies of the definitions, which the cluster lacks, and three refer to them.
      expect(await Promise.all([run(origin), run(origin), run(origin)])).toEqual([1, 1, 1]);
      await kubectl(['apply', '-n', namespace, '-f', `${origin}/pipeline.yaml`, '-f', `${origin}/task.yaml`]);
      expect(await Promise.all([run(origin), run(origin), run(origin)])).toEqual([1, 1, 1]);
      if (process.env.HEADROOM_RECORD) {
        const { items } = JSON.parse(await kubectl(['get', KINDS[engine], '-n', namespace, '-o', 'json']));
        writeFileSync(`${source}/runs.jsonl`, items.map((item) => `${JSON.stringify(item)}\n`).join(''));
      }
      expect(await record(origin)).toEqual({
        runs: 6,
        added: 6,
        namespaces: [namespace],
        files: ['.headroom-history.json'],
      });
      await kubectl(['delete', KINDS[engine], '--all', '-n', namespace]);
      expect(await record(origin)).toMatchObject({ runs: 0 });

      git('add', '.');
      git('commit', '-qm', 'Add the pipeline');
      git('clone', '-q', '.', clone);
      const warnings = () => lintJson(clone).findings.filter(({ severity }) => severity !== 'info');
      expect(warnings()).toMatchObject([
        { file: 'pipeline.yaml', rule: 'tight-timeout', message: expect.stringContaining('cut 6 of 6 past runs') },
        { file: 'task.yaml', rule: 'tight-memory', message: expect.stringContaining('OOM-killed in 6 past runs') },
      ]);

      // 150 MiB do not fit in twice 64 MiB either.
      for (const status of [1, 0]) {
        expect(headroom(clone, ['suggest', '--write']).stdout).toContain('only a lower bound');
        expect(warnings()).toEqual([]);
        expect(await run(clone)).toBe(status);
        expect(await record(clone)).toMatchObject({ added: 1 });
      }
      expect(warnings()).toEqual([]);
      expect(JSON.parse(headroom(clone, ['suggest', '--format', 'json']).stdout).suggestions).toEqual([]);
      expect(headroom(clone, ['explain', 'run.yaml']).stdout).toMatch(/had a peak of 1[5-9]\d MiB of its 256 MiB/);
    },
  );
});
