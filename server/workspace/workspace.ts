/** A project that reads its files, its configuration, its history and its repository from disk. */
import { existsSync } from 'node:fs';
import { CONFIG_FILE, createProject, readConfig } from '../../core';
import type { Config, ParseShell, Project, Repository, Settings } from '../../core';
import { HISTORY_FILE, historyOf, merge, type Series } from '../../core/history';
import { isMatched, patternsOf, type Patterns } from './discovery';
import { childOf, parentOf, readIfPresent, remembered } from './files';
import { nearestHistoryFile, readHistoryFile, type HistoryFile } from './history';
import { isTooWide, mayBeRoot, projectRootOf, repositoryAt } from './repository';

export interface FoundConfig extends Config {
  path: string;
  text: string;
  patterns: Patterns;
}

export interface Workspace {
  project: Project;
  /** The nearest `.headroom.yaml` within the file's repository. */
  configFor(path: string): FoundConfig | undefined;
  /** The folders that its `sources` name, which may lie outside the repository. */
  sourcesFor(path: string): string[];
  isIgnored: (path: string, isFolder?: boolean) => boolean;
  /** The nearest history file within the file's repository. */
  historyFor(path: string): HistoryFile | undefined;
  /** The path of that, or else of where one belongs. */
  historyFileFor: (path: string) => string;
  /** For when a configuration file, a history file or a setting has changed. */
  reconfigure(): void;
  /** Past runs that count beside those of the history files. `namespace` is the one to prefer. */
  setLoaded(series: Series[], namespace?: string): void;
}

export interface WorkspaceOptions {
  /** What `.headroom.yaml` overrides, and what overrides it. */
  defaults?: () => Settings;
  overrides?: Settings;
  /** Text that stands in for a file on disk. */
  bufferOf?: (path: string) => string | undefined;
  /** The folder that the user works in. Text that has no place on disk is judged from there. */
  home?: () => string | undefined;
}

// The bundler wraps what is required, so the parser is only evaluated once a script may matter.
// eslint-disable-next-line @typescript-eslint/no-require-imports
const parseShell: ParseShell = (script) => (require('unbash') as typeof import('unbash')).parse(script);

export function createWorkspace({ defaults, overrides, bufferOf, home }: WorkspaceOptions = {}): Workspace {
  const configIn: ReturnType<typeof remembered<FoundConfig | undefined>> = remembered((folder) => {
    const path = childOf(folder, CONFIG_FILE);
    const text = bufferOf?.(path) ?? readIfPresent(path);
    if (text === undefined) {
      const parent = parentOf(folder);
      return parent === folder || existsSync(childOf(folder, '.git')) ? undefined : configIn(parent);
    }
    const config = readConfig(path, text, parseShell);
    return { ...config, path, text, patterns: patternsOf(folder, config.ignore) };
  });
  const repositoryIn: ReturnType<typeof remembered<Repository | undefined>> = remembered((folder) =>
    mayBeRoot(folder) ? repositoryAt(folder) : repositoryIn(parentOf(folder)),
  );
  const isOnDisk = (path: string): boolean => /^([a-z]:)?\//i.test(path);
  const inFolderOf = <T>(path: string, find: (folder: string) => T): T | undefined => {
    const folder = isOnDisk(path) ? parentOf(path) : home?.();
    return folder === undefined ? undefined : find(folder);
  };

  const configFor = (path: string): FoundConfig | undefined => inFolderOf(path, configIn);
  let loaded: { series: Series[]; namespace?: string } = { series: [] };
  const historyPathIn = remembered(nearestHistoryFile);
  const historyFileAt = remembered(readHistoryFile);
  const historyAt = remembered((path) => {
    const saved = path ? historyFileAt(path).series : [];
    return historyOf(loaded.series.length ? merge(saved, loaded.series) : saved, loaded.namespace);
  });
  const project = createProject({
    parseShell,
    settingsFor: (path) => ({ ...defaults?.(), ...configFor(path)?.settings, ...overrides }),
    repositoryOf: (path) => inFolderOf(path, repositoryIn),
    historyFor: (path) => historyAt(inFolderOf(path, historyPathIn) ?? ''),
  });
  return {
    project,
    configFor,
    sourcesFor: (path) =>
      (configFor(path)?.settings.sources ?? []).flatMap(([, folder]) => (isTooWide(folder) ? [] : folder)),
    isIgnored(path, isFolder) {
      const config = isOnDisk(path) ? configFor(path) : undefined;
      return config !== undefined && config.ignore.length > 0 && isMatched([config.patterns], path, isFolder);
    },
    historyFor(path) {
      const found = inFolderOf(path, historyPathIn);
      return found === undefined ? undefined : historyFileAt(found);
    },
    historyFileFor(path) {
      const [config, folder] = [configFor(path)?.path, parentOf(path)];
      const root = config ? parentOf(config) : (projectRootOf(folder, home?.()) ?? folder);
      return historyPathIn(folder) ?? childOf(root, HISTORY_FILE);
    },
    setLoaded(series, namespace) {
      loaded = { series, namespace };
      historyAt.clear();
      project.invalidate();
    },
    reconfigure() {
      for (const answers of [configIn, repositoryIn, historyPathIn, historyFileAt, historyAt]) answers.clear();
      project.invalidate();
    },
  };
}
