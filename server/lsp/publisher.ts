import { DiagnosticSeverity, type Connection, type Diagnostic } from 'vscode-languageserver/node';
import { CONFIG_FILE, indexLines } from '../../core';
import { HISTORY_FILE } from '../../core/history';
import type { Workspace } from '../workspace/workspace';
import { rangeIn, type Converter } from './convert';

export interface Publisher {
  /** Its diagnostics may have changed. An edit, which has a `version`, is answered even if they have not. */
  note(path: string, version?: number): void;
  /** Sends what is due for the `urgent` files, and then for others while it `hasTime`. Returns whether that was all. */
  publish(urgent: string[], hasTime: () => boolean): boolean;
}

export function createPublisher(
  connection: Connection,
  workspace: Workspace,
  convert: Converter,
  isShown: (path: string) => boolean,
): Publisher {
  const { project } = workspace;
  const pending = new Map<string, number | undefined>();
  const sent = new Map<string, { uri: string; json: string }>();
  const error = (code: string, message: string, range: Diagnostic['range']): Diagnostic => ({
    source: 'headroom',
    severity: DiagnosticSeverity.Error,
    code,
    message,
    range,
  });

  function diagnosticsOf(path: string): Diagnostic[] {
    if (path.endsWith(`/${CONFIG_FILE}`)) {
      const config = workspace.configFor(path);
      return config?.path === path
        ? config.errors.map(({ message, span }) =>
            error('invalid-configuration', message, rangeIn(indexLines(config.text), span)),
          )
        : [];
    }
    const start = { line: 0, character: 0 };
    if (path.endsWith(`/${HISTORY_FILE}`)) {
      const history = workspace.historyFor(path);
      return history?.path === path && history.error
        ? [error('invalid-history', `No past runs are shown. ${history.error}`, { start, end: start })]
        : [];
    }
    const failure = project.failureOf(path);
    if (!failure) return project.findingsOf(path).map(convert.diagnostic);
    connection.console.error(`${path}: ${failure.stack}`);
    return [
      error('internal-error', `An internal error left this file unchecked: ${failure.message}`, {
        start,
        end: start,
      }),
    ];
  }

  function send(path: string): void {
    const version = pending.get(path);
    if (!pending.delete(path)) return;
    const diagnostics = isShown(path) ? diagnosticsOf(path) : [];
    const json = JSON.stringify(diagnostics);
    const before = sent.get(path);
    if (version === undefined && json === (before?.json ?? '[]')) return;
    const uri =
      diagnostics.length || version !== undefined ? convert.uriOf(path) : (before?.uri ?? convert.uriOf(path));
    if (diagnostics.length) sent.set(path, { uri, json });
    else sent.delete(path);
    connection.sendDiagnostics({ uri, version, diagnostics }).catch(() => undefined);
  }

  return {
    note(path, version) {
      pending.set(path, version ?? pending.get(path));
      // A mistake in the configuration or the history shows as soon as it bears on a file.
      const config = project.documentOf(path) && workspace.configFor(path);
      if (config?.errors.length && !pending.has(config.path)) pending.set(config.path, undefined);
      const history = project.documentOf(path) && workspace.historyFor(path);
      if (history?.error && !pending.has(history.path)) pending.set(history.path, undefined);
    },
    publish(urgent, hasTime) {
      urgent.forEach(send);
      for (const path of pending.keys()) {
        if (!hasTime()) return false;
        send(path);
      }
      return true;
    },
  };
}
