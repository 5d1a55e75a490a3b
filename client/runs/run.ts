import * as vscode from 'vscode';
import type { Connection } from '../../cluster/kube/connection';
import { refOf, type RunKind } from '../../cluster/runs/kinds';
import { Run } from '../../cluster/runs/store';
import { runAgain } from '../../cluster/submit/again';
import { isObject, objectOf, textOf } from '../../cluster/submit/json';
import { parametersOf, parseAnswers, setParameters } from '../../cluster/submit/parameters';
import { declarationsOf, draftRun, submit, type Draft } from '../../cluster/submit/submit';
import { parseBindings, setWorkspaces, unboundWorkspaces } from '../../cluster/submit/workspaces';
import type { JsonObject } from '../../core/protocol';
import { mayPrompt, type Arguments } from '../shared/arguments';
import { withCancel } from '../shared/progress';
import { plain } from '../shared/text';
import { announceEnd } from './explain';
import { findRun } from './find';
import { review } from './review';
import type { Services } from './services';
import { sourceOf } from './source';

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
    const { uri, runnable } = await sourceOf(session.host, args);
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
