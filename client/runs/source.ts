// Which resource of which file is to be run, and whether it is fit to be.
import * as vscode from 'vscode';
import { sleep } from '../../cluster/kube';
import { candidates, formatErrorCount, requireRendered } from '../../cluster/submit';
import type { ArgumentsOf } from '../../core/arguments';
import { formatList } from '../../core/base';
import type { Runnable } from '../../core/protocol';
import type { Host } from '../host';
import { answer, confirm, LANGUAGES, mayPrompt, noIcons, optionalText, type Arguments } from '../shared';

const RELOAD_MS = 10_000;

export async function sourceOf(host: Host, args: ArgumentsOf<'run'>): Promise<{ uri: string; runnable: Runnable }> {
  const document = await openCurrent(uriOf(args));
  const uri = document.uri.toString();
  const read = (): Promise<Runnable[]> => host.request('headroom/runnables', { uri });
  const first = await read();
  if (!first.length && !LANGUAGES.includes(document.languageId)) {
    throw new Error(`This file's language is "${document.languageId}". Change it to YAML to run it.`);
  }
  // The server learns of a changed definition late, and outside the workspace never.
  const used = new Set(first.flatMap(({ definitions }) => definitions.map(({ place }) => place.uri)));
  for (const other of used) await openCurrent(vscode.Uri.parse(other));

  const runnable = await chooseRunnable(used.size ? await read() : first, args);
  await checkRunnable(runnable, args);
  return { uri, runnable };
}

function uriOf(args: Arguments): vscode.Uri {
  const given = args.uri instanceof vscode.Uri ? args.uri : optionalText(args, 'uri');
  const uri = typeof given === 'string' ? parseUri(given) : (given ?? vscode.window.activeTextEditor?.document.uri);
  if (!uri) throw new Error('Open a Tekton or Argo file to run, or pass its "uri".');
  return uri;
}

/** A task's `${file}` is a path. A drive letter is not a scheme. */
const parseUri = (text: string): vscode.Uri =>
  /^[a-z][\w+.-]+:/i.test(text) ? vscode.Uri.parse(text) : vscode.Uri.file(text);

/**
 * Opens a file, which also hands it to the language server. The editor keeps a file for minutes after it was last used,
 * so one that a script has just rendered again would otherwise be run as it was before.
 */
async function openCurrent(uri: vscode.Uri): Promise<vscode.TextDocument> {
  const document = await vscode.workspace.openTextDocument(uri);
  if (await isCurrent(document)) return document;
  // Showing it is the only way to have the editor read it again.
  await vscode.window.showTextDocument(document, { preview: true, preserveFocus: true });
  for (const end = Date.now() + RELOAD_MS; !(await isCurrent(document)); await sleep(50)) {
    if (Date.now() > end) throw new Error(`${uri.fsPath} has changed on disk. Reopen it, then retry.`);
  }
  return document;
}

/** Unsaved edits win over the disk, and so does a buffer whose file is gone or is not UTF-8. */
async function isCurrent(document: vscode.TextDocument): Promise<boolean> {
  if (document.isDirty || document.uri.scheme !== 'file') return true;
  const unified = (text: string): string => text.replace(/\r\n?/g, '\n');
  try {
    const saved = new TextDecoder('utf-8', { fatal: true }).decode(await vscode.workspace.fs.readFile(document.uri));
    return unified(saved) === unified(document.getText());
  } catch {
    return true;
  }
}

async function chooseRunnable(runnables: Runnable[], args: ArgumentsOf<'run'>): Promise<Runnable> {
  const { line } = args;
  const likely = candidates(runnables, line);
  if (!likely.length) {
    const kinds = 'a PipelineRun, TaskRun, Pipeline, Task, Workflow, WorkflowTemplate or CronWorkflow';
    throw new Error(
      `There is nothing to run ${runnables.length ? 'at that line' : 'in this file'}. It takes ${kinds}, in valid YAML or JSON.`,
    );
  }
  const offered = mayPrompt(args) && line === undefined ? [...new Set([...likely, ...runnables])] : likely;
  if (offered.length === 1) return offered[0]!;
  if (!mayPrompt(args)) {
    const names = offered.map(({ kind, title, place }) => `${kind} ${title} (line ${place.range.start.line})`);
    throw new Error(`This file could mean ${formatList(names)}. Pass the "line" of one.`);
  }
  const choices = offered.map((runnable) => ({ runnable, label: noIcons(runnable.title), description: runnable.kind }));
  return (await answer(vscode.window.showQuickPick(choices, { placeHolder: 'Choose what to run' }))).runnable;
}

async function checkRunnable(runnable: Runnable, args: Arguments): Promise<void> {
  requireRendered(runnable);
  const [{ errors }, summary] = [runnable, formatErrorCount(runnable)];
  if (!errors.length) return;
  if (!mayPrompt(args)) throw new Error(`${summary}: ${errors.join(' ')}`);
  await confirm(`${summary}.`, errors.slice(0, 5), 'Run Anyway');
}
