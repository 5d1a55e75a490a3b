import { basename } from 'node:path';
import * as vscode from 'vscode';
import { lastWords, type Login } from '../../cluster/kube';
import { plain } from './text';

/** A program that only fetches a token is over sooner, even if it prints a warning. */
const QUIET_MS = { silent: 3000, speaking: 500 };
/** A notification is cut at 1,000 characters. */
const LONGEST = 900;

/** A notification's text has no links unless it marks them. Each shows its own address, and none can be a command. */
const linked = (text: string): string =>
  plain(text).replace(/\bhttps?:\/\/[^\s<>"'()[\]]*[\w/=]/g, (address) => {
    const { origin = '' } = URL.canParse(address) ? new URL(address) : {};
    return origin ? `[${address.length > 80 ? `${origin}/…` : address}](${address})` : address;
  });

/** Shows what a login program says, with a Cancel button, for as long as it runs. */
export async function showLogin({ context, program, output, cancel }: Login): Promise<void> {
  let said = '';
  let shown: vscode.Progress<{ message: string }> | undefined;
  let finish = (): void => undefined;
  const report = (): void => {
    const words = lastWords(said, LONGEST);
    const message = linked(words).length > LONGEST ? plain(words) : linked(words);
    shown?.report({ message: message || plain(`waiting for ${basename(program)}…`) });
  };
  const show = (): void => {
    const title = plain(`Logging in to "${context}"`);
    const options = { title, location: vscode.ProgressLocation.Notification, cancellable: true };
    void vscode.window.withProgress(options, (progress, token) => {
      shown = progress;
      report();
      token.onCancellationRequested(cancel);
      return new Promise<void>((resolve) => (finish = resolve));
    });
  };

  let timer = setTimeout(show, QUIET_MS.silent);
  for await (const text of output) {
    if (!said && !shown) {
      clearTimeout(timer);
      timer = setTimeout(show, QUIET_MS.speaking);
    }
    said = (said + text).slice(-8 * LONGEST);
    report();
  }
  clearTimeout(timer);
  finish();
}
