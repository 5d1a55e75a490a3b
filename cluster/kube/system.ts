// Finds and starts things as Go's programs do, which on Windows is not as Node does.
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { posix, win32 } from 'node:path';

export type Environment = Record<string, string | undefined>;

/** What differs between machines, so that Windows' rules can be tested anywhere. */
export interface System {
  windows: boolean;
  exists: (path: string) => boolean;
  isProgram: (path: string) => boolean;
}

const HERE: System = {
  windows: process.platform === 'win32',
  exists: existsSync,
  isProgram(path) {
    try {
      accessSync(path, constants.X_OK);
      return statSync(path).isFile();
    } catch {
      return false;
    }
  },
};

/** Later values win. Windows takes `Path` and `PATH` for one name. */
export function mergeEnvironments(layers: Environment[], { windows } = HERE): Environment {
  const entries = layers.flatMap((layer) => Object.entries(layer));
  return Object.fromEntries(entries.map(([name, value]) => [windows ? name.toUpperCase() : name, value]));
}

/** The folder that holds `.kube`. */
export function homeFolder(env: Environment, system = HERE): string {
  const { HOME, HOMEDRIVE, HOMEPATH, USERPROFILE } = mergeEnvironments([env], system);
  if (!system.windows) return HOME || homedir();
  const homes = [HOME, HOMEDRIVE && HOMEPATH && HOMEDRIVE + HOMEPATH, USERPROFILE];
  const withConfig = homes.find((home) => home && system.exists(win32.join(home, '.kube', 'config')));
  return withConfig ?? [HOME, USERPROFILE, homes[1]].find((home) => home && system.exists(home)) ?? homedir();
}

/** A command with a folder in it starts from `folder`. Any other is looked for on PATH, and never in the workspace. */
export function findProgram(command: string, folder: string, env: Environment, system = HERE): string | undefined {
  const path = system.windows ? win32 : posix;
  const { PATH = '', PATHEXT } = mergeEnvironments([env], system);
  const folders = PATH.split(path.delimiter).map((entry) => (system.windows ? entry.replaceAll('"', '') : entry));
  const starts = path.basename(command) === command ? folders.filter((entry) => path.isAbsolute(entry)) : [folder];
  const endings = system.windows
    ? [...(path.extname(command) ? [''] : []), ...(PATHEXT || '.com;.exe;.bat;.cmd').split(';').filter(Boolean)]
    : [''];
  return starts
    .flatMap((start) => endings.map((ending) => path.resolve(start, command) + ending.toLowerCase()))
    .find(system.isProgram);
}

export interface CommandLine {
  file: string;
  args: string[];
  windowsVerbatimArguments?: boolean;
}

/** Node refuses to start a batch file, such as `gcloud.cmd`, so cmd.exe does, and must act on nothing in an argument. */
export function commandLine(file: string, args: string[], env: Environment, system = HERE): CommandLine {
  if (!system.windows || !/\.(cmd|bat)$/i.test(file)) return { file, args };
  if (args.some((arg) => /[\r\n]/.test(arg))) throw new Error('a batch file cannot take an argument with a line break');
  // Quotes do not stop %NAME%. An empty slice of %cd% after each percent sign does.
  const quoted = (arg: string): string => `"${arg.replace(/(\\*)("|$)/g, '$1$1$2$2').replaceAll('%', '%%cd:~,%')}"`;
  const line = [quoted(file), ...args.map((arg) => (/^[\w@+./:-]+$/.test(arg) ? arg : quoted(arg)))].join(' ');
  const { SYSTEMROOT = 'C:\\Windows' } = mergeEnvironments([env], system);
  return {
    file: win32.join(SYSTEMROOT, 'System32', 'cmd.exe'),
    args: ['/d', '/e:on', '/v:off', '/s', '/c', `"${line}"`],
    windowsVerbatimArguments: true,
  };
}
