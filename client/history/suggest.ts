/** The commands that use history. They touch no cluster. */
import * as vscode from 'vscode';
import type { Host } from '../host';
import { rangeOf, tell } from '../shared';

export function registerSuggestions(host: Host): void {
  async function suggest({
    uri = vscode.window.activeTextEditor?.document.uri.toString() ?? '',
    confirm = true,
  } = {}): Promise<boolean> {
    const result = await host.request('headroom/suggestTimeouts', { uri });
    if ('refusal' in result) {
      if (!confirm) throw new Error(result.refusal);
      void tell(result.refusal);
      return false;
    }
    const edit = new vscode.WorkspaceEdit();
    for (const [file, edits] of Object.entries(result.changes)) {
      for (const { range, newText } of edits)
        edit.replace(vscode.Uri.parse(file), rangeOf(range), newText, {
          label: result.title,
          needsConfirmation: confirm,
        });
    }
    // The preview shows an edit's label only when it is grouped by type, and starts with nothing ticked.
    if (confirm) void announce(result);
    return vscode.workspace.applyEdit(edit, { isRefactoring: true });
  }

  async function forget(): Promise<void> {
    await host.request('headroom/clearHistory', {});
    await vscode.commands.executeCommand('setContext', 'headroom.hasHistory', false);
  }

  host.context.subscriptions.push(
    vscode.commands.registerCommand('headroom.suggestTimeouts', suggest),
    vscode.commands.registerCommand('headroom.forgetHistory', forget),
  );
}

async function announce({
  title,
  reasons,
  notes,
}: {
  title: string;
  reasons: string[];
  notes: string[];
}): Promise<void> {
  const message = [`${title}. Tick them in the preview, then choose Apply.`, ...notes].join(' ');
  if (!(await tell(message, 'Show Evidence'))) return;
  const document = await vscode.workspace.openTextDocument({ content: `${reasons.join('\n\n')}\n` });
  await vscode.window.showTextDocument(document, vscode.ViewColumn.Beside);
}
