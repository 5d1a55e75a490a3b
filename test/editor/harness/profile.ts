// A throwaway home for one editor, so that it sees none of the user's settings, extensions or clusters.
import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

export interface ProfileOptions {
  /** Opened in place. The default is a temporary copy of examples/. */
  folder?: string;
  /** User settings. */
  settings?: Record<string, unknown>;
  /** Reaches the extension host. */
  env?: Record<string, string>;
  /** Opens the folder in Restricted Mode. */
  isRestricted?: boolean;
}

export interface Profile {
  home: string;
  folder: string;
  /** Command-line arguments that make an editor use this profile. */
  args: string[];
  env: Record<string, string>;
  remove(): void;
}

/** No prompts, no welcome pages and no network. */
const quiet = {
  'chat.disableAIFeatures': true,
  'extensions.autoCheckUpdates': false,
  'extensions.autoUpdate': false,
  'extensions.ignoreRecommendations': true,
  'files.autoSave': 'off',
  'git.enabled': false,
  'json.schemaDownload.enable': false,
  'npm.fetchOnlinePackageInfo': false,
  'remote.autoForwardPorts': false,
  'security.workspace.trust.enabled': false,
  'telemetry.telemetryLevel': 'off',
  'update.mode': 'none',
  'workbench.enableExperiments': false,
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.startupEditor': 'none',
  'workbench.tips.enabled': false,
};

const restricted = { 'security.workspace.trust.enabled': true, 'security.workspace.trust.startupPrompt': 'never' };

export function createProfile({ folder, settings, env, isRestricted }: ProfileOptions = {}): Profile {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'headroom-')));
  const data = join(home, 'data');
  const examples = join(home, 'examples');
  const kubeconfig = join(home, 'kubeconfig');

  mkdirSync(join(data, 'User'), { recursive: true });
  writeFileSync(
    join(data, 'User', 'settings.json'),
    JSON.stringify({ ...quiet, ...(isRestricted && restricted), ...settings }, null, 2),
  );
  writeFileSync(kubeconfig, 'apiVersion: v1\nkind: Config\n');
  if (!folder) cpSync('examples', examples, { recursive: true });

  return {
    home,
    folder: resolve(folder ?? examples),
    args: [`--user-data-dir=${data}`, `--extensions-dir=${join(home, 'extensions')}`],
    env: { KUBECONFIG: kubeconfig, HEADROOM_CACHE_DIR: join(home, 'cache'), ...env },
    remove: () => rmSync(home, { recursive: true, force: true, maxRetries: 5 }),
  };
}
