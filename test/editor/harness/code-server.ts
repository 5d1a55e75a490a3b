// VS Code's server build, for machines that have no desktop one.
import { execFileSync, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { condaTool } from '../../support/tools';
import { createProfile, type ProfileOptions } from './profile';

export interface CodeServer {
  folder: string;
  /** The workbench's address. `paths` are start-up options that name a file, such as `openFile`. */
  url(paths?: Record<string, string>): string;
  stop(): Promise<void>;
}

const flags = [
  '--auth=none',
  '--bind-addr=127.0.0.1:0',
  '--disable-getting-started-override',
  '--disable-proxy',
  '--disable-telemetry',
  '--disable-update-check',
  '--ignore-last-opened',
];

export const findCodeServer = (): string => condaTool('code-server=4.114.0');

export function packagedExtension(): string {
  const { name, version } = JSON.parse(readFileSync('package.json', 'utf8'));
  const vsix = resolve(`${name}-${version}.vsix`);
  if (!existsSync(vsix)) throw new Error(`${vsix} is missing. Run "npm run package" first.`);
  return vsix;
}

export async function startCodeServer(options: ProfileOptions & { vsix?: string }): Promise<CodeServer> {
  const prefix = findCodeServer();
  const profile = createProfile(options);
  // The bin/code-server wrapper would take any Node on PATH, and splits its arguments at spaces.
  const node = join(prefix, 'bin/node');
  const args = [join(prefix, 'share/code-server/out/node/entry.js'), ...profile.args];
  const trust = options.isRestricted ? [] : ['--disable-workspace-trust'];
  const env = {
    // In an editor's terminal, these would hand the folder to that editor or override the address.
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(VSCODE_|CODE_SERVER_|PORT$)/.test(name))),
    XDG_CONFIG_HOME: profile.home,
    XDG_DATA_HOME: profile.home,
    EXTENSIONS_GALLERY: '{}',
    ...profile.env,
  };

  let server: ChildProcess | undefined;
  const cleanUp = (): void => {
    process.off('exit', cleanUp);
    for (const signal of signals) process.off(signal, interrupt);
    if (server?.pid) killGroup(server.pid);
    profile.remove();
  };
  const interrupt = (): never => process.exit(130);
  process.on('exit', cleanUp);
  for (const signal of signals) process.on(signal, interrupt);

  try {
    if (options.vsix) execFileSync(node, [...args, '--install-extension', options.vsix], { env, stdio: 'pipe' });
    // Its own process group, so that the extension host and the language server end with it.
    server = spawn(node, [...args, ...flags, ...trust], { env, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
    const closed = once(server, 'exit').catch(() => undefined);
    const host = await listening(server);
    return {
      folder: profile.folder,
      url: (paths) => workbenchUrl(host, profile.folder, paths),
      stop: async () => {
        cleanUp();
        await closed;
      },
    };
  } catch (error) {
    cleanUp();
    throw error;
  }
}

const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

function killGroup(pid: number): void {
  try {
    process.kill(-pid, 'SIGKILL');
  } catch {
    // It has already ended.
  }
}

function listening(server: ChildProcess): Promise<string> {
  return new Promise((resolve, reject) => {
    let log = '';
    const fail = (why: string): void => reject(new Error(`code-server ${why}:\n${log}`));
    const read = (chunk: Buffer): void => {
      log += chunk;
      const host = /listening on http:\/\/(127\.0\.0\.1:\d+)\//.exec(log)?.[1];
      if (host) resolve(host);
    };
    server.stdout?.on('data', read);
    server.stderr?.on('data', read);
    server.on('error', reject).on('exit', () => fail('ended before it listened'));
    setTimeout(fail, 60_000, 'did not listen within a minute').unref();
  });
}

function workbenchUrl(host: string, folder: string, paths: Record<string, string> = {}): string {
  const payload = Object.entries(paths).map(([key, path]) => [key, `vscode-remote://${host}${encodeURI(path)}`]);
  const query = new URLSearchParams({ folder });
  if (payload.length) query.set('payload', JSON.stringify(payload));
  return `http://${host}/?${query}`;
}
