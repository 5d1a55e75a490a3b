import * as vscode from 'vscode';

const completed = new Set<string>();

/** Ticks a step of the walkthrough. The editor's own `onCommand` would tick it for a command that then fails. */
export function completeStep(step: 'find' | 'configure' | 'run' | 'drain'): void {
  if (!completed.has(step)) void vscode.commands.executeCommand('setContext', `headroom.completed.${step}`, true);
  completed.add(step);
}
