// The manual is in the package, so it needs no network.
import * as vscode from 'vscode';
import type { Host } from '../host';

export function registerManual({ context }: Host): void {
  const folder = vscode.Uri.joinPath(context.extensionUri, 'docs');
  const pageOf = (name: string): vscode.Uri => vscode.Uri.joinPath(folder, name);
  context.subscriptions.push(
    vscode.commands.registerCommand('headroom.openManual', () =>
      vscode.commands.executeCommand('markdown.showPreview', pageOf('index.md')),
    ),
    // A finding's rule id links to this one.
    vscode.commands.registerCommand('headroom.showRule', (rule: unknown) =>
      vscode.commands.executeCommand('markdown.showPreviewToSide', pageOf('rules.md').with({ fragment: String(rule) })),
    ),
  );
}
