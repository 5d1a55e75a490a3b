import * as vscode from 'vscode';
import { explainText, explanationView, inspectionView, Inspector, resultOf } from '../../cluster/inspect';
import { get, ignoring, list, PODS, type Connection } from '../../cluster/kube';
import { EXEC_POLICIES, type ExecPolicy } from '../../core/arguments';
import { hasEnded, type Pod } from '../../core/base';
import { runOfPod } from '../../core/engines';
import { answer, argumentsOf, askableText, mayPrompt, missing, withCancel } from '../shared';
import type { Arguments } from '../shared';
import type { Feature, Session } from '../shared/session';
import { LiveDiagnostics } from './diagnostics';
import { InspectPanel } from './panel';

const EXPLANATION = 'explanation';
const settings = (): vscode.WorkspaceConfiguration => vscode.workspace.getConfiguration('headroom.inspect');
const execPolicy = (): ExecPolicy => EXEC_POLICIES.find((policy) => policy === settings().get('exec')) ?? 'measured';

/** Pod inspection, and the verdicts for watched runs. */
export const registerInspect: Feature = (session) => {
  const { host } = session;
  const panels = new Map<string, InspectPanel>();
  const keep = (key: string, opened: InspectPanel): InspectPanel => {
    panels.set(key, opened);
    opened.panel.onDidDispose(() => panels.delete(key));
    return opened;
  };

  session.command('headroom.inspectPod', async (given) => {
    // A row of a view has its pod in a field.
    const args: Arguments = given.pod ? { ...argumentsOf(given.pod), context: given.context } : given;
    // The user's `never` is not for a caller to overrule.
    const policy = (): ExecPolicy => (execPolicy() === 'never' ? 'never' : (given.exec ?? execPolicy()));
    const { context, namespace } = session.scopeOf(args);
    const connection = session.connect(context);
    const name = askableText(args, 'name') ?? (await pickPod(connection, namespace));
    const target = { resource: PODS, namespace, name };

    if (!mayPrompt(args)) {
      const inspector = new Inspector(connection, await get<Pod>(connection, target), policy());
      return resultOf(await inspector.settle(new AbortController().signal));
    }
    const pod = await withCancel(`Reading pod ${name}`, (signal) => get<Pod>(connection, target, { signal }));
    const key = `${context}/${pod.metadata.uid}`;
    if (panels.has(key)) return panels.get(key)!.panel.reveal();
    const inspector = new Inspector(connection, pod, policy());
    const view = inspectionView(inspector.current());
    keep(key, new InspectPanel(host, `Inspect ${name}`, vscode.ViewColumn.Active, view)).follow(inspector, policy);
  });

  session.command('headroom.explainText', async (args) => {
    const text = args.text ?? (mayPrompt(args) ? await textAtHand() : missing('text'));
    if (typeof text !== 'string') throw new Error('"text" must be a string.');
    const explanation = explainText(text);
    if (mayPrompt(args)) {
      const view = explanationView(explanation);
      const open = panels.get(EXPLANATION);
      open?.show(view);
      open?.panel.reveal();
      if (!open) keep(EXPLANATION, new InspectPanel(host, view.title, vscode.ViewColumn.Beside, view));
    }
    return explanation;
  });

  session.command('headroom.copyReport', () => {
    const active = [...panels.values()].find(({ panel }) => panel.active);
    if (!active) throw new Error('Open Inspect Pod or Explain Cgroup or Executor Log first.');
    return active.copyReport();
  });

  followWatchedRuns(session);
};

function followWatchedRuns(session: Session): void {
  const diagnostics = session.own(new LiveDiagnostics(session.host));
  const adjust = (): void => {
    for (const watched of session.watched.all()) {
      if (settings().get('watchedRuns', true)) diagnostics.follow(watched);
      else diagnostics.drop(watched.uid);
    }
  };
  session.own(
    session.watched.onDidChange(({ type, watched }) => {
      if (type === 'dismissed' || type === 'deleted') diagnostics.drop(watched.uid);
      else if (type === 'settled') diagnostics.recheck(watched.uid);
      else if (type === 'added') adjust();
    }),
  );
  session.own(vscode.workspace.onDidChangeConfiguration(adjust));
}

async function textAtHand(): Promise<string> {
  const editor = vscode.window.activeTextEditor;
  const text = editor?.document.getText(editor.selection).trim() || (await vscode.env.clipboard.readText());
  if (!text.trim())
    throw new Error("Select or copy the text of /proc/PID/cgroup, a step's log, or the message of a run that failed.");
  return text;
}

async function pickPod(connection: Connection, namespace: string): Promise<string> {
  const title = `Pod in ${namespace} on ${connection.context}`;
  const listed = withCancel('Listing pods', (signal) =>
    list<Pod>(connection, { resource: PODS, namespace }, { signal }),
  );
  const pods = (await listed.catch(ignoring('forbidden')))?.items;
  const prompt = 'You may not list pods here. Type its name.';
  if (!pods) return (await answer(vscode.window.showInputBox({ title, prompt, ignoreFocusOut: true }))).trim();
  if (!pods.length) throw new Error(`Namespace "${namespace}" on context "${connection.context}" has no pods.`);

  const rank = (pod: Pod): number => (hasEnded(pod) ? 2 : 0) + (runOfPod(pod) ? 0 : 1);
  const choices = pods
    .sort((a, b) => rank(a) - rank(b) || b.metadata.creationTimestamp.localeCompare(a.metadata.creationTimestamp))
    .map((pod) => {
      const run = runOfPod(pod);
      const description = [pod.status?.phase, run && `${run.kind} ${run.name}`, pod.spec.nodeName].filter(Boolean);
      return { label: pod.metadata.name, description: description.join(' · ') };
    });
  // A panel that was in front takes the focus back from the palette a moment later, which would close the list.
  const options = { title, matchOnDescription: true, ignoreFocusOut: true };
  return (await answer(vscode.window.showQuickPick(choices, options))).label;
}
