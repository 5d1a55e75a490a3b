import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';

/** A path in the workspace, which is a temporary copy of examples/. */
export const inWorkspace = (path: string): vscode.Uri =>
  vscode.Uri.joinPath(vscode.workspace.workspaceFolders![0]!.uri, path);

export async function openFile(path: string): Promise<vscode.TextDocument> {
  return (await vscode.window.showTextDocument(inWorkspace(path), { preview: false })).document;
}

/** Opens YAML in an untitled editor. */
export async function openText(content: string): Promise<vscode.TextDocument> {
  const document = await vscode.workspace.openTextDocument({ language: 'yaml', content });
  await vscode.window.showTextDocument(document, { preview: false });
  return document;
}

/** The range of the first occurrence of `text`. */
export function rangeOf(document: vscode.TextDocument, text: string): vscode.Range {
  const offset = document.getText().indexOf(text);
  assert.notEqual(offset, -1, `${document.uri} does not contain "${text}"`);
  return new vscode.Range(document.positionAt(offset), document.positionAt(offset + text.length));
}

/** Edits the buffer without saving it. */
export async function replace(document: vscode.TextDocument, text: string, replacement: string): Promise<void> {
  const edit = new vscode.WorkspaceEdit();
  edit.replace(document.uri, rangeOf(document, text), replacement);
  assert.ok(await vscode.workspace.applyEdit(edit));
}

/** Retries `check` until it stops throwing, and returns its result. At the deadline, its last error fails the test. */
export async function eventually<T>(check: () => T | PromiseLike<T>): Promise<T> {
  const deadline = Date.now() + 30_000;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(50);
    }
  }
}

export const findings = (document: vscode.TextDocument): vscode.Diagnostic[] =>
  vscode.languages.getDiagnostics(document.uri).filter(({ source }) => source === 'headroom');

/** A diagnostic's code is an object when it links to documentation. */
export const ruleOf = ({ code }: vscode.Diagnostic): string => String(typeof code === 'object' ? code.value : code);

/** Waits for a finding of `rule`. */
export function finding(document: vscode.TextDocument, rule: string): Promise<vscode.Diagnostic> {
  return eventually(() => {
    const all = findings(document);
    return all.find((found) => ruleOf(found) === rule) ?? assert.fail(`No ${rule} among [${all.map(ruleOf)}]`);
  });
}

/** The Markdown shown when hovering over the start of `text`. */
export async function hoverAt(document: vscode.TextDocument, text: string): Promise<string> {
  const hovers = await vscode.commands.executeCommand<vscode.Hover[]>(
    'vscode.executeHoverProvider',
    document.uri,
    rangeOf(document, text).start,
  );
  return hovers
    .flatMap(({ contents }) => contents.map((part) => (typeof part === 'string' ? part : part.value)))
    .join('\n');
}

/** Changes a user setting until the end of the test. */
export async function configure(key: string, value: unknown): Promise<void> {
  await vscode.workspace.getConfiguration('headroom').update(key, value, vscode.ConfigurationTarget.Global);
}

/** Runs after each test: drops unsaved edits, open editors and settings. */
export async function reset(): Promise<void> {
  for (let left = vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs).length; left > 0; left--) {
    await vscode.commands.executeCommand('workbench.action.revertAndCloseActiveEditor');
  }
  const settings = vscode.workspace.getConfiguration('headroom');
  for (const key of Object.keys(settings)) {
    if (settings.inspect(key)?.globalValue !== undefined) await configure(key, undefined);
  }
}
