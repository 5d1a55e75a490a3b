// A small client for a language server on standard input and output.
import { spawn } from 'node:child_process';
import { pathToFileURL } from 'node:url';
import {
  createMessageConnection,
  StreamMessageReader,
  StreamMessageWriter,
  type Diagnostic,
} from 'vscode-languageserver/node';

export const uriOf = (path: string): string => pathToFileURL(path).href;

export async function startServer(args: string[], folders: string[], initializationOptions?: object) {
  const child = spawn(process.execPath, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  const connection = createMessageConnection(
    new StreamMessageReader(child.stdout),
    new StreamMessageWriter(child.stdin),
  );
  const diagnostics = new Map<string, Diagnostic[]>();
  const waiting = new Map<string, () => void>();
  let version = 0;
  connection.onNotification(
    'textDocument/publishDiagnostics',
    (published: { uri: string; diagnostics: Diagnostic[] }) => {
      diagnostics.set(published.uri, published.diagnostics);
      waiting.get(published.uri)?.();
    },
  );
  connection.onRequest(() => null);
  connection.listen();
  const workspaceFolders = folders.map((folder) => ({ uri: uriOf(folder), name: folder }));
  await connection.sendRequest('initialize', {
    processId: process.pid,
    rootUri: null,
    capabilities: {
      workspace: { workspaceFolders: true, workspaceEdit: { documentChanges: true, changeAnnotationSupport: {} } },
    },
    workspaceFolders,
    initializationOptions,
  });
  await connection.sendNotification('initialized', {});

  /** Resolves when the server has answered with diagnostics. */
  const edit = (path: string, method: string, params: (textDocument: object) => object): Promise<void> =>
    new Promise((resolve) => {
      waiting.set(uriOf(path), resolve);
      void connection.sendNotification(`textDocument/${method}`, params({ uri: uriOf(path), version: ++version }));
    });
  return {
    pid: child.pid!,
    connection,
    diagnostics,
    rulesIn: (path: string) => (diagnostics.get(uriOf(path)) ?? []).map(({ code }) => code),
    open: (path: string, text: string) =>
      edit(path, 'didOpen', (document) => ({ textDocument: { ...document, languageId: 'yaml', text } })),
    change: (path: string, text: string) =>
      edit(path, 'didChange', (textDocument) => ({ textDocument, contentChanges: [{ text }] })),
    replace: (path: string, range: Diagnostic['range'], text: string) =>
      edit(path, 'didChange', (textDocument) => ({ textDocument, contentChanges: [{ range, text }] })),
    close: (path: string) =>
      connection.sendNotification('textDocument/didClose', { textDocument: { uri: uriOf(path) } }),
    notice: (path: string) =>
      connection.sendNotification('workspace/didChangeWatchedFiles', { changes: [{ uri: uriOf(path), type: 2 }] }),
    stop() {
      connection.dispose();
      child.kill();
    },
  };
}
