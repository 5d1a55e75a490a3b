import * as vscode from 'vscode';
import { LANGUAGES } from './editor';

const OUR_API = /apiVersion["']?\s*:\s*["']?(tekton\.dev|argoproj\.io)\\?\//;
const OUR_KIND = /kind["']?\s*:\s*["']?((Pipeline|Task)(Run)?|ClusterTask|(Cluster|Cron)?Workflow(Template)?)\b/;

export function holdsPipeline(document: vscode.TextDocument | undefined): boolean {
  const text = document && LANGUAGES.includes(document.languageId) ? document.getText() : '';
  return OUR_API.test(text) && OUR_KIND.test(text);
}

/** Keeps `headroom.isPipelineFile` true while the active editor holds a pipeline, for the menus' `when` clauses. */
export function trackActiveFile(context: vscode.ExtensionContext): void {
  let wasPipeline: boolean | undefined;
  const update = (): void => {
    const isPipeline = holdsPipeline(vscode.window.activeTextEditor?.document);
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
