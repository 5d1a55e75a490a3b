import { workspace, type ExtensionContext } from 'vscode';
import { LanguageClient, TransportKind } from 'vscode-languageclient/node';
import type { ClientOptions } from '../core/protocol';
import { registerSuggestions } from './history/suggest';
import type { Host } from './host';
import { registerCluster } from './lazy';
import { LANGUAGES } from './shared';
import { trackActiveFile } from './shared/active-file';
import { registerExample } from './shared/example';
import { registerManual } from './shared/manual';
import { startWhenNeeded } from './start';
import { openLiveTimeline, registerTimeline } from './timeline';

let client: LanguageClient | undefined;

export async function activate(context: ExtensionContext): Promise<void> {
  const server = new LanguageClient(
    'headroom',
    'Headroom',
    { module: context.asAbsolutePath('dist/headroom.js'), args: ['lsp'], transport: TransportKind.stdio },
    {
      documentSelector: LANGUAGES.flatMap((language) => ['file', 'untitled'].map((scheme) => ({ language, scheme }))),
      initializationOptions: (): ClientOptions => ({
        hasCommands: true,
        opensOnlySaved: true,
        isRestricted: !workspace.isTrusted,
        headroom: workspace.getConfiguration('headroom'),
      }),
    },
  );
  client = server;
  const host: Host = {
    context,
    request: (method, params) => server.sendRequest(method, params),
    openLiveTimeline: (title) => openLiveTimeline(host, title),
  };
  context.subscriptions.push(workspace.onDidGrantWorkspaceTrust(() => host.request('headroom/trust', {})));
  trackActiveFile(context);
  registerTimeline(host);
  registerSuggestions(host);
  registerExample(host);
  registerManual(host);
  registerCluster(host);
  await startWhenNeeded(context, () => server.start());
}

export async function deactivate(): Promise<void> {
  await client?.stop();
}
