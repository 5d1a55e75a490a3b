import * as vscode from 'vscode';
import { plain } from './text';

/** The answer to a prompt. If it was dismissed, the command ends quietly. */
export async function answer<T>(prompt: Thenable<T | undefined>): Promise<T> {
  const value = await prompt;
  if (value === undefined) throw new vscode.CancellationError();
  return value;
}

/**
 * Shows a notification with a Cancel button, which fires the signal with a `CancellationError`. Work that ends within
 * `quietMs` shows none.
 */
export async function withCancel<T>(
  title: string,
  work: (signal: AbortSignal, report: (message: string) => void) => Promise<T>,
  quietMs = 0,
): Promise<T> {
  const controller = new AbortController();
  let shown: vscode.Progress<{ message: string }> | undefined;
  let finish = (): void => undefined;
  const show = (): void => {
    const options = { title: plain(title), location: vscode.ProgressLocation.Notification, cancellable: true };
    void vscode.window.withProgress(options, (progress, token) => {
      shown = progress;
      token.onCancellationRequested(() => controller.abort(new vscode.CancellationError()));
      return new Promise<void>((resolve) => (finish = resolve));
    });
  };
  const timer = quietMs ? setTimeout(show, quietMs) : void show();
  try {
    return await work(controller.signal, (message) => shown?.report({ message: plain(message) }));
  } finally {
    clearTimeout(timer);
    finish();
  }
}

/** For work that is usually over before a notification could be read. */
export const briefly = <T>(title: string, work: (signal: AbortSignal) => Promise<T>): Promise<T> =>
  withCancel(title, work, 600);
