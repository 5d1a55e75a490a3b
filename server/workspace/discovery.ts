/** Finds the files that may hold pipelines. */
import { readdirSync, realpathSync, statSync, type Dirent } from 'node:fs';
import { posix } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { CONFIG_FILE } from '../../core';
import { HISTORY_FILE } from '../../core/history';
import { ancestors, canonical, childOf, isInside, parentOf, readIfPresent } from './files';
import { gitFolderOf, gitRootOf } from './repository';

const NEVER_ENTERED = ['.git', 'node_modules'];

export const isCandidate = (path: string): boolean =>
  /\.(ya?ml|json)$/i.test(path) && ![CONFIG_FILE, HISTORY_FILE].includes(posix.basename(path));

/** The patterns of one file, and the folder that they are relative to. */
export interface Patterns {
  folder: string;
  matcher: Ignore;
}

export const patternsOf = (folder: string, text: string | string[]): Patterns => ({
  folder,
  matcher: ignore({ ignorecase: false, allowRelativePaths: true }).add(text),
});

/** `levels` go from the outermost in, and the innermost that has an opinion decides. */
export function isMatched(levels: Patterns[], path: string, isFolder = false): boolean {
  const verdicts = levels.map(({ folder, matcher }) =>
    path === folder ? undefined : matcher.test(posix.relative(folder, path) + (isFolder ? '/' : '')),
  );
  return verdicts.findLast((verdict) => verdict?.ignored || verdict?.unignored)?.ignored ?? false;
}

function gitignoreIn(folder: string, file = childOf(folder, '.gitignore')): Patterns[] {
  const text = readIfPresent(file);
  return text ? [patternsOf(folder, text)] : [];
}

/** What git ignores inside `folder`, by the files above it. With no repository, those count as far up as `top`. */
function inheritedBy(folder: string, top: string): Patterns[] {
  const root = gitRootOf(folder);
  const above = ancestors(folder)
    .slice(1)
    .filter((parent) => isInside(root ?? top, parent));
  return [
    ...(root ? gitignoreIn(root, `${gitFolderOf(root)}/info/exclude`) : []),
    ...above.reverse().flatMap((parent) => gitignoreIn(parent)),
  ];
}

/** Whether a walk from `top` would come upon `path`. */
export function isDiscoverable(top: string, path: string, isFolder: boolean): boolean {
  const folder = parentOf(path);
  if (
    !isInside(top, path) ||
    posix
      .relative(top, path)
      .split('/')
      .some((name) => NEVER_ENTERED.includes(name))
  )
    return false;
  return !isMatched(
    [...inheritedBy(folder, top), ...gitignoreIn(folder)].filter((level) => !isMatched([level], top, true)),
    path,
    isFolder,
  );
}

export interface Walk {
  isIgnored(path: string, isFolder: boolean): boolean;
  onError(path: string, error: Error): void;
  /** Looks at the folder's own files only. */
  shallow?: boolean;
}

/** A folder that is asked for by name is walked even if git ignores it. Links to folders are not followed. */
export function* walk(top: string, options: Walk): Generator<string> {
  function* enter(folder: string, inherited: Patterns[]): Generator<string> {
    let entries: Dirent[] = [];
    let levels = inherited;
    try {
      entries = readdirSync(folder, { withFileTypes: true });
      if (entries.some(({ name }) => name === '.gitignore')) levels = [...inherited, ...gitignoreIn(folder)];
    } catch (error) {
      options.onError(folder, error as Error);
    }
    for (const entry of entries) {
      const path = childOf(folder, entry.name);
      const isFolder = entry.isDirectory();
      if (isFolder ? options.shallow || NEVER_ENTERED.includes(entry.name) : !isCandidate(path)) continue;
      if (isMatched(levels, path, isFolder) || options.isIgnored(path, isFolder)) continue;
      if (isFolder) yield* enter(path, levels);
      else if (entry.isFile() || leadsToFileOutside(path, top)) yield path;
    }
  }
  yield* enter(
    top,
    inheritedBy(top, top).filter((level) => !isMatched([level], top, true)),
  );
}

/** A link to a file that the walk finds anyway would only define everything in it twice. */
function leadsToFileOutside(link: string, top: string): boolean {
  try {
    const target = canonical(realpathSync(link));
    return statSync(target).isFile() && !(isInside(canonical(realpathSync(top)), target) && isCandidate(target));
  } catch {
    return false;
  }
}
