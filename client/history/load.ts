/** Loads the past runs of the open file into the language server's memory, and nowhere else. */
import * as vscode from 'vscode';
import { list } from '../../cluster/kube/api';
import { PIPELINE_RUNS, TASK_RUNS, WORKFLOWS, type KubeObject } from '../../cluster/kube/resources';
import type { HistoryQuery, JsonObject } from '../../core/protocol';
import { mayPrompt, optionalText } from '../shared/arguments';
import type { Feature } from '../shared/feature';
import { withCancel } from '../shared/progress';
import { plain } from '../shared/text';

const RESOURCES: Record<HistoryQuery['plural'], typeof WORKFLOWS> = {
  pipelineruns: PIPELINE_RUNS,
  taskruns: TASK_RUNS,
  workflows: WORKFLOWS,
};

/** Specs are most of an object, and say nothing about how long it took. */
const BULK = /^(pipelineSpec|taskSpec|templates|storedTemplates|provenance|annotations|inputs|outputs|results)$/;
const withoutBulk = (objects: KubeObject[]): JsonObject[] =>
  JSON.parse(JSON.stringify(objects, (key, value: unknown) => (BULK.test(key) ? undefined : value))) as JsonObject[];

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
      const objects: KubeObject[] = [];
      for (const { plural, labelSelector } of queries) {
        const onPage = (count: number): void => report(`${count} ${plural}`);
        onPage(0);
        const { items } = await list(
          connection,
          { resource: RESOURCES[plural], namespace, labelSelector },
          { signal, onPage },
        );
        for (const item of items) objects.push(item);
      }
      signal.throwIfAborted();
      return session.host.request('headroom/addHistory', { uri, objects: withoutBulk(objects) });
    });

    if (runs) await vscode.commands.executeCommand('setContext', 'headroom.hasHistory', true);
    if (mayPrompt(args)) void announce(uri, runs, `${namespace} in ${context}`);
    return { runs };
  });
};

async function announce(uri: string, runs: number, where: string): Promise<void> {
  const found = `${runs || 'No'} finished ${runs === 1 ? 'run' : 'runs'} of this file ${runs === 1 ? 'was' : 'were'} found in ${where}.`;
  const offers = runs >= 5 ? ['Suggest Timeouts'] : [];
  const chosen = await vscode.window.showInformationMessage(
    plain(found + (runs && runs < 5 ? ' Under five, the figures are shown but nothing is concluded.' : '')),
    ...offers,
  );
  if (chosen) await vscode.commands.executeCommand('headroom.suggestTimeouts', { uri });
}
