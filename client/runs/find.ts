import * as vscode from 'vscode';
import type { Connection } from '../../cluster/kube/connection';
import { conditionOf, isFinished, RUN_KINDS } from '../../cluster/runs/kinds';
import { findByName, listRuns, withChildren } from '../../cluster/runs/lookup';
import type { RunObject } from '../../cluster/runs/objects';
import { getRun } from '../../cluster/runs/stop';
import type { Run } from '../../cluster/runs/store';
import type { WatchedRun } from '../../cluster/runs/watched';
import { argumentsOf, mayPrompt, missing, optionalChoice, optionalText, type Arguments } from '../shared/arguments';
import { answer, withCancel } from '../shared/progress';
import type { Session } from '../shared/session';
import { noIcons } from '../shared/text';

export interface Found {
  to: Connection;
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
  const name = optionalText(given, 'name') ?? (mayPrompt(args) ? undefined : missing('name'));
  const uid = optionalText(given, 'uid');

  const known = wanted.remembered && uid ? session.watched.get(uid) : undefined;
  if (known) return { to: known.store.connection, run: known.run, watch: () => known };

  const to = session.connect(context);
  const read = <T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> =>
    withCancel(`Reading runs on ${context} / ${namespace}`, work, { quietMs: 700 });
  const object = name
    ? await read((signal) =>
        kind ? getRun(to, { kind, namespace, name, uid }, signal) : findByName(to, namespace, name, signal),
      )
    : await pickRun(await read((signal) => listRuns(to, namespace, kind, signal)), `${context} / ${namespace}`, wanted);
  const run = await read((signal) => withChildren(to, object, signal));
  return { to, run, watch: () => session.watched.add(session.runs(to, namespace), run) };
}

async function pickRun(runs: RunObject[], place: string, { purpose, only }: Wanted): Promise<RunObject> {
  const choices = runs
    .filter((run) => !only || isFinished(run) === (only === 'finished'))
    .map((run) => {
      const state = run.kind === 'Workflow' ? run.status?.phase : conditionOf(run.status)?.reason;
      return { run, label: run.metadata.name, description: noIcons(`${run.kind} · ${state ?? 'Pending'}`) };
    });
  if (!choices.length) throw new Error(`There is no ${only ? `${only} ` : ''}run on ${place}.`);
  const options = { title: `Runs on ${place}`, placeHolder: `Choose a run to ${purpose}`, matchOnDescription: true };
  return (await answer(vscode.window.showQuickPick(choices, options))).run;
}
