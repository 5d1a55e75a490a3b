import * as vscode from 'vscode';
import { accountOf, type Account } from '../../cluster/runs/account';
import { isActive } from '../../cluster/runs/state';
import type { WatchedRun } from '../../cluster/runs/watched';
import { mayPrompt } from '../shared/arguments';
import { showError } from '../shared/session';
import { plain } from '../shared/text';
import { findRun } from './find';
import type { Services } from './services';

export function registerExplain({ session, allowances }: Services): void {
  session.command('headroom.explainRun', async (args): Promise<Account> => {
    const { run } = await findRun(session, args, { purpose: 'explain', only: 'finished', remembered: true });
    const { kind, name } = run.state;
    const account = accountOf(run.state, await allowances.get(run));
    if (!account) throw new Error(isActive(run.state) ? `${kind} ${name} has not ended yet.` : run.state.hidden);
    if (mayPrompt(args)) {
      const detail = plain(account.lines.join('\n\n'));
      void vscode.window.showInformationMessage(`Why ${kind} ${name} ended`, { modal: true, detail });
    }
    return account;
  });
}

/** Says how a run ended, once it has. A stop reports its own result. */
export function announceEnd({ session, allowances, tree }: Services, target: WatchedRun): void {
  const listener = session.watched.onDidChange(({ type, watched }) => {
    if (watched !== target || type === 'added' || type === 'changed') return;
    listener.dispose();
    if (type === 'dismissed') return;
    const { state } = watched.run;
    const account = accountOf(state, allowances.peek(watched.run));
    if (!account || account.ending === 'stop') return;
    const message = plain(`${state.name}: ${account.lines.join(' ')}`);
    const { showInformationMessage, showWarningMessage } = vscode.window;
    // A button also makes the notification open at its full height.
    const shown =
      account.ending === 'succeeded' ? showInformationMessage(message) : showWarningMessage(message, 'Show Run');
    void Promise.resolve(shown)
      .then((pressed) => (pressed ? tree.reveal(state.uid) : undefined))
      .catch(showError);
  });
}
