import * as vscode from 'vscode';
import type { Host } from '../host';

/** A finding's rule id links to this command. The manual is in the package, so no network is needed. */
export function registerRulePage({ context }: Host): void {
  const page = vscode.Uri.joinPath(context.extensionUri, 'docs/rules.md');
  const show = (rule: unknown): Thenable<unknown> =>
    vscode.commands.executeCommand('markdown.showPreviewToSide', page.with({ fragment: String(rule) }));
  context.subscriptions.push(vscode.commands.registerCommand('headroom.showRule', show));
}
