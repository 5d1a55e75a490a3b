/** Hosts the timeline page, for a file or for a run on a cluster. */
import * as vscode from 'vscode';
import type { Place } from '../../core/protocol';
import type { Host, LiveTimeline } from '../host';
import { loadPage } from '../shared/webview';
import type { FromPage, Picture } from './page/messages';

/** Long enough that a burst of keys is drawn once. */
const REDRAW_DELAY = 150;

interface Panel {
  view: vscode.WebviewPanel;
  /** Changes some of what is shown. */
  show(changes: Picture): void;
}

function createPanel({ context }: Host, title: string, onChoose?: (id: string) => void): Panel {
  const view = vscode.window.createWebviewPanel('headroom.timeline', title, {
    viewColumn: vscode.ViewColumn.Beside,
    preserveFocus: true,
  });
  let picture: Picture = {};
  let isClosed = false;
  view.onDidDispose(() => (isClosed = true));
  // The page is loaded anew each time that its tab comes back into view.
  view.webview.onDidReceiveMessage((message: FromPage) => {
    if (message.type === 'ready') void view.webview.postMessage(picture);
    else if (message.type === 'choose') onChoose?.(message.id);
    else void reveal(message.place);
  });
  loadPage(view.webview, context.extensionUri, 'timeline');
  return {
    view,
    show(changes) {
      picture = { ...picture, notice: undefined, ...changes };
      if (!isClosed) void view.webview.postMessage(picture);
    },
  };
}

async function reveal({ uri, range: { start, end } }: Place): Promise<void> {
  const editors = vscode.window.visibleTextEditors;
  const { viewColumn = vscode.ViewColumn.One } =
    editors.find(({ document }) => document.uri.toString() === uri) ?? editors[0] ?? {};
  await vscode.window.showTextDocument(vscode.Uri.parse(uri), {
    viewColumn,
    selection: new vscode.Range(start.line, start.character, end.line, end.character),
  });
}

export function registerTimeline(host: Host): void {
  let panel: Panel | undefined;
  let wanted: { uri: string; id?: string; line?: number } | undefined;
  let timer: NodeJS.Timeout | undefined;

  async function draw(): Promise<void> {
    const asked = wanted;
    if (!panel || !asked) return;
    const result = await host.request('headroom/timeline', asked).catch(() => null);
    if (asked !== wanted) return;
    if (result) asked.id = result.id;
    const missing = asked.id
      ? 'The file cannot be read at the moment. This is how it last stood.'
      : 'This file holds no Tekton or Argo Workflows resource with a time budget.';
    panel?.show(result ?? (asked.id ? { notice: missing } : { timeline: undefined, notice: missing }));
  }

  function redraw(): void {
    clearTimeout(timer);
    if (panel) timer = setTimeout(() => void draw(), REDRAW_DELAY);
  }

  async function show(given?: vscode.Uri | { uri?: string; line?: number }): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    const { uri = editor?.document.uri.toString(), line } =
      given instanceof vscode.Uri ? { uri: given.toString(), line: undefined } : (given ?? {});
    if (!uri) return void vscode.window.showInformationMessage('Open a Tekton or Argo Workflows file first.');
    await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
    wanted = { uri, line: line ?? (editor?.document.uri.toString() === uri ? editor.selection.active.line : 0) };
    if (!panel) {
      panel = createPanel(host, 'Budget timeline', (id) => {
        wanted &&= { ...wanted, id };
        void draw();
      });
      panel.view.onDidDispose(() => (panel = undefined));
    }
    panel.view.reveal(undefined, true);
    await draw();
  }

  host.context.subscriptions.push(
    vscode.commands.registerCommand('headroom.showTimeline', show),
    vscode.workspace.onDidChangeTextDocument(({ document }) => document.uri.scheme !== 'output' && redraw()),
    vscode.workspace.onDidChangeConfiguration(redraw),
    vscode.languages.onDidChangeDiagnostics(redraw),
  );
}

export function openLiveTimeline(host: Host, title: string): LiveTimeline {
  const panel = createPanel(host, title);
  let latest = 0;
  return {
    onDidClose: panel.view.onDidDispose,
    async update(objects, attempts, stale) {
      const turn = ++latest;
      const timeline = await host.request('headroom/timelineOf', { objects });
      if (turn === latest)
        panel.show({
          timeline: timeline ?? undefined,
          attempts,
          notice: stale ?? (timeline ? undefined : 'This run has no budget to draw.'),
        });
    },
  };
}
