import * as vscode from 'vscode';
import { isProblem, type Connection } from '../../cluster/kube';
import { findByName, getRun, listRuns, withChildren, type Run, type WatchedRun } from '../../cluster/runs';
import { isFinished, readRun, RUN_KINDS } from '../../core/engines';
import type { RunObject } from '../../core/run';
import { answer, argumentsOf, askableText, briefly, noIcons, optionalChoice, optionalText } from '../shared';
import type { Arguments } from '../shared';
import type { Session } from '../shared/session';

export interface Found {
  connection: Connection;
  run: Run;
  /** Adds it to the watched runs. */
  watch(): WatchedRun;
}

export interface Wanted {
  /** Completes "Choose a run to …". */
  purpose: string;
  only?: 'active' | 'finished';
  /** Take what is remembered of a watched run, which may have been deleted since. */
  remembered?: boolean;
}

/** The run that a command is about: a row of the view, the one named in its argument, or the user's choice. */
export async function findRun(session: Session, args: Arguments, wanted: Wanted): Promise<Found> {
  const given = { ...args, ...argumentsOf(args.run) };
  const { context, namespace } = session.scopeOf(given);
  const kind = optionalChoice(given, 'kind', RUN_KINDS);
  const name = askableText(given, 'name');
  const uid = optionalText(given, 'uid');

  const asFound = (known: WatchedRun): Found => ({
    connection: known.store.connection,
    run: known.run,
    watch: () => known,
  });
  const known = wanted.remembered && uid ? session.watched.get(uid) : undefined;
  if (known) return asFound(known);
  const deleted = session.watched
    .all()
    .filter((one) => wanted.remembered && one.deleted && one.context === context && one.store.namespace === namespace)
    .filter(({ run: { state } }) => state.kind === (kind ?? state.kind) && state.name === (name ?? state.name))
    .reverse();

  const connection = session.connect(context);
  const read = <T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> =>
    briefly(`Reading runs on ${context} / ${namespace}`, work);
  const lookUp = (signal: AbortSignal, name: string): Promise<RunObject> =>
    kind ? getRun(connection, { kind, namespace, name, uid }, signal) : findByName(connection, namespace, name, signal);
  const object = name
    ? await read((signal) => lookUp(signal, name)).catch((error) => {
        if (deleted[0] && !uid && isProblem(error, 'not-found')) return deleted[0].run.object;
        throw error;
      })
    : await pickRun(
        await read((signal) => listRuns(connection, namespace, kind, signal)),
        deleted.map(({ run }) => run.object),
        `${context} / ${namespace}`,
        wanted,
      );
  const kept = deleted.find(({ run }) => run.object === object);
  if (kept) return asFound(kept);
  const run = await read((signal) => withChildren(connection, object, signal));
  return { connection, run, watch: () => session.watched.add(session.runs(connection, namespace), run) };
}

async function pickRun(
  runs: RunObject[],
  deleted: RunObject[],
  place: string,
  { purpose, only }: Wanted,
): Promise<RunObject> {
  const choices = [...runs, ...deleted]
    .filter((run) => !only || isFinished(run) === (only === 'finished'))
    .map((run) => {
      const state = deleted.includes(run) ? 'deleted, kept from when it was watched' : readRun(run).reason;
      return { run, label: run.metadata.name, description: noIcons(`${run.kind} · ${state ?? 'Pending'}`) };
    });
  if (!choices.length) throw new Error(`There is no ${only ? `${only} ` : ''}run on ${place}.`);
  const options = { title: `Runs on ${place}`, placeHolder: `Choose a run to ${purpose}`, matchOnDescription: true };
  return (await answer(vscode.window.showQuickPick(choices, options))).run;
}
