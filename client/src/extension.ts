import type { ExtensionContext } from 'vscode';
import { LanguageClient, TransportKind } from 'vscode-languageclient/node';

let client: LanguageClient | undefined;

export async function activate(context: ExtensionContext): Promise<void> {
  client = new LanguageClient(
    'headroom',
    'Headroom',
    { module: context.asAbsolutePath('dist/headroom.js'), args: ['lsp'], transport: TransportKind.stdio },
    {
      documentSelector: ['yaml', 'helm', 'json'].flatMap((language) => [
        { language, scheme: 'file' },
        { language, scheme: 'untitled' },
      ]),
    },
  );
  await client.start();
}

export async function deactivate(): Promise<void> {
  await client?.stop();
}
