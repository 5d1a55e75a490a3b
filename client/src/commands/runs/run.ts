import * as vscode from 'vscode';
import type { JsonObject, Runnable } from '../../../../server/src/protocol';
import type { Connection } from '../../cluster/connection';
import { refOf, type RunKind } from '../../cluster/runs/kinds';
import { Run } from '../../cluster/runs/store';
import { enumerate } from '../../cluster/runs/words';
import { runAgain } from '../../cluster/submit/again';
import { candidates } from '../../cluster/submit/choose';
import { isObject, objectOf, textOf } from '../../cluster/submit/json';
import { parametersOf, parseAnswers, setParameters } from '../../cluster/submit/parameters';
import { declarationsOf, draftRun, submit, type Draft } from '../../cluster/submit/submit';
import { parseBindings, setWorkspaces, unboundWorkspaces } from '../../cluster/submit/workspaces';
import { mayPrompt, optionalText, type Arguments } from '../arguments';
import { answer, withCancel } from '../progress';
import { noIcons, plain } from '../text';
import { announceEnd } from './explain';
import { findRun } from './find';
import { review } from './review';
import type { Services } from './services';

interface Started {
  kind: RunKind;
  name: string;
  namespace: string;
}

interface Launch {
  to: Connection;
  namespace: string;
  /** What is being run, such as `Pipeline build`. */
  subject: string;
  uri?: string;
  local: string[];
  /** Whether to start from the answers given last time, and remember these. */
  remember: boolean;
  draft: (signal: AbortSignal) => Promise<Draft>;
}

export function registerRun(services: Services): void {
  const { session } = services;

  session.command('headroom.run', async (args) => {
    const uri = await sourceOf(args);
    const runnable = await chooseRunnable(await session.host.request('headroom/runnables', { uri }), args);
    await checkRunnable(runnable, args);
    const written = textOf(objectOf(runnable.object.metadata).namespace);
    const { context, namespace } = session.scopeOf({ ...args, namespace: args.namespace ?? written });
    const to = session.connect(context);
    const definitions = runnable.definitions.map(({ object }) => object);
    return launch(services, args, {
      to,
      namespace,
      uri,
      local: runnable.definitions.map(({ kind, title }) => `${kind} ${title}`),
      remember: true,
      subject: `${runnable.kind} ${runnable.title}`,
      draft: (signal) => draftRun({ to, namespace, signal }, runnable.object, definitions),
    });
  });

  session.command('headroom.runAgain', async (args) => {
    const { to, run } = await findRun(session, args, { purpose: 'run again', only: 'finished', remembered: true });
    const { kind, name, namespace, uid } = run.state;
    const again = runAgain(run.object as unknown as JsonObject);
    return launch(services, args, {
      to,
      namespace,
      uri: session.watched.get(uid)?.uri,
      local: [],
      remember: false,
      subject: `${kind} ${name} again`,
      draft: (signal) => declarationsOf({ to, namespace, signal }, again),
    });
  });
}

/** The editor's title bar passes the file itself as the argument. */
async function sourceOf(args: Arguments): Promise<string> {
  const given =
    args instanceof vscode.Uri ? args : args.uri instanceof vscode.Uri ? args.uri : optionalText(args, 'uri');
  const uri = typeof given === 'string' ? parseUri(given) : (given ?? vscode.window.activeTextEditor?.document.uri);
  if (!uri) throw new Error('Open a Tekton or Argo file to run, or pass its "uri".');
  // This also hands the language server a file that is outside the workspace.
  return (await vscode.workspace.openTextDocument(uri)).uri.toString();
}

/** A task's `${file}` is a path. A drive letter is not a scheme. */
const parseUri = (text: string): vscode.Uri =>
  /^[a-z][\w+.-]+:/i.test(text) ? vscode.Uri.parse(text) : vscode.Uri.file(text);

