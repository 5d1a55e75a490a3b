import * as vscode from 'vscode';
import { plain } from './text';

/** The answer to a prompt. If it was dismissed, the command ends quietly. */
export async function answer<T>(prompt: Thenable<T | undefined>): Promise<T> {
  const value = await prompt;
  if (value === undefined) throw new vscode.CancellationError();
  return value;
}

/** Shows a notification with a Cancel button, which fires the signal with a `CancellationError`. */
export async function withCancel<T>(
  title: string,
  work: (signal: AbortSignal, report: (message: string) => void) => Promise<T>,
): Promise<T> {
  const options = { title: plain(title), location: vscode.ProgressLocation.Notification, cancellable: true };
  return vscode.window.withProgress(options, (progress, token) => {
    const controller = new AbortController();
    token.onCancellationRequested(() => controller.abort(new vscode.CancellationError()));
    return work(controller.signal, (message) => progress.report({ message: plain(message) }));
  });
}
