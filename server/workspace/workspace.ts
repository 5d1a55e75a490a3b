/** A project that reads its files, its configuration and its repository from disk. */
import { existsSync } from 'node:fs';
import { CONFIG_FILE, createProject, NO_HISTORY, readConfig } from '../../core';
import type { Config, History, ParseShell, Project, Settings } from '../../core';
import { isMatched, patternsOf, type Patterns } from './discovery';
import { childOf, parentOf, readIfPresent, remembered } from './files';
import { repositoryAt } from './repository';

export interface FoundConfig extends Config {
  path: string;
  text: string;
  patterns: Patterns;
}

export interface Workspace {
  project: Project;
  /** The nearest `.headroom.yaml` within the file's repository. */
  configFor(path: string): FoundConfig | undefined;
  isIgnored: (path: string, isFolder?: boolean) => boolean;
  /** For when a configuration file or a setting has changed. */
  reconfigure(): void;
  /** Past runs that are held in memory. */
  loaded(): History;
  setLoaded(history: History): void;
}

export interface WorkspaceOptions {
  /** What `.headroom.yaml` overrides, and what overrides it. */
  defaults?: () => Settings;
  overrides?: Settings;
  /** Text that stands in for a file on disk. */
  bufferOf?: (path: string) => string | undefined;
  /** The folder to judge from, for text that has no place on disk. */
  homeOfUnsaved?: () => string | undefined;
}

// The bundler wraps what is required, so the parser is only evaluated once a script may matter.
// eslint-disable-next-line @typescript-eslint/no-require-imports
const parseShell: ParseShell = (script) => (require('unbash') as typeof import('unbash')).parse(script);

export function createWorkspace({ defaults, overrides, bufferOf, homeOfUnsaved }: WorkspaceOptions = {}): Workspace {
  const configIn: ReturnType<typeof remembered<FoundConfig | undefined>> = remembered((folder) => {
    const path = childOf(folder, CONFIG_FILE);
    const text = bufferOf?.(path) ?? readIfPresent(path);
    if (text === undefined) {
      const parent = parentOf(folder);
      return parent === folder || existsSync(childOf(folder, '.git')) ? undefined : configIn(parent);
    }
    const config = readConfig(path, text);
    return { ...config, path, text, patterns: patternsOf(folder, config.ignore) };
  });
  const repositoryIn = remembered(repositoryAt);
  const isOnDisk = (path: string): boolean => /^([a-z]:)?\//i.test(path);
  const inFolderOf = <T>(path: string, find: (folder: string) => T): T | undefined => {
    const folder = isOnDisk(path) ? parentOf(path) : homeOfUnsaved?.();
    return folder === undefined ? undefined : find(folder);
  };

  const configFor = (path: string): FoundConfig | undefined => inFolderOf(path, configIn);
  let loaded = NO_HISTORY;
  const project = createProject({
    parseShell,
    settingsFor: (path) => ({ ...defaults?.(), ...configFor(path)?.settings, ...overrides }),
    repositoryOf: (path) => inFolderOf(path, repositoryIn),
    historyFor: () => loaded,
  });
  return {
    project,
    configFor,
    isIgnored(path, isFolder) {
      const config = isOnDisk(path) ? configFor(path) : undefined;
      return config !== undefined && config.ignore.length > 0 && isMatched([config.patterns], path, isFolder);
    },
    loaded: () => loaded,
    setLoaded(history) {
      loaded = history;
      project.invalidate();
    },
    reconfigure() {
      configIn.clear();
      repositoryIn.clear();
      project.invalidate();
    },
  };
}