async function chooseRunnable(runnables: Runnable[], args: Arguments): Promise<Runnable> {
  const { line } = args;
  if (line !== undefined && !Number.isInteger(line)) throw new Error('"line" must be a whole number, counted from 0.');
  const likely = candidates(runnables, line as number | undefined);
  if (!likely.length) {
    const kinds = 'a PipelineRun, TaskRun, Pipeline, Task, Workflow, WorkflowTemplate or CronWorkflow';
    throw new Error(
      `There is nothing to run ${runnables.length ? 'at that line' : 'in this file'}. It takes ${kinds}.`,
    );
  }
  const offered = mayPrompt(args) && line === undefined ? [...new Set([...likely, ...runnables])] : likely;
  if (offered.length === 1) return offered[0]!;
  if (!mayPrompt(args)) {
    const names = offered.map(({ kind, title, place }) => `${kind} ${title} (line ${place.range.start.line})`);
    throw new Error(`This file could mean ${enumerate(names)}. Pass the "line" of one.`);
  }
  const choices = offered.map((runnable) => ({ runnable, label: noIcons(runnable.title), description: runnable.kind }));
  return (await answer(vscode.window.showQuickPick(choices, { placeHolder: 'Choose what to run' }))).runnable;
}

async function checkRunnable({ kind, title, placeholders, errors }: Runnable, args: Arguments): Promise<void> {
  if (placeholders.length) {
    const unfilled = enumerate([...new Set(placeholders)]);
    throw new Error(`${kind} ${title} is a template: nothing has filled ${unfilled}. Render it, then run the result.`);
  }
  if (!errors.length) return;
  const summary = `${kind} ${title} has ${errors.length > 1 ? `${errors.length} errors` : 'an error'}`;
  if (!mayPrompt(args)) throw new Error(`${summary}: ${errors.join(' ')}`);
  const detail = plain(errors.slice(0, 5).join('\n\n'));
  await answer(vscode.window.showWarningMessage(plain(`${summary}.`), { modal: true, detail }, 'Run Anyway'));
}

function mappingOf(args: Arguments, key: string): JsonObject {
  const value = args[key] ?? {};
  if (!isObject(value)) throw new Error(`"${key}" must map names to values.`);
  return value;
}

async function launch(
  services: Services,
  args: Arguments,
  { to, namespace, subject, uri, local, remember, draft }: Launch,
): Promise<Started> {
  const { session, tree } = services;
  const place = `${to.context} / ${namespace}`;
  const [params, bindings] = [mappingOf(args, 'params'), mappingOf(args, 'workspaces')];
  const { run, definition } = await withCancel(`Preparing ${subject}`, draft, { quietMs: 700 });
  const parameters = parametersOf(run, definition);
  const workspaces = unboundWorkspaces(run, definition);
  const answers = {
    parameters: parseAnswers(run, parameters, params, definition !== undefined),
    workspaces: parseBindings(workspaces, bindings),
  };
  if (mayPrompt(args)) {
    const memory = { store: session.host.context.workspaceState, key: `headroom.answers.${place}/${uri}/${subject}` };
    await review(
      { title: `Run ${subject} on ${place}`, local, parameters, workspaces },
      answers,
      remember ? memory : undefined,
    );
  }
  setParameters(run, parameters, answers.parameters);
  setWorkspaces(run, workspaces, answers.workspaces);

  const created = await withCancel(
    `Starting ${subject} on ${place}`,
    (signal) => submit({ to, namespace, signal }, run),
    { quietMs: 700 },
  );
  const { kind, name, uid } = refOf(created);
  const watched = session.watched.add(session.runs(to, namespace), new Run(created), uri);
  if (mayPrompt(args)) {
    announceEnd(services, watched);
    void vscode.window.showInformationMessage(plain(`Started ${kind} ${name} on ${place}.`));
    // The run has started, whatever becomes of showing it.
    void tree.reveal(uid).catch(() => undefined);
  }
  return { kind, name, namespace };
}
