import { spawn, spawnSync } from 'node:child_process';
import { resolve } from 'node:path';

export const BIN = resolve('dist/headroom.js');

// No test may reach the user's own cluster. Node reads extra authorities at each start, which can take longer than `lint`.
export const ENV = {
  ...process.env,
  NODE_EXTRA_CA_CERTS: undefined,
  NO_COLOR: '1',
  KUBECONFIG: resolve('absent.kubeconfig'),
  KUBERNETES_SERVICE_HOST: '',
};

export function headroom(cwd: string, args: string[], input?: string) {
  const { status, stdout, stderr } = spawnSync(process.execPath, [BIN, ...args], {
    cwd,
    input,
    encoding: 'utf8',
    env: ENV,
    maxBuffer: 1e9,
  });
  return { status, stdout, stderr };
}

export const lintJson = (cwd: string, ...args: string[]) =>
  JSON.parse(headroom(cwd, ['lint', '--format', 'json', ...args]).stdout);

/** For a command that takes its time. `output` is both streams so far. */
export function start(cwd: string, args: string[]) {
  const child = spawn(process.execPath, [BIN, ...args], { cwd, env: ENV, stdio: ['ignore', 'pipe', 'pipe'] });
  const seen = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const)
    child[name].setEncoding('utf8').on('data', (text) => (seen[name] += text));
  return {
    output: () => seen.stdout + seen.stderr,
    interrupt: () => child.kill('SIGINT'),
    ended: new Promise<typeof seen & { status: number | null }>((end) =>
      child.on('close', (status) => end({ status, ...seen })),
    ),
  };
}
