// Runs the suite in a desktop VS Code.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { runTests } from '@vscode/test-electron';
import { createProfile } from './profile';

type Desktop = { vscodeExecutablePath: string } | { version: string };

const installed = [
  '/usr/share/code/code',
  '/Applications/Visual Studio Code.app/Contents/MacOS/Code',
  '/Applications/Visual Studio Code.app/Contents/MacOS/Electron',
  join(process.env.LOCALAPPDATA ?? '/', 'Programs/Microsoft VS Code/Code.exe'),
  join(process.env.ProgramFiles ?? '/', 'Microsoft VS Code/Code.exe'),
];

/**
 * An installed VS Code, or the one that HEADROOM_VSCODE names: an executable, a version to download
 * (`stable`, `1.114.0`), or `code-server` for none. Nothing is downloaded unless asked for.
 */
export function findDesktop(): Desktop | undefined {
  const wanted = process.env.HEADROOM_VSCODE;
  if (wanted === 'code-server') return undefined;
  if (wanted) return /^(stable|insiders|[\d.]+)$/.test(wanted) ? { version: wanted } : { vscodeExecutablePath: wanted };
  if (process.platform === 'linux' && !process.env.DISPLAY && !process.env.WAYLAND_DISPLAY) return undefined;
  const path = installed.find((path) => existsSync(path));
  return path ? { vscodeExecutablePath: path } : undefined;
}

export async function runOnDesktop(desktop: Desktop, suite: string, env: Record<string, string>): Promise<void> {
  const profile = createProfile({ env });
  try {
    await runTests({
      ...desktop,
      extensionDevelopmentPath: process.cwd(),
      extensionTestsPath: suite,
      // Inherited from another extension host, this variable would start Electron as plain Node.
      extensionTestsEnv: { ...profile.env, ELECTRON_RUN_AS_NODE: undefined },
      launchArgs: [profile.folder, ...profile.args],
    });
  } finally {
    profile.remove();
  }
}
