// Reads the engines' versions and defaults from the cluster, and offers to write them to .headroom.yaml.
import * as vscode from 'vscode';
import { withSettings } from '../../cluster/settings/config-file';
import { readEngines, type EngineReport, type EngineSettings } from '../../cluster/settings/read';
import { answer, completeStep, mayPrompt, present, withCancel } from '../shared';
import type { Feature } from '../shared/session';

const FILE = '.headroom.yaml';

export const registerSettings: Feature = (session) => {
  session.command('headroom.readClusterSettings', async (args): Promise<EngineReport> => {
    const { context, namespace } = session.scopeOf(args);
    const connection = session.connect(context);
    const report = await withCancel(`Reading versions from ${context}`, (signal) =>
      readEngines(connection, namespace, signal),
    );
    const { settings, notes } = report;
    const found = Object.entries(settings).map(
      ([key, value]) => `${key}: ${typeof value === 'string' ? value : JSON.stringify(value)}`,
    );
    if (!found.length) throw new Error(`Nothing could be read from context "${context}". ${notes.join(' ')}`);

    if (mayPrompt(args)) {
      const offer = vscode.workspace.workspaceFolders?.length ? [`Write to ${FILE}`] : [];
      if (await present(`Read from ${context}`, [found.join('\n'), ...notes], ...offer))
        await vscode.window.showTextDocument(await write(await chooseFolder(true), settings));
    } else if (args.write === true) await write(await chooseFolder(false), settings);
    return report;
  });
};

async function chooseFolder(mayAsk: boolean): Promise<vscode.Uri> {
  const folders = vscode.workspace.workspaceFolders ?? [];
  const folder = folders.length > 1 && mayAsk ? await answer(vscode.window.showWorkspaceFolderPick()) : folders[0];
  if (!folder) throw new Error(`Open a folder first: ${FILE} belongs at its top.`);
  return folder.uri;
}

/** Goes through the buffer, so that unsaved edits are kept and the change can be undone. */
async function write(folder: vscode.Uri, settings: EngineSettings): Promise<vscode.TextDocument> {
  const uri = vscode.Uri.joinPath(folder, FILE);
  const creation = new vscode.WorkspaceEdit();
  creation.createFile(uri, { ignoreIfExists: true });
  await vscode.workspace.applyEdit(creation);

  const document = await vscode.workspace.openTextDocument(uri);
  const text = document.getText();
  const updated = withSettings(text, settings);
  if (updated !== text) await replaceText(document, updated);
  completeStep('configure');
  return document;
}

async function replaceText(document: vscode.TextDocument, text: string): Promise<void> {
  const { uri, isDirty: wasDirty, lineCount } = document;
  const edit = new vscode.WorkspaceEdit();
  edit.replace(uri, document.validateRange(new vscode.Range(0, 0, lineCount, 0)), text);
  const done = (await vscode.workspace.applyEdit(edit)) && (wasDirty || (await document.save()));
  if (!done) throw new Error(`${FILE} could not be written.`);
}
