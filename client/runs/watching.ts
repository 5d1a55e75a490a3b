// What follows from a run being watched: its logs are kept until it is dismissed.
import * as vscode from 'vscode';
import { refOf } from '../../core/run';
import { answer, argumentsOf, askableText, noIcons, type Arguments } from '../shared';
import type { Services } from './services';

export function registerWatching({ session, logs }: Services): void {
  const { watched } = session;
  watched.onDidChange(({ type, watched: { uid, store, run } }) => {
    if (type === 'dismissed') logs.forget(uid);
    else if (type === 'deleted') logs.abandon(uid);
    else logs.keep(store.connection, run.state);
    if (type === 'added' || type === 'dismissed') {
      void vscode.commands.executeCommand('setContext', 'headroom.watching', watched.all().length > 0);
    }
  });

  session.command('headroom.dismissRun', async (args) => {
    const given: Arguments = { ...args, ...argumentsOf(args.run) };
    const name = askableText(given, 'name');
    const matches = watched
      .all()
      .filter(({ context, run }) =>
        Object.entries({ context, ...refOf(run.object) }).every(([key, value]) => (given[key] ?? value) === value),
      );
    if (!matches.length)
      throw new Error(name ? `No run named "${name}" is being watched.` : 'No run is being watched.');

    const choices = matches.map(({ uid, context, run: { state } }) => ({
      uid,
      label: state.name,
      description: noIcons(`${state.kind} on ${context} / ${state.namespace}`),
    }));
    const options = {
      canPickMany: true,
      placeHolder: 'Choose the runs to stop watching. Their kept logs are dropped.',
    } as const;
    for (const { uid } of name ? choices : await answer(vscode.window.showQuickPick(choices, options)))
      watched.dismiss(uid);
  });
}
