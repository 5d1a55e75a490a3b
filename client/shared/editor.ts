import * as vscode from 'vscode';
import { compact } from '../../core/base';
import type { Place } from '../../core/protocol';

/** The languages that the language server is sent. */
export const LANGUAGES = ['yaml', 'helm', 'json'];

export const rangeOf = ({ start, end }: Place['range']): vscode.Range =>
  new vscode.Range(start.line, start.character, end.line, end.character);

/** `expanded` is undefined for a row that has no children. */
export function treeItem(
  item: vscode.TreeItem & { label: string; description?: string },
  [icon, color]: [string, string?],
  expanded?: boolean,
): vscode.TreeItem {
  const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;
  return {
    ...item,
    // Otherwise a screen reader gets the tooltip in place of the row.
    accessibilityInformation: { label: compact(item.label, item.description).join(', ') },
    iconPath: new vscode.ThemeIcon(icon, color ? new vscode.ThemeColor(color) : undefined),
    collapsibleState: expanded === undefined ? None : expanded ? Expanded : Collapsed,
  };
}

/** Beside a page, where the file already is or else in the first group. */
export async function reveal({ uri, range }: Place, preserveFocus = false): Promise<void> {
  const editors = vscode.window.visibleTextEditors;
  const { viewColumn = vscode.ViewColumn.One } =
    editors.find(({ document }) => document.uri.toString() === uri) ?? editors[0] ?? {};
  await vscode.window.showTextDocument(vscode.Uri.parse(uri), { viewColumn, preserveFocus, selection: rangeOf(range) });
}
