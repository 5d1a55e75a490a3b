import type { Connection } from '../../cluster/kube';
import { Run } from '../../cluster/runs';
import { declarationsOf, draftRun, fillIn, formatOrigins, planRun, questionsOf, submit } from '../../cluster/submit';
import type { Draft } from '../../cluster/submit';
import type { ArgumentsOf } from '../../core/arguments';
import { objectOf, textOf, type JsonObject } from '../../core/base';
import { engineOf } from '../../core/engines';
import { refOf } from '../../core/run';
import { briefly, confirm, mayPrompt, tell } from '../shared';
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

async function launch(
  services: Services,
  args: ArgumentsOf<'runAgain'>,
  { connection, namespace, subject, uri, remember, draft }: Launch,
): Promise<Started> {
  const { session, tree } = services;
  const place = `${connection.context} / ${namespace}`;
  const drafted = await briefly(`Preparing ${subject}`, draft);
  const questions = questionsOf(drafted, args.params, args.workspaces);
  const { parameters, workspaces, answers } = questions;
  if (mayPrompt(args)) {
    const memory = { store: session.host.context.workspaceState, key: `headroom.answers.${place}/${uri}/${subject}` };
    await review(
      { title: `Run ${subject} on ${place}`, origins: formatOrigins(planRun(drafted)), parameters, workspaces },
      answers,
      remember ? memory : undefined,
    );
  }
  const differences = fillIn(drafted, questions);
  if (differences.length && !args.allowDifferences) {
    const summary = `This run of ${subject} would differ from one made by applying the files.`;
    if (!mayPrompt(args))
      throw new Error(`${summary} ${differences.join(' ')} Pass "allowDifferences" to run it anyway.`);
    await confirm(summary, differences, 'Run Anyway');
  }

  const created = await briefly(`Starting ${subject} on ${place}`, (signal) =>
    submit({ connection, namespace, signal }, drafted.run),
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
