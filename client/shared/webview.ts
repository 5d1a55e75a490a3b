import { randomBytes } from 'node:crypto';
import * as vscode from 'vscode';
import type { Host } from '../host';

export interface Page<Content> {
  panel: vscode.WebviewPanel;
  /** Does nothing once the tab has been closed. */
  show(content: Content): void;
}

const VIEW_TYPES = {
  timeline: 'headroom.timeline',
  nodes: 'headroom.drain',
  inspect: 'headroom.inspect',
  runs: 'headroom.why',
};

type PageName = keyof typeof VIEW_TYPES;

interface Tab {
  title: string;
  viewColumn: vscode.ViewColumn;
  preserveFocus?: boolean;
  /** In place of the page's usual one. */
  viewType?: string;
}

/** Opens client/NAME/page in a new tab. */
export function openPage<Content, Message>(
  host: Host,
  name: PageName,
  { title, viewType = VIEW_TYPES[name], ...where }: Tab,
  onMessage: (message: Message) => unknown,
): Page<Content> {
  const panel = vscode.window.createWebviewPanel(viewType, title, where, { enableFindWidget: true });
  return loadPage(host, name, panel, onMessage);
}

/** The page is empty and its script builds it from messages, so no text from a file or a cluster is ever part of its HTML. */
export function loadPage<Content, Message>(
  { context: { extensionUri, subscriptions } }: Host,
  name: PageName,
  panel: vscode.WebviewPanel,
  onMessage: (message: Message) => unknown,
): Page<Content> {
  const { webview } = panel;
  const folder = vscode.Uri.joinPath(extensionUri, 'dist', name, 'page');
  const url = (file: string): string => webview.asWebviewUri(vscode.Uri.joinPath(folder, file)).toString();
  const nonce = randomBytes(16).toString('base64');
  webview.options = { enableScripts: true, localResourceRoots: [folder] };
  webview.html = `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src ${webview.cspSource}; script-src 'nonce-${nonce}'">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <link rel="stylesheet" href="${url('style.css')}">
  </head>
  <body><script nonce="${nonce}" src="${url('main.js')}"></script></body>
</html>`;

  let [shown, isOpen]: [Content | undefined, boolean] = [undefined, true];
  const post = (): unknown => isOpen && shown && webview.postMessage(shown);
  subscriptions.push(panel);
  panel.onDidDispose(() => (isOpen = false));
  // The page is loaded anew each time that its tab comes back into view.
  webview.onDidReceiveMessage((message: Message) => (message === 'ready' ? post() : onMessage(message)));
  return { panel, show: (content) => void ((shown = content), post()) };
}
