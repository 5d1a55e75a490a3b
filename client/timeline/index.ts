/** Hosts the timeline page, for a file or for a run on a cluster. */
import * as vscode from 'vscode';
import { messageOf } from '../../core/base';
import type { Requests, Timeline } from '../../core/protocol';
import type { Host, LiveTimeline } from '../host';
import { loadPage, openPage, reveal, tell, type Page } from '../shared';
import type { FromPage, Picture, Saved } from './page/messages';

type Message = Exclude<FromPage, 'ready'>;

/** Long enough that a burst of keys is drawn once. */
const REDRAW_DELAY = 150;
/** The language client gathers changes on disk for 250 ms before it tells the server. */
const DISK_DELAY = 500;

const UNREADABLE = 'The run cannot be read at the moment, or it is gone.';

const BESIDE = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };

/** Its `show` changes some of what is shown. */
function patching(page: Page<Picture>): Page<Picture> {
  let picture: Picture = {};
  return { ...page, show: (changes) => page.show((picture = { ...picture, notice: undefined, ...changes })) };
}

export function registerTimeline(host: Host): void {
  let page: Page<Picture> | undefined;
  let wanted: Requests['headroom/timeline']['params'] | undefined;
  let isDrawn = false;
  let timer: NodeJS.Timeout | undefined;

  async function draw(): Promise<void> {
    const asked = wanted;
    if (!page || !asked) return;
    const result = await host.request('headroom/timeline', asked).catch(() => null);
    if (asked !== wanted) return;
    asked.isRestored = false;
    if (result) {
      const { timeline, ...subject } = result;
      Object.assign(asked, subject);
      isDrawn = true;
      page?.show({ timeline, subject });
    } else if (asked.id) page?.show({ notice: isDrawn ? `${UNREADABLE} This is how it last stood.` : UNREADABLE });
    else {
      const notice = 'This file holds no Tekton or Argo Workflows resource with a time budget.';
      page?.show({ timeline: undefined, subject: undefined, notice });
    }
  }

  function redraw(): void {
    clearTimeout(timer);
    if (page) timer = setTimeout(() => void draw(), REDRAW_DELAY);
  }

  function onMessage(message: Message): unknown {
    if (message.type === 'reveal') return reveal(message.place, message.keepsFocus);
    wanted &&= { ...wanted, id: message.id };
    return draw();
  }

  function adopt(opened: Page<Picture>): Page<Picture> {
    page?.panel.dispose();
    const watcher = vscode.workspace.createFileSystemWatcher('**/*');
    let settling: NodeJS.Timeout | undefined;
    const onDisk = (): void => {
      settling ??= setTimeout(() => ((settling = undefined), redraw()), DISK_DELAY);
    };
    for (const event of [watcher.onDidCreate, watcher.onDidChange, watcher.onDidDelete]) event(onDisk);
    opened.panel.onDidDispose(() => {
      page = undefined;
      watcher.dispose();
    });
    return (page = patching(opened));
  }

  async function show(given?: vscode.Uri | { uri?: string; line?: number }): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    const { uri = editor?.document.uri.toString(), line } =
      given instanceof vscode.Uri ? { uri: given.toString(), line: undefined } : (given ?? {});
    if (!uri) return void tell('Open a Tekton or Argo Workflows file first.');
    await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
    wanted = { uri, line: line ?? (editor?.document.uri.toString() === uri ? editor.selection.active.line : 0) };
    const { panel } = page ?? adopt(openPage(host, 'timeline', { title: 'Budget timeline', ...BESIDE }, onMessage));
    panel.reveal(undefined, true);
    await draw();
  }

  /** After a reload. The page has kept which run it showed. */
  async function restore(panel: vscode.WebviewPanel, saved: Saved | undefined): Promise<void> {
    if (!saved?.subject) return void panel.dispose();
    adopt(loadPage(host, 'timeline', panel, onMessage)).show({ subject: saved.subject });
    const restored = (wanted = { ...saved.subject, isRestored: true });
    // The server reads a file outside the workspace only while it is open.
    await Promise.allSettled([vscode.workspace.openTextDocument(vscode.Uri.parse(restored.uri))]);
    await draw();
  }

  host.context.subscriptions.push(
    vscode.commands.registerCommand('headroom.showTimeline', show),
    vscode.window.registerWebviewPanelSerializer('headroom.timeline', { deserializeWebviewPanel: restore }),
    vscode.workspace.onDidChangeTextDocument(({ document }) => document.uri.scheme !== 'output' && redraw()),
    vscode.workspace.onDidOpenTextDocument(redraw),
    vscode.workspace.onDidCloseTextDocument(redraw),
    vscode.workspace.onDidChangeConfiguration(redraw),
    vscode.languages.onDidChangeDiagnostics(redraw),
  );
}

export function openLiveTimeline(host: Host, title: string): LiveTimeline {
  // A type of its own, which is not restored: a reload must contact no cluster.
  const tab = { title, viewType: 'headroom.runTimeline', ...BESIDE };
  const onMessage = (message: Message): unknown =>
    message.type === 'reveal' && reveal(message.place, message.keepsFocus);
  const page = patching(openPage(host, 'timeline', tab, onMessage));
  let budget: { definitions: string; timeline: Promise<Timeline | null> } | undefined;
  let latest = 0;
  return {
    onDidClose: page.panel.onDidDispose,
    async update(run, attempts, stale) {
      const turn = ++latest;
      // The budget changes only with the definitions, while the attempts grow each second.
      if (budget?.definitions !== run.definitions)
        budget = { ...run, timeline: host.request('headroom/timelineOf', run) };
      try {
        const timeline = (await budget.timeline) ?? undefined;
        const notice = stale ?? (timeline ? undefined : 'This run has no budget to draw.');
        if (turn === latest) page.show({ timeline, attempts, notice });
      } catch (error) {
        // The next update asks again.
        budget = undefined;
        page.show({ notice: messageOf(error) });
      }
    },
  };
}
