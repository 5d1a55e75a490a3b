/** Reads the past runs of the open file from the cluster, into the language server's memory or into the history file. */
import * as vscode from 'vscode';
import { countOf, formatFound, formatScraped, listPastRuns, measuredPast, type Measured } from '../../cluster/history';
import type { ArgumentsOf } from '../../core/arguments';
import { compact, number } from '../../core/base';
import type { Saved } from '../../core/protocol';
import { mayPrompt, tell, withCancel } from '../shared';
import type { Feature, Session } from '../shared/session';

interface Found {
  uri: string;
  namespace: string;
  past: Measured;
  /** The first says what was found, and where. */
  sentences: string[];
}

export const registerHistory: Feature = (session) => {
  session.command('headroom.loadHistory', async (args) => {
    const found = await find(session, args);
    const { namespace, past } = found;
    await session.host.request('headroom/addHistory', { namespace, series: past.series });
    if (countOf(past)) await vscode.commands.executeCommand('setContext', 'headroom.hasHistory', true);
    if (mayPrompt(args)) void announce(found, undefined, args);
    return { runs: countOf(past) };
  });

  session.command('headroom.saveHistory', async (args): Promise<Saved> => {
    const found = await find(session, args);
    const { uri, past } = found;
    const result = countOf(past)
      ? await session.host.request('headroom/saveHistory', { uri, series: past.series })
      : null;
    if (result && 'refusal' in result) throw new Error(result.refusal);
    const file = result && vscode.workspace.asRelativePath(result.path);
    const news = result?.added ? `Added ${number(result.added)} to ${file}: commit it.` : `None is new to ${file}.`;
    if (mayPrompt(args)) void announce(found, result ? news : undefined);
    return { runs: countOf(past), added: result?.added ?? 0, namespaces: [...past.runs.keys()], files: compact(file) };
  });
};

async function find(session: Session, args: ArgumentsOf<'saveHistory'>): Promise<Found> {
  const uri = args.uri ?? vscode.window.activeTextEditor?.document.uri.toString();
  if (uri) await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
  const wanted = uri ? await session.host.request('headroom/wantedRuns', { uri }) : undefined;
  if (!uri || !wanted?.kinds.length)
    throw new Error('Open a Tekton or Argo Workflows file with a named pipeline, task or workflow first.');
  const { context, namespace } = session.scopeOf(args);
  const connection = session.connect(context);

  return withCancel(`Loading run history from ${namespace} in ${context}`, async (signal, report) => {
    const onProgress = (count: number, plural: string): void => report(`${count} ${plural}`);
    const { objects, notes } = await listPastRuns(connection, namespace, wanted.kinds, { signal, onProgress });
    const past = await measuredPast(objects, wanted, args.prometheus, signal);
    const what = countOf(past) ? formatFound(past) : `no finished run of this file in namespace ${namespace}`;
    const sentences = compact(`Found ${what}, on context ${context}.`, formatScraped(past), ...notes);
    return { uri, namespace, past, sentences };
  });
}

/** `unsaved` are the arguments with which the runs can be saved, if they were only loaded. */
async function announce({ uri, past, sentences }: Found, news?: string, unsaved?: object): Promise<void> {
  const runs = countOf(past);
  const [first, ...others] = sentences;
  const few = runs && runs < 5 && 'Times need five samples before anything is concluded.';
  const [suggest, save] = ['Suggest Limits', 'Save to Repository'];
  const chosen = await tell(
    compact(first, news, few, ...others).join(' '),
    ...compact(runs && suggest, runs && unsaved && save),
  );
  if (chosen === suggest) await vscode.commands.executeCommand('headroom.suggestTimeouts', { uri });
  if (chosen === save) await vscode.commands.executeCommand('headroom.saveHistory', { ...unsaved, uri });
}
