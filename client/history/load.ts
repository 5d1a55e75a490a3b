/** Loads the past runs of the open file into the language server's memory, and nowhere else. */
import * as vscode from 'vscode';
import { listPastRuns } from '../../cluster/history/load';
import { mayPrompt, optionalText, tell, withCancel } from '../shared';
import type { Feature } from '../shared/session';

export const registerHistory: Feature = (session) => {
  session.command('headroom.loadHistory', async (args) => {
    const uri = optionalText(args, 'uri') ?? vscode.window.activeTextEditor?.document.uri.toString();
    if (uri) await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
    const queries = uri ? await session.host.request('headroom/historyQueries', { uri }) : [];
    if (!uri || !queries.length)
      throw new Error('Open a Tekton or Argo Workflows file with a named pipeline, task or workflow first.');
    const { context, namespace } = session.scopeOf(args);
    const connection = session.connect(context);

    const runs = await withCancel(`Loading run history from ${namespace} in ${context}`, async (signal, report) => {
      const onProgress = (count: number, plural: string): void => report(`${count} ${plural}`);
      const objects = await listPastRuns(connection, namespace, queries, { signal, onProgress });
      return session.host.request('headroom/addHistory', { uri, objects });
    });

    if (runs) await vscode.commands.executeCommand('setContext', 'headroom.hasHistory', true);
    if (mayPrompt(args)) void announce(uri, runs, `${namespace} in ${context}`);
    return { runs };
  });
};

async function announce(uri: string, runs: number, where: string): Promise<void> {
  const found = `${runs || 'No'} finished ${runs === 1 ? 'run' : 'runs'} of this file ${runs === 1 ? 'was' : 'were'} found in ${where}.`;
  const offers = runs >= 5 ? ['Suggest Timeouts'] : [];
  const chosen = await tell(
    found + (runs && runs < 5 ? ' Under five, the figures are shown but nothing is concluded.' : ''),
    ...offers,
  );
  if (chosen) await vscode.commands.executeCommand('headroom.suggestTimeouts', { uri });
}
