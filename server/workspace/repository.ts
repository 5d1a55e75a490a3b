/** Git's files are read, and git is never run: a repository's own configuration can make it run programs. */
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import native from 'node:path';
import { CONFIG_FILE, type Repository } from '../../core';
import { ancestors, canonical, childOf, isInside, parentOf, readIfPresent } from './files';

/** A home folder under version control is not a project, and neither is anything above it. */
export function isTooWide(folder: string, home = canonical(homedir())): boolean {
  const ignoresCase = /^[a-z]:/.test(home);
  return ancestors(home).some((above) =>
    ignoresCase ? above.toLowerCase() === folder.toLowerCase() : above === folder,
  );
}

const nearestWith = (folder: string, name: string): string | undefined =>
  ancestors(folder).find((above) => !isTooWide(above) && existsSync(childOf(above, name)));

export const gitRootOf = (folder: string): string | undefined => nearestWith(folder, '.git');

/** The folder whose files a file in `folder` may refer to, if there is any sign of one. */
export function projectRootOf(folder: string, workingFolder?: string): string | undefined {
  const tekton = ancestors(folder).find((above) => above.endsWith('/.tekton'));
  const marked = gitRootOf(folder) ?? nearestWith(folder, CONFIG_FILE) ?? (tekton && parentOf(tekton));
  return (
    marked ??
    (workingFolder && isInside(workingFolder, folder) && !isTooWide(workingFolder) ? workingFolder : undefined)
  );
}

/** In a linked work tree or a submodule, `.git` is a file that points elsewhere. */
export function gitFolderOf(root: string, paths = native): string {
  const dotGit = childOf(root, '.git');
  const follow = (from: string, to?: string): string | undefined => to && canonical(paths.resolve(from, to), paths);
  const own = follow(root, /^gitdir: (.*)/.exec(readIfPresent(dotGit) ?? '')?.[1]) ?? dotGit;
  return follow(own, readIfPresent(`${own}/commondir`)?.trim()) || own;
}

/** A folder with no sign of its own is in the repository of its parent. */
export const mayBeRoot = (folder: string): boolean =>
  parentOf(folder) === folder ||
  folder.endsWith('/.tekton') ||
  ['.git', CONFIG_FILE].some((name) => existsSync(childOf(folder, name)));

export function repositoryAt(folder: string): Repository | undefined {
  const root = gitRootOf(folder);
  if (!root) {
    const marked = projectRootOf(folder);
    return marked === undefined ? undefined : { root: marked, remotes: [] };
  }
  const sections = (readIfPresent(`${gitFolderOf(root)}/config`) ?? '')
    .split(/^\s*\[/m)
    .filter((section) => section.startsWith('remote '));
  return {
    root,
    remotes: sections.flatMap((section) => [...section.matchAll(/^\s*url\s*=\s*"?([^\s"]+)/gm)].map(([, url]) => url!)),
  };
}
