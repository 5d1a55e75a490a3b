/** Keeps the project in step with buffers and disk, and publishes what changed. */
import { existsSync, statSync } from 'node:fs';
import { posix } from 'node:path';
import type { Connection, TextDocuments } from 'vscode-languageserver/node';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { CONFIG_FILE, padded, type Project, type Settings } from '../../core';
import { HISTORY_FILE, merge, type Series } from '../../core/history';
import type { ClientOptions, Requests } from '../../core/protocol';
import { isCandidate } from '../workspace/discovery';
import { isInside, parentOf, readIfPresent } from '../workspace/files';
import { addToHistoryFile } from '../workspace/history';
import { projectRootOf } from '../workspace/repository';
import { createWorkspace } from '../workspace/workspace';
import { createConverter, pathOf, type Converter } from './convert';
import { createPresence } from './presence';
import { createPublisher } from './publisher';
import { createRoots } from './roots';

export interface State {
  /** The project, with every edit so far in it. */
  current(): Project;
  /** The same, but the many users of a file that was just edited may be left out. For what only shows something. */
  quick(): Project;
  /** The same as `current`, once every file has been looked at afresh. For what must not act on a partial or late index. */
  complete(): Project;
  convert: Converter;
  /** A path whose settings suit what has no file of its own. */
  home(): string;
  setSettings(settings: Settings): void;
  /** Holds runs in memory, in place of those of other namespaces. With no namespace, none is left. */
  loadHistory(series: Series[], namespace?: string): void;
  saveHistory(path: string, series: Series[]): Requests['headroom/saveHistory']['result'];
  changeFolders(added: string[], removed: string[]): void;
  filesChanged(uris: string[]): void;
  bufferChanged(uri: string): void;
  bufferSaved(uri: string): void;
  bufferClosed(uri: string): void;
}

/** Indexing gives way this often, so that an edit never waits for it. */
const SLICE_MILLISECONDS = 2;
/** After an edit it rests this long, which lets the answer go out and the editor's follow-up requests come in. */
const REST_MILLISECONDS = 20;

const isConfig = (path: string): boolean => posix.basename(path) === CONFIG_FILE;

const isHistory = (path: string): boolean => posix.basename(path) === HISTORY_FILE;

