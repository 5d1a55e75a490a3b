// The two ways to install the command, each tried outside the checkout.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, it } from 'vitest';
import { temporaryFolder } from '../support/folder';
import { findOnPath, toolsFor, Unavailable } from '../support/tools';

const run = (cwd: string, program: string, ...args: string[]): string =>
  execFileSync(program, args, { cwd, encoding: 'utf8', stdio: 'pipe' });

/** A copy of the source with no dist/ and no node_modules/, as a repository. */
function freshRepository(): string {
  const folder = temporaryFolder();
  for (const file of run('.', 'git', 'ls-files', '--cached', '--others', '--exclude-standard', ':!test')
    .trim()
    .split('\n')) {
    if (existsSync(file)) cpSync(file, join(folder, file));
  }
  run(folder, 'git', 'init');
  run(folder, 'git', 'add', '.');
  run(
    folder,
    'git',
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@example.com',
    '-c',
    'commit.gpgsign=false',
    'commit',
    '-m',
    'Test',
  );
  return folder;
}

function installAndUse(spec: string): void {
  const folder = temporaryFolder({ 'package.json': '{}' });
  run(folder, 'npm', 'install', '--prefer-offline', '--no-audit', spec);
  expect(readdirSync(join(folder, 'node_modules')).filter((name) => !name.startsWith('.'))).toEqual([
    'pipeline-headroom',
  ]);
  expect(readdirSync(join(folder, 'node_modules/pipeline-headroom/dist')).sort()).toEqual([
    'THIRD-PARTY.txt',
    'extension.js',
    'headroom-cluster.js',
    'headroom.js',
  ]);
  const output = run(
    folder,
    join(folder, 'node_modules/.bin/headroom'),
    'lint',
    resolve('test/fixtures/cases/tekton-command-waits-too-long.yaml'),
  );
  expect(output).toContain('[unreachable-timeout]');
  const example = join(folder, 'node_modules/pipeline-headroom/examples/why');
  expect(run(example, join(folder, 'node_modules/.bin/headroom'), 'why', '--from', 'saved.json')).toContain(
    '[never-started]',
  );
}

const hasGit = toolsFor('the installation from git', () => {
  if (!findOnPath('git') || !existsSync('.git')) throw new Unavailable('this is not a git checkout.');
  return true;
});

describe('headroom works', { timeout: 400_000 }, () => {
  it('from npm pack', () => {
    const folder = temporaryFolder();
    // Other test files are running dist/, so it is packed as it stands.
    for (const name of ['package.json', '.npmignore', 'dist', 'examples'])
      cpSync(name, join(folder, name), { recursive: true });
    run(folder, 'npm', 'pkg', 'delete', 'scripts');
    run(folder, 'npm', 'pack');
    installAndUse(
      join(
        folder,
        readdirSync(folder).find((name) => name.endsWith('.tgz'))!,
      ),
    );
  });

  it.skipIf(!hasGit)('from a git URL', () => installAndUse(`git+${pathToFileURL(freshRepository())}`));
});
