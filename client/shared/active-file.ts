import * as vscode from 'vscode';
import { LANGUAGES } from './editor';

const OUR_API = /apiVersion["']?: *["']?(tekton\.dev\/|argoproj\.io\/)/;
const OUR_KIND = /kind["']?: *["']?((Pipeline|Task)(Run)?|ClusterTask|(Cluster|Cron)?Workflow(Template)?)\b/;

/** Keeps `headroom.isPipelineFile` true while the active editor holds a pipeline, for the menus' `when` clauses. */
export function trackActiveFile(context: vscode.ExtensionContext): void {
  let wasPipeline: boolean | undefined;
  const update = (): void => {
    const document = vscode.window.activeTextEditor?.document;
    const text = document && LANGUAGES.includes(document.languageId) ? document.getText() : '';
    const isPipeline = OUR_API.test(text) && OUR_KIND.test(text);
    if (isPipeline !== wasPipeline)
      void vscode.commands.executeCommand('setContext', 'headroom.isPipelineFile', isPipeline);
    wasPipeline = isPipeline;
  };
  update();
  context.subscriptions.push(
    vscode.window.onDidChangeActiveTextEditor(update),
    vscode.workspace.onDidChangeTextDocument(update),
    vscode.workspace.onDidOpenTextDocument(update),
  );
}
