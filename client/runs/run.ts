import type { Connection } from '../../cluster/kube';
import { Run } from '../../cluster/runs';
import {
  declarationsOf,
  draftRun,
  formatDifferences,
  formatOrigins,
  parametersOf,
  parseAnswers,
  parseBindings,
  planRun,
  setParameters,
  setWorkspaces,
  submit,
  unboundWorkspaces,
  type Draft,
} from '../../cluster/submit';
import { isObject, objectOf, textOf, type JsonObject } from '../../core/base';
import { engineOf } from '../../core/engines';
import { refOf } from '../../core/run';
import { briefly, confirm, mayPrompt, tell, type Arguments } from '../shared';
import { announceEnd } from './explain';
import { findRun } from './find';
import { review } from './review';
import type { Services } from './services';
import { sourceOf } from './source';

interface Started {
  kind: string;
  name: string;
  namespace: string;
  /** Only where it may not do what applying the files would. */
  differences?: string[];
}

interface Launch {
  connection: Connection;
  namespace: string;
  /** What is being run, such as `Pipeline build`. */
  subject: string;
  uri?: string;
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
    const connection = session.connect(context);
    return launch(services, args, {
      connection,
      namespace,
      uri,
      remember: true,
      subject: `${runnable.kind} ${runnable.title}`,
      draft: (signal) => draftRun({ connection, namespace, signal }, runnable),
    });
  });

  session.command('headroom.runAgain', async (args) => {
    const { connection, run } = await findRun(session, args, {
      purpose: 'run again',
      only: 'finished',
      remembered: true,
    });
    const { kind, name, namespace, uid } = run.state;
    const again = engineOf(kind).submit.again(run.object as unknown as JsonObject);
    return launch(services, args, {
      connection,
      namespace,
      uri: session.watched.get(uid)?.uri,
      remember: false,
      subject: `${kind} ${name} again`,
      draft: (signal) => declarationsOf({ connection, namespace, signal }, again),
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
  { connection, namespace, subject, uri, remember, draft }: Launch,
): Promise<Started> {
  const { session, tree } = services;
  const place = `${connection.context} / ${namespace}`;
  const [params, bindings] = [mappingOf(args, 'params'), mappingOf(args, 'workspaces')];
  const drafted = await briefly(`Preparing ${subject}`, draft);
  const { run, definition } = drafted;
  const parameters = parametersOf(run, definition);
  const workspaces = unboundWorkspaces(run, definition);
  const answers = {
    parameters: parseAnswers(run, parameters, params, definition !== undefined),
    workspaces: parseBindings(workspaces, bindings),
  };
  if (mayPrompt(args)) {
    const memory = { store: session.host.context.workspaceState, key: `headroom.answers.${place}/${uri}/${subject}` };
    await review(
      { title: `Run ${subject} on ${place}`, origins: formatOrigins(planRun(drafted)), parameters, workspaces },
      answers,
      remember ? memory : undefined,
    );
  }
  setParameters(run, parameters, answers.parameters);
  setWorkspaces(run, workspaces, answers.workspaces);
  const differences = formatDifferences(planRun(drafted));
  if (differences.length && args.allowDifferences !== true) {
    const summary = `This run of ${subject} would not do what applying the files would.`;
    if (!mayPrompt(args))
      throw new Error(`${summary} ${differences.join(' ')} Pass "allowDifferences" to run it anyway.`);
    await confirm(summary, differences, 'Run Anyway');
  }

  const created = await briefly(`Starting ${subject} on ${place}`, (signal) =>
    submit({ connection, namespace, signal }, run),
  );
  const { kind, name, uid } = refOf(created);
  const watched = session.watched.add(session.runs(connection, namespace), new Run(created), uri);
  if (mayPrompt(args)) {
    announceEnd(services, watched);
    void tell(`Started ${kind} ${name} on ${place}.`);
    // The run has started, whatever becomes of showing it.
    void tree.reveal(uid).catch(() => undefined);
  }
  return { kind, name, namespace, ...(differences.length > 0 && { differences }) };
}
