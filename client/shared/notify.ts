// Every notification and dialog goes through here, so that no name from a file or a cluster becomes a link.
import * as vscode from 'vscode';
import { messageOf } from '../../core/base';
import { answer } from './progress';
import { plain } from './text';

type Shown = (message: string, ...buttons: string[]) => Thenable<string | undefined>;

export const tell: Shown = (message, ...buttons) => vscode.window.showInformationMessage(plain(message), ...buttons);

export const warn: Shown = (message, ...buttons) => vscode.window.showWarningMessage(plain(message), ...buttons);

/** The characters that a notification shows of its message, unless it has a button. */
const ONE_LINE = 60;

export function showError(error: unknown): void {
  if (error instanceof vscode.CancellationError) return;
  const message = messageOf(error);
  void vscode.window
    .showErrorMessage(plain(message), ...(message.length > ONE_LINE ? ['Copy'] : []))
    .then((pressed) => (pressed ? vscode.env.clipboard.writeText(message) : undefined));
}

const modal = (paragraphs: string[]): vscode.MessageOptions => ({
  modal: true,
  detail: plain(paragraphs.join('\n\n')),
});

export const present = (title: string, paragraphs: string[], ...buttons: string[]): ReturnType<Shown> =>
  vscode.window.showInformationMessage(plain(title), modal(paragraphs), ...buttons);

/** Resolves to the button that was pressed. If it was Cancel, the command ends quietly. */
export const confirm = (question: string, paragraphs: string[], ...buttons: string[]): Promise<string> =>
  answer(vscode.window.showWarningMessage(plain(question), modal(paragraphs), ...buttons));

export function setMessage(view: vscode.TreeView<unknown>, message: string | undefined): void {
  view.message = message && plain(message);
}