export function createState(
  connection: Connection,
  documents: TextDocuments<TextDocument>,
  client: ClientOptions,
  onOthersChanged: () => void,
): State {
  let settings: Settings = {};
  let folders: string[] = [];
  let loaded: Series[] = [];
  /** The editor's own URI for each open file. */
  const open = new Map<string, string>();
  const edited = new Set<string>();
  /** Those whose edit is in the project, and is yet to be answered. */
  const unanswered = new Set<string>();
  let isScheduled = false;

  const presence = createPresence(() => client.opensOnlySaved === true);
  const bufferOf = (path: string): string | undefined =>
    presence.isGone(path) ? undefined : documents.get(open.get(path) ?? '')?.getText();
  const workspace = createWorkspace({ defaults: () => settings, bufferOf, home: () => folders[0] });
  const { project, isIgnored } = workspace;
  const convert = createConverter(
    project,
    (path) => open.get(path),
    () => client.hasCommands === true,
  );
  const isShown = (path: string): boolean => open.has(path) || folders.some((folder) => isInside(folder, path));
  const publisher = createPublisher(connection, workspace, convert, isShown);
  const warn = (path: string, error: Error): void => connection.console.warn(`Cannot read ${path}: ${error.message}`);
  const roots = createRoots({ isIgnored, onError: warn });

  function textOf(path: string): string | undefined {
    const buffer = bufferOf(path);
    if (buffer === undefined) return readIfPresent(path);
    return project.documentOf(path)?.isDivisible ? padded(buffer) : buffer;
  }

  function load(path: string, inBackground = false): void {
    try {
      project.setFile(path, isIgnored(path) || isHistory(path) ? undefined : textOf(path), inBackground);
    } catch (error) {
      warn(path, error as Error);
    }
  }

  /** A file that is gone defines nothing, whatever its tab still shows. */
  function checkPresence(paths: Iterable<string>): void {
    for (const path of paths) {
      if (!open.get(path)?.startsWith('file:') || !presence.check(path)) continue;
      if (isConfig(path)) edited.add(path);
      else load(path);
    }
  }

  function indexAround(path: string): void {
    for (const folder of workspace.sourcesFor(path)) roots.add(folder, false);
    if (
      open.get(path)?.startsWith('file:') !== true ||
      !project.documentOf(path) ||
      folders.some((folder) => isInside(folder, path))
    )
      return;
    const root = projectRootOf(parentOf(path));
    roots.add(root ?? parentOf(path), root === undefined);
  }

  /** Which files count, and under which settings, may have changed. */
  function reindex(): void {
    workspace.reconfigure();
    roots.clear();
    for (const folder of folders) for (const root of [projectRootOf(folder) ?? folder, folder]) roots.add(root, false);
    for (const folder of folders)
      for (const source of workspace.sourcesFor(`${folder}/${CONFIG_FILE}`)) roots.add(source, false);
    for (const path of open.keys()) if (!isConfig(path)) load(path);
    for (const path of open.keys()) indexAround(path);
    for (const { path } of project.documents())
      if (!open.has(path) && (isIgnored(path) || !roots.covers(path))) project.setFile(path, undefined);
    schedule();
  }

  function quick(): Project {
    const paths = [...edited];
    edited.clear();
    if (paths.some(isConfig)) reindex();
    for (const path of paths) {
      const isNew = !project.documentOf(path);
      if (isConfig(path)) publisher.note(path);
      else load(path);
      if (isNew) indexAround(path);
      unanswered.add(path);
    }
    if (paths.length && !paths.some(isConfig)) project.putOffUsers(paths);
    return project;
  }

  function current(): Project {
    quick().settle();
    return project;
  }

  function step(): void {
    isScheduled = false;
    quick();
    const typed = [...unanswered];
    unanswered.clear();
    const until = typed.length ? 0 : performance.now() + SLICE_MILLISECONDS;
    const hasTime = (): boolean => performance.now() < until;
    if (project.isSettled()) {
      if (catchUp(typed, hasTime)) return;
    } else {
      // The other files keep what they show until all the users have been judged.
      publisher.publish(typed, () => false);
      project.catchUp(hasTime);
    }
    if (typed.length) setTimeout(schedule, REST_MILLISECONDS);
    else schedule();
  }

  /** Returns whether nothing is left to load, judge or publish. */
  function catchUp(typed: string[], hasTime: () => boolean): boolean {
    for (let path; hasTime() && (path = roots.next());) load(path, true);
    const isWhole = !roots.isScanning() && project.catchUp(hasTime);
    const changed = project.takeChanged();
    for (const path of changed) publisher.note(path);
    // Until the index is whole, a finding in a file that nobody is looking at may still be taken back.
    const isDone = publisher.publish([...typed, ...open.keys()], () => isWhole && hasTime());
    if (changed.some((path) => open.has(path) && !typed.includes(path))) onOthersChanged();
    return isWhole && isDone;
  }

  function schedule(): void {
    if (!isScheduled)
      setImmediate(() => {
        try {
          step();
        } catch (error) {
          connection.console.error(String((error as Error).stack));
        }
      });
    isScheduled = true;
  }

  function historyChanged(path: string): void {
    workspace.reconfigure();
    publisher.note(path);
    schedule();
  }

  function fileChanged(path: string): void {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) for (const known of project.documents()) if (isInside(path, known.path)) load(known.path);
    if (stats?.isDirectory() && roots.covers(path, true) && !isIgnored(path, true)) roots.scan(path);
    if (stats?.isFile() && isCandidate(path) && roots.covers(path)) load(path);
  }

  return {
    current,
    quick,
    complete() {
      checkPresence(open.keys());
      current();
      for (const { path } of project.documents()) load(path);
      roots.rescan();
      for (let path; (path = roots.next());) load(path);
      project.catchUp(() => true);
      schedule();
      return project;
    },
    convert,
    home: () => (folders[0] ? `${folders[0]}/${CONFIG_FILE}` : 'untitled:'),
    setSettings(given) {
      settings = given;
      workspace.reconfigure();
      schedule();
    },
    loadHistory(series, namespace) {
      const kept = loaded.filter((one) => one.namespace === namespace);
      workspace.setLoaded((loaded = merge(kept, series)), namespace);
      schedule();
    },
    saveHistory(subject, series) {
      if (!existsSync(subject)) return { refusal: 'Save this file first: the history file goes in its repository.' };
      workspace.reconfigure();
      const path = workspace.historyFileFor(subject);
      const added = addToHistoryFile(path, series);
      historyChanged(path);
      return typeof added === 'string' ? { refusal: `${path}: ${added}` } : { path, added };
    },
    changeFolders(added, removed) {
      folders = [
        ...folders.filter((folder) => !removed.map((uri) => pathOf(uri)).includes(folder)),
        ...added.filter((uri) => uri.startsWith('file:')).map((uri) => pathOf(uri)),
      ];
      reindex();
    },
    filesChanged(uris) {
      const paths = uris.map((uri) => pathOf(uri));
      checkPresence(open.keys());
      if (paths.some((path) => isConfig(path) || path.endsWith('/.gitignore'))) reindex();
      for (const path of paths) {
        try {
          if (isConfig(path)) publisher.note(path);
          else if (isHistory(path)) historyChanged(path);
          else fileChanged(path);
        } catch (error) {
          warn(path, error as Error);
        }
      }
      schedule();
    },
    bufferChanged(uri) {
      const path = pathOf(uri);
      const isNew = !open.has(path);
      open.set(path, uri);
      // Outside the workspace no watcher reports a move, but the file is then opened under its new name.
      checkPresence(isNew ? open.keys() : [path]);
      edited.add(path);
      publisher.note(path, documents.get(uri)?.version);
      schedule();
    },
    bufferSaved(uri) {
      checkPresence([pathOf(uri)]);
      schedule();
    },
    bufferClosed(uri) {
      const path = pathOf(uri);
      open.delete(path);
      presence.forget(path);
      edited.delete(path);
      publisher.note(path);
      if (isConfig(path)) reindex();
      else if (uri.startsWith('file:') && isCandidate(path) && roots.covers(path)) load(path);
      else project.setFile(path, undefined);
      schedule();
    },
  };
}
