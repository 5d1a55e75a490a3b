// Finds the programs that a test tier needs, and says so when a machine cannot provide them.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

/** This machine cannot run a tier; the message is the reason. */
export class Unavailable extends Error {}

/**
 * Returns what `find` returns. If it throws `Unavailable`, prints the tier as skipped and returns undefined,
 * except under CI=true, where a skip would hide a broken set-up and so is a failure.
 *
 *     const argo = toolsFor('Argo comparison', findArgo);
 *     describe.skipIf(!argo)(…);
 */
export function toolsFor<T>(tier: string, find: () => T): T | undefined {
  if (process.env.HEADROOM_UNIT_TESTS) return undefined;
  try {
    return find();
  } catch (error) {
    if (!(error instanceof Unavailable)) throw error;
    if (process.env.CI === 'true') throw new Error(`${tier} must run under CI=true.`, { cause: error });
    process.stderr.write(`Skipped ${tier}: ${error.message}\n`);
    return undefined;
  }
}

/** The full path of the first of `names` that is on PATH. */
export function findOnPath(...names: string[]): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter((folder) => folder && existsSync(folder));
  const suffixes = process.platform === 'win32' ? ['.exe', '.cmd'] : [''];
  return names
    .flatMap((name) => folders.flatMap((folder) => suffixes.map((suffix) => join(folder, name + suffix))))
    .find((path) => existsSync(path) && statSync(path).isFile());
}

/** The prefix of a pinned conda-forge package, such as `argo-cli=4.0.4`. Installs it in the user's cache on first use. */
export function condaTool(spec: `${string}=${string}`): string {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'headroom', 'tools');
  const link = join(cache, spec.replaceAll('=', '-'));
  if (!existsSync(link)) install(spec, cache, link);
  return realpathSync(link);
}

export const findArgo = (): string => condaTool('argo-cli=4.0.4');
export const findKustomize = (): string => condaTool('kustomize=5.8.1');

// A prefix cannot be moved, so each attempt gets its own and is published by a link. That way an interrupted
// install is never mistaken for a finished one, and parallel test files do not write over each other.
function install(spec: string, cache: string, link: string): void {
  const micromamba = process.env.MAMBA_EXE || findOnPath('micromamba');
  if (!micromamba) throw new Unavailable(`micromamba, which installs ${spec}, is not on PATH.`);

  process.stderr.write(`Installing ${spec} in ${cache}\n`);
  mkdirSync(cache, { recursive: true });
  const attempt = mkdtempSync(`${link}-`);
  const prefix = join(attempt, 'prefix');
  const args = ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  const { status, stderr, error } = spawnSync(micromamba, [...args, spec], { encoding: 'utf8', timeout: 300_000 });
  try {
    if (status !== 0) throw new Unavailable(`micromamba could not install ${spec}: ${error?.message ?? stderr.trim()}`);
    // A link to a deleted prefix would be in the way.
    if (!existsSync(link)) rmSync(link, { force: true });
    symlinkSync(prefix, link, 'junction');
  } catch (failure) {
    rmSync(attempt, { recursive: true, force: true });
    if (!existsSync(link)) throw failure;
  }
}
