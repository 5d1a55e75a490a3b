import { randomBytes } from 'node:crypto';
import { Uri, type Webview } from 'vscode';

/**
 * Loads client/NAME/page into a webview. The page is empty and its script builds it from messages, so no text from
 * a file or a cluster is ever part of its HTML.
 */
export function loadPage(webview: Webview, extensionUri: Uri, name: string): void {
  const folder = Uri.joinPath(extensionUri, 'dist', name, 'page');
  const url = (file: string): string => webview.asWebviewUri(Uri.joinPath(folder, file)).toString();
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
}
