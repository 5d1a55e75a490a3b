/** From the paths on the command line to a project that also holds whatever they may refer to. */
import { createReadStream, statSync, type Stats } from 'node:fs';
import { relative, sep } from 'node:path';
import { CONFIG_FILE, indexLines, wantedRunsOf } from '../core';
import type { Project, Settings, Span } from '../core';
import { pastOf } from '../core/history';
import { walk } from '../server/workspace/discovery';
import { canonical, childOf, decode, isInside, MOST_BYTES, parentOf, readText } from '../server/workspace/files';
import { projectRootOf } from '../server/workspace/repository';
import { createWorkspace, type Workspace } from '../server/workspace/workspace';
import { UsageError } from './exit';
import type { Location } from './report';
import { inert } from './terminal';

export interface LoadOptions {
  tektonVersion?: Settings;
  argoVersion?: Settings;
  defaultTimeout?: Settings;
  history?: string[];
}

export interface Loaded {
  project: Project;
  workspace: Workspace;
  /** The files that were asked for: those named, and the pipeline files in the folders named. */
  files: string[];
  /** Whether something that was asked for could not be opened. */
  isIncomplete: boolean;
}

const workingFolder = canonical('.');
const STDIN = childOf(workingFolder, '<stdin>');

export const shown = (path: string): string => relative(workingFolder, path).replaceAll(sep, '/');

export async function load(paths: string[], options: LoadOptions): Promise<Loaded> {
  if (paths.includes('-') && options.history?.includes('-'))
    throw new UsageError('standard input cannot hold both the files and the history.');
  const workspace = createWorkspace({
    home: () => workingFolder,
    overrides: { ...options.tektonVersion, ...options.argoVersion, ...options.defaultTimeout },
  });
  const { project, isIgnored } = workspace;
  const loaded: Loaded = { project, workspace, files: [], isIncomplete: false };
  const complain = (path: string, error: Error): void => {
    console.error(inert(`headroom: cannot read ${shown(path)}: ${error.message}`));
    loaded.isIncomplete = true;
  };
  const seen = new Set<string>();
  const read = (path: string, add: Project['shelve'], onError?: typeof complain): void => {
    try {
      if (!seen.has(path)) add(path, readText(path));
    } catch (error) {
      onError?.(path, error as Error);
    }
    seen.add(path);
  };

  const named = new Set<string>();
  const walked: string[] = [];
  const surroundings = new Map<string, { shallow: boolean }>();
  for (const given of paths) {
    const path = given === '-' ? STDIN : canonical(given);
    const stats = given === '-' ? undefined : statOf(given);
    const folder = stats?.isDirectory() ? path : parentOf(path);
    checkSurroundings(workspace, childOf(folder, CONFIG_FILE));
    if (stats?.isDirectory()) {
      for (const file of walk(path, { isIgnored, onError: complain })) read(file, project.setFile, complain);
      walked.push(path);
    } else if (!stats?.isFile()) {
      project.setFile(path, await readStream(stats ? createReadStream(given) : process.stdin));
      seen.add(path);
      named.add(path);
    } else if (!isIgnored(path)) {
      read(path, project.setFile, complain);
      named.add(path);
    }
    // Rendered output stands alone: the templates that it came from would only define everything twice.
    if (stats?.isFile() || stats?.isDirectory()) {
      const root = projectRootOf(folder, workingFolder);
      surroundings.set(root ?? folder, { shallow: root === undefined && surroundings.get(folder)?.shallow !== false });
    }
  }

  const asked = [...seen];
  // Git may ignore them, as it does a vendored catalog.
  const sources = new Set(asked.flatMap((path) => workspace.sourcesFor(path)));
  for (const folder of sources) surroundings.set(folder, { shallow: false });
  for (const [root, { shallow }] of surroundings) {
    if (sources.has(root) || !walked.some((folder) => isInside(folder, root)))
      for (const file of walk(root, { isIgnored, shallow, onError: () => undefined })) read(file, project.shelve);
  }
  const isOurs = (path: string): boolean => project.failureOf(path) !== undefined || project.isRead(path);
  loaded.files = asked.filter((path) => named.has(path) || isOurs(path)).sort();
  for (const path of loaded.files) checkSurroundings(workspace, path);
  if (options.history) {
    const { readPastObjects } = await import('./objects');
    const { series, runs } = pastOf(await readPastObjects(options.history), wantedRunsOf(project, loaded.files));
    workspace.setLoaded(series);
    if (!runs.size) console.error('headroom: no finished run in the history is a run of these files.');
  }
  return loaded;
}

function statOf(path: string): Stats {
  try {
    return statSync(path);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw new UsageError(code === 'ENOENT' ? `${path} does not exist.` : `cannot read ${path}: ${message}`);
  }
}

function checkSurroundings(workspace: Workspace, path: string): void {
  const history = workspace.historyFor(path);
  if (history?.error) throw new UsageError(`${shown(history.path)}: ${history.error}`);
  const config = workspace.configFor(path);
  if (!config?.errors.length) return;
  const lines = indexLines(config.text);
  throw new UsageError(
    config.errors
      .map(({ span, message }) => `${shown(config.path)}:${lines.positionAt(span.start).line + 1}: ${message}`)
      .join('\n'),
  );
}

/** Stops soon after the limit for a file. */
async function readStream(stream: AsyncIterable<Buffer>): Promise<string> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    if ((length += chunk.length) > MOST_BYTES) break;
  }
  return decode(Buffer.concat(chunks));
}

/** Says which files an internal error left unchecked, and whether there are any. */
export function reportFailures({ project, files }: Loaded): boolean {
  const failed = files.filter((path) => project.failureOf(path));
  for (const path of failed)
    console.error(`headroom: an internal error left ${inert(shown(path))} unchecked.`, project.failureOf(path));
  return failed.length > 0;
}

export function locate(project: Project, { file, start, end }: Span): Location {
  const lines = project.documentOf(file)!.lines();
  const [from, to] = [lines.positionAt(start), lines.positionAt(end)];
  return {
    file: shown(file),
    line: from.line + 1,
    column: from.character + 1,
    endLine: to.line + 1,
    endColumn: to.character + 1,
  };
}

/** The repository around a file, or else around the working directory. With none, that folder's own files. */
export function loadRepository(file?: string): Project {
  const folder = file ? parentOf(file) : workingFolder;
  const root = projectRootOf(folder);
  const { project, isIgnored } = createWorkspace();
  for (const path of walk(root ?? folder, { isIgnored, shallow: root === undefined, onError: () => undefined })) {
    try {
      project.setFile(path, readText(path), true);
    } catch {
      // A file that cannot be read holds no limit to point at.
    }
  }
  return project;
}
