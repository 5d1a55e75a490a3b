import * as vscode from 'vscode';
import { explainText } from '../../cluster/inspect/explain';
import { Inspector, type InspectorOptions } from '../../cluster/inspect/inspector';
import { hasEnded, type Pod } from '../../cluster/inspect/pod';
import { resultOf } from '../../cluster/inspect/result';
import { EXEC_POLICIES, type ExecPolicy } from '../../cluster/inspect/sampler';
import { get, list } from '../../cluster/kube/api';
import type { Connection } from '../../cluster/kube/connection';
import { isProblem } from '../../cluster/kube/errors';
import { PODS } from '../../cluster/kube/resources';
import { runOfPod } from '../../cluster/runs/kinds';
import type { JsonObject } from '../../core/protocol';
import { argumentsOf, mayPrompt, missing, optionalChoice, optionalText, type Arguments } from '../shared/arguments';
import type { Feature } from '../shared/feature';
import { answer, withCancel } from '../shared/progress';
import type { Session } from '../shared/session';
import { LiveDiagnostics } from './diagnostics';
import { InspectPanel } from './panel';
import { explanationView, inspectionView } from './view';

type Budgets = InspectorOptions['allowanceOf'];

const EXPLANATION = 'explanation';
const settings = (): vscode.WorkspaceConfiguration => vscode.workspace.getConfiguration('headroom.inspect');
const execPolicy = (): ExecPolicy => EXEC_POLICIES.find((policy) => policy === settings().get('exec')) ?? 'measured';

/** Pod inspection, and the verdicts for watched runs. */
export const registerInspect: Feature = (session) => {
  const { extensionUri } = session.host.context;
  const allowanceOf: Budgets = (run) =>
    session.host.request('headroom/allowance', { objects: [run as unknown as JsonObject] });
  const panels = new Map<string, InspectPanel>();
  session.own({ dispose: () => panels.forEach(({ panel }) => void panel.dispose()) });
  const keep = (key: string, opened: InspectPanel): InspectPanel => {
    panels.set(key, opened);
    opened.panel.onDidDispose(() => panels.delete(key));
    return opened;
  };

  session.command('headroom.inspectPod', async (given) => {
    // A row of a view has its pod in a field.
    const args: Arguments = given.pod ? { ...argumentsOf(given.pod), context: given.context } : given;
    const exec = optionalChoice(args, 'exec', EXEC_POLICIES);
    // The user's `never` is not for a caller to overrule.
    const policy = (): ExecPolicy => (execPolicy() === 'never' ? 'never' : (exec ?? execPolicy()));
    const { context, namespace } = session.scopeOf(args);
    const to = session.connect(context);
    const name = optionalText(args, 'name') ?? (mayPrompt(args) ? await pickPod(to, namespace) : missing('name'));
    const target = { resource: PODS, namespace, name };

    if (!mayPrompt(args)) {
      const inspector = new Inspector(to, await get<Pod>(to, target), { exec: policy(), allowanceOf });
      return resultOf(await inspector.settle(new AbortController().signal));
    }
    const pod = await withCancel(`Reading pod ${name}`, (signal) => get<Pod>(to, target, { signal }));
    const key = `${context}/${pod.metadata.uid}`;
    if (panels.has(key)) return panels.get(key)!.panel.reveal();
    const inspector = new Inspector(to, pod, { exec: policy(), allowanceOf });
    const view = inspectionView(inspector.current());
    keep(key, new InspectPanel(extensionUri, `Inspect ${name}`, vscode.ViewColumn.Active, view)).follow(
      inspector,
      policy,
    );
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
      if (!open) keep(EXPLANATION, new InspectPanel(extensionUri, view.title, vscode.ViewColumn.Beside, view));
    }
    return explanation;
  });

  session.command('headroom.copyReport', () => {
    const active = [...panels.values()].find(({ panel }) => panel.active);
    if (!active) throw new Error('Open Inspect Pod or Explain Cgroup or Executor Log first.');
    return active.copyReport();
  });

  followWatchedRuns(session, allowanceOf);
};

function followWatchedRuns(session: Session, allowanceOf: Budgets): void {
  const diagnostics = session.own(new LiveDiagnostics(session.host, allowanceOf));
  const adjust = (): void => {
    for (const watched of session.watched.all()) {
      if (settings().get('watchedRuns', true)) diagnostics.follow(watched);
      else diagnostics.drop(watched.uid);
    }
  };
  session.own(
    session.watched.onDidChange(({ type, watched }) => {
      if (type === 'dismissed') diagnostics.drop(watched.uid);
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
    throw new Error("Select or copy the text of /proc/PID/cgroup, or the log of an Argo pod's wait container.");
  return text;
}

async function pickPod(to: Connection, namespace: string): Promise<string> {
  const title = `Pod in ${namespace} on ${to.context}`;
  let pods: Pod[];
  try {
    pods = (await withCancel('Listing pods', (signal) => list<Pod>(to, { resource: PODS, namespace }, { signal })))
      .items;
  } catch (error) {
    if (!isProblem(error, 'forbidden')) throw error;
    return (
      await answer(vscode.window.showInputBox({ title, prompt: 'You may not list pods here. Type its name.' }))
    ).trim();
  }
  if (!pods.length) throw new Error(`Namespace "${namespace}" on context "${to.context}" has no pods.`);

  const rank = (pod: Pod): number => (hasEnded(pod) ? 2 : 0) + (runOfPod(pod) ? 0 : 1);
  const choices = pods
    .sort((a, b) => rank(a) - rank(b) || b.metadata.creationTimestamp.localeCompare(a.metadata.creationTimestamp))
    .map((pod) => {
      const run = runOfPod(pod);
      const description = [pod.status?.phase, run && `${run.kind} ${run.name}`, pod.spec.nodeName].filter(Boolean);
      return { label: pod.metadata.name, description: description.join(' · ') };
    });
  return (await answer(vscode.window.showQuickPick(choices, { title, matchOnDescription: true }))).label;
}
