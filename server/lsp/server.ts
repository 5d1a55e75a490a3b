/** The connection: what the server can do, and which events go where. */
import {
  createConnection,
  DidChangeConfigurationNotification,
  DidChangeWatchedFilesNotification,
  TextDocuments,
  TextDocumentSyncKind,
  WatchKind,
} from 'vscode-languageserver/node';
import type { InitializeParams, InitializeResult } from 'vscode-languageserver/node';
import { TextDocument } from 'vscode-languageserver-textdocument';
import { readSetting, type Settings } from '../../core';
import type { ClientOptions } from '../../core/protocol';
import { serveFeatures } from './features';
import { serveRequests } from './requests';
import { createState } from './state';

export function serve(): void {
  const connection = createConnection(process.stdin, process.stdout);
  const documents = new TextDocuments(TextDocument);
  let client: InitializeParams;
  const options: ClientOptions = {};
  const refresh = (): void => {
    const { inlayHint, codeLens } = client.capabilities.workspace ?? {};
    if (inlayHint?.refreshSupport) void connection.languages.inlayHint.refresh().catch(() => undefined);
    if (codeLens?.refreshSupport) void connection.sendRequest('workspace/codeLens/refresh').catch(() => undefined);
  };
  const state = createState(connection, documents, options, refresh);

  const configure = (given: unknown): void => {
    const settings: Settings = {};
    for (const key of ['tektonVersion', 'argoVersion', 'defaultTimeout'] as const) {
      const value = (given as Record<string, string | number | undefined> | null | undefined)?.[key] ?? '';
      const read = value === '' ? {} : readSetting(key, String(value));
      if (typeof read === 'string')
        connection
          .sendNotification('window/showMessage', {
            type: 2,
            message: `The setting headroom.${key} is ignored: it must be ${read}.`,
          })
          .catch(() => undefined);
      else Object.assign(settings, read);
    }
    state.setSettings(settings);
  };
  const pullSettings = async (): Promise<void> => {
    const given: unknown = await connection.workspace.getConfiguration('headroom').catch(() => undefined);
    if (given) configure(given);
  };

  connection.onInitialize((params): InitializeResult => {
    client = params;
    Object.assign(options, params.initializationOptions);
    configure(options.headroom ?? options);
    return {
      serverInfo: { name: 'headroom' },
      capabilities: {
        textDocumentSync: { openClose: true, change: TextDocumentSyncKind.Incremental, save: true },
        hoverProvider: true,
        definitionProvider: true,
        referencesProvider: true,
        renameProvider: params.capabilities.textDocument?.rename?.prepareSupport ? { prepareProvider: true } : true,
        inlayHintProvider: true,
        codeLensProvider: {},
        codeActionProvider: { codeActionKinds: ['quickfix'] },
        completionProvider: { triggerCharacters: ['.'] },
        workspace: { workspaceFolders: { supported: true, changeNotifications: true } },
      },
    };
  });

  connection.onInitialized(() => {
    const { workspace = {} } = client.capabilities;
    const register = (request: Promise<unknown>): void =>
      void request.catch((error: Error) => connection.console.warn(error.message));
    if (workspace.didChangeWatchedFiles?.dynamicRegistration) {
      // A folder that comes or goes is reported as one event, under its own name.
      const watchers = [
        { globPattern: '**/*.{yaml,yml,json}' },
        { globPattern: '**/.headroom.yaml' },
        { globPattern: '**/.headroom-history.json' },
        { globPattern: '**/.gitignore' },
        { globPattern: '**/*', kind: WatchKind.Create | WatchKind.Delete },
      ];
      register(connection.client.register(DidChangeWatchedFilesNotification.type, { watchers }));
    }
    if (workspace.didChangeConfiguration?.dynamicRegistration)
      register(connection.client.register(DidChangeConfigurationNotification.type, { section: 'headroom' }));
    if (workspace.configuration) void pullSettings();
    if (workspace.workspaceFolders) {
      connection.workspace.onDidChangeWorkspaceFolders(({ added, removed }) =>
        state.changeFolders(
          added.map(({ uri }) => uri),
          removed.map(({ uri }) => uri),
        ),
      );
    }
    state.changeFolders(client.workspaceFolders?.map(({ uri }) => uri) ?? (client.rootUri ? [client.rootUri] : []), []);
  });

  connection.onDidChangeConfiguration(({ settings }) => {
    const pushed = (settings as { headroom?: unknown } | null)?.headroom;
    if (pushed) configure(pushed);
    else if (client.capabilities.workspace?.configuration) void pullSettings();
  });
  connection.onDidChangeWatchedFiles(({ changes }) => state.filesChanged(changes.map(({ uri }) => uri)));
  documents.onDidChangeContent(({ document }) => state.bufferChanged(document.uri));
  // Saving brings back a file that was gone, and outside the workspace no watcher reports that.
  documents.onDidSave(({ document }) => state.bufferSaved(document.uri));
  documents.onDidClose(({ document }) => state.bufferClosed(document.uri));

  serveFeatures(connection, state, () => client, options);
  serveRequests(connection, state, () => {
    options.isRestricted = false;
    refresh();
  });
  documents.listen(connection);
  connection.listen();
}
