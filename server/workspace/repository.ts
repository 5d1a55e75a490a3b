/** Git's files are read, and git is never run: a repository's own configuration can make it run programs. */
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { posix } from 'node:path';
import { CONFIG_FILE, type Repository } from '../../core';
import { ancestors, canonical, isInside, readIfPresent } from './files';

/** A home folder under version control is not a project, and neither is anything above it. */
const isTooWide = (folder: string): boolean => isInside(folder, canonical(homedir()));

const nearestWith = (folder: string, name: string): string | undefined =>
  ancestors(folder).find((above) => !isTooWide(above) && existsSync(`${above}/${name}`));

export const gitRootOf = (folder: string): string | undefined => nearestWith(folder, '.git');

/** The folder whose files a file in `folder` may refer to, if there is any sign of one. */
export function projectRootOf(folder: string, workingFolder?: string): string | undefined {
  const marked = gitRootOf(folder) ?? nearestWith(folder, CONFIG_FILE) ?? /^(.*)\/\.tekton(\/|$)/.exec(folder)?.[1];
  return (
    marked ??
    (workingFolder && isInside(workingFolder, folder) && !isTooWide(workingFolder) ? workingFolder : undefined)
  );
}

/** In a linked work tree or a submodule, `.git` is a file that points elsewhere. */
export function gitFolderOf(root: string): string {
  const pointer = /^gitdir: (.*)/.exec(readIfPresent(`${root}/.git`) ?? '')?.[1];
  const own = pointer ? posix.resolve(root, pointer) : `${root}/.git`;
  return posix.resolve(own, readIfPresent(`${own}/commondir`)?.trim() ?? '.');
}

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
