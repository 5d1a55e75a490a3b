/** Any JSON file activates the extension, but a `package.json` is no reason to index a workspace. */
import * as vscode from 'vscode';
import { LANGUAGES } from './shared';
import { holdsPipeline } from './shared/active-file';

/** What `workspaceContains` in the manifest looks for. */
const MARKERS = ['.tekton', '.headroom.yaml'];

const needsServer = (document: vscode.TextDocument): boolean =>
  document.languageId === 'json' ? holdsPipeline(document) : LANGUAGES.includes(document.languageId);

async function hasMarker(): Promise<boolean> {
  const { workspaceFolders = [], fs } = vscode.workspace;
  const looks = workspaceFolders.flatMap(({ uri }) => MARKERS.map((name) => fs.stat(vscode.Uri.joinPath(uri, name))));
  return (await Promise.allSettled(looks)).some(({ status }) => status === 'fulfilled');
}

/** Starts the language server now, or else with the first file that needs it. A request starts it by itself. */
export async function startWhenNeeded(context: vscode.ExtensionContext, start: () => Promise<void>): Promise<void> {
  if ((await hasMarker()) || vscode.workspace.textDocuments.some(needsServer)) return start();

  const consider = (document: vscode.TextDocument): void => {
    if (!needsServer(document)) return;
    waiting.dispose();
    void start();
  };
  const waiting = vscode.Disposable.from(
    vscode.workspace.onDidOpenTextDocument(consider),
    vscode.workspace.onDidChangeTextDocument(({ document }) => consider(document)),
  );
  context.subscriptions.push(waiting);
}
