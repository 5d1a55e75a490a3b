import { spawnSync } from 'node:child_process';
import { resolve } from 'node:path';

export const BIN = resolve('dist/headroom.js');

export function headroom(cwd: string, args: string[], input?: string) {
  const { status, stdout, stderr } = spawnSync(process.execPath, [BIN, ...args], {
    cwd,
    input,
    encoding: 'utf8',
    env: { ...process.env, NO_COLOR: '1' },
    maxBuffer: 1e9,
  });
  return { status, stdout, stderr };
}

export const lintJson = (cwd: string, ...args: string[]) =>
  JSON.parse(headroom(cwd, ['lint', '--format', 'json', ...args]).stdout);
