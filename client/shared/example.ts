import * as vscode from 'vscode';
import type { Host } from '../host';
import { completeStep } from './walkthrough';

/** For the walkthrough. The example opens as a new, unsaved file, so that it can be edited and run. */
export function registerExample({ context }: Host): void {
  const open = async (): Promise<void> => {
    const bytes = await vscode.workspace.fs.readFile(
      vscode.Uri.joinPath(context.extensionUri, 'examples/tekton/retries-overrun.yaml'),
    );
    await vscode.window.showTextDocument(
      await vscode.workspace.openTextDocument({ language: 'yaml', content: new TextDecoder().decode(bytes) }),
    );
    completeStep('find');
  };
  context.subscriptions.push(vscode.commands.registerCommand('headroom.openExample', open));
}
