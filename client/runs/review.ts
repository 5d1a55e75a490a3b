// Asks for what a run lacks, then shows where it will go and with what, all open to change.
import * as vscode from 'vscode';
import { isSecret, newClaim, parseValue, showBinding, showValue } from '../../cluster/submit';
import type { Answers, Parameter, Workspace } from '../../cluster/submit';
import { messageOf, type Json, type JsonObject } from '../../core/base';
import { answer, noIcons, plain } from '../shared';

export interface Form {
  title: string;
  /** Where the run's definitions come from. */
  origins?: string;
  parameters: Parameter[];
  workspaces: Workspace[];
}

export interface Memory {
  store: vscode.Memento;
  key: string;
}

interface Remembered {
  /** `over` is the file's value at the time: once the file says something else, the file wins. */
  parameters: { name: string; value: Json; over?: Json }[];
  workspaces: [string, JsonObject][];
}

/** Adds to `answers`. Throws a `CancellationError` if the user backs out. */
export async function review(form: Form, answers: Answers, memory?: Memory): Promise<void> {
  const { title, origins, parameters, workspaces } = form;
  const recalled = recall(form, answers, memory?.store.get<Remembered>(memory.key));
  const editParameter = async (parameter: Parameter): Promise<void> => {
    const current = answers.parameters.get(parameter.name) ?? parameter.value;
    answers.parameters.set(parameter.name, await askParameter(title, parameter, current));
    recalled.delete(parameter);
  };
  const editWorkspace = async (workspace: Workspace): Promise<void> => {
    answers.workspaces.set(workspace.name, await askWorkspace(title, workspace));
    recalled.delete(workspace);
  };
  for (const one of parameters) if (one.required && !answers.parameters.has(one.name)) await editParameter(one);
  for (const one of workspaces) if (one.fallback && !answers.workspaces.has(one.name)) await editWorkspace(one);

  for (;;) {
    const row = (of: Parameter | Workspace, text: string, edit: () => Promise<void>): Choice => ({
      label: noIcons(of.name),
      description: noIcons(text) + (recalled.has(of) ? ' (as last time)' : ''),
      edit,
    });
    const choices: Choice[] = [
      { label: '$(play) Run', detail: origins && noIcons(origins) },
      { label: 'Parameters', kind: vscode.QuickPickItemKind.Separator },
      ...parameters.map((one) =>
        row(one, display(one, answers.parameters.get(one.name) ?? one.value), () => editParameter(one)),
      ),
      { label: 'Workspaces', kind: vscode.QuickPickItemKind.Separator },
      ...workspaces.map((one) => row(one, showBinding(answers.workspaces.get(one.name)), () => editWorkspace(one))),
    ];
    const placeHolder =
      parameters.length + workspaces.length ? 'Run, or choose a value to change' : 'Press Enter to run';
    const { edit } = await answer(vscode.window.showQuickPick(choices, { title, placeHolder, ignoreFocusOut: true }));
    if (!edit) break;
    // Backing out of one value returns to the list.
    await edit().catch((error) => {
      if (!(error instanceof vscode.CancellationError)) throw error;
    });
  }
  await memory?.store.update(memory.key, toRemember(form, answers));
}

type Choice = vscode.QuickPickItem & { edit?: () => Promise<void> };

const display = (parameter: Parameter, value?: Json): string =>
  value === undefined ? 'from the cluster' : isSecret(parameter, value) ? '••••••' : showValue(value) || '""';

function recall({ parameters, workspaces }: Form, answers: Answers, last?: Remembered): Set<Parameter | Workspace> {
  const recalled = new Set<Parameter | Workspace>();
  for (const { name, value, over } of last?.parameters ?? []) {
    const parameter = parameters.find((one) => one.name === name);
    if (!parameter || answers.parameters.has(name) || JSON.stringify(over) !== JSON.stringify(parameter.value))
      continue;
    if (problemWith(parameter, value)) continue;
    answers.parameters.set(name, parseValue(parameter, value));
    recalled.add(parameter);
  }
  for (const [name, binding] of last?.workspaces ?? []) {
    const workspace = workspaces.find((one) => one.name === name);
    if (!workspace || answers.workspaces.has(name) || (workspace.fallback && !Object.keys(binding).length)) continue;
    answers.workspaces.set(name, binding);
    recalled.add(workspace);
  }
  return recalled;
}

function toRemember({ parameters }: Form, answers: Answers): Remembered {
  const kept = parameters.flatMap((parameter) => {
    const { name, value: over } = parameter;
    const value = answers.parameters.get(name);
    return value === undefined || isSecret(parameter, value) || isSecret(parameter, over) ? [] : { name, value, over };
  });
  return { parameters: kept, workspaces: [...answers.workspaces] };
}

function problemWith(parameter: Parameter, value: Json): string | undefined {
  try {
    parseValue(parameter, value);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

async function askParameter(title: string, parameter: Parameter, current?: Json): Promise<Json> {
  const { name, description, choices, type } = parameter;
  const prompt = `Parameter ${name}${type === 'string' ? '' : ` (a JSON ${type})`}${description ? `: ${description}` : ''}`;
  if (choices && type === 'string') {
    const items = choices.map((value) => ({ value, label: noIcons(value) }));
    return (await answer(vscode.window.showQuickPick(items, { title, placeHolder: prompt, ignoreFocusOut: true })))
      .value;
  }
  const typed = vscode.window.showInputBox({
    title,
    prompt: plain(prompt),
    value: current === undefined ? '' : showValue(current),
    password: isSecret(parameter, current),
    ignoreFocusOut: true,
    validateInput: (text) => plain(problemWith(parameter, text) ?? ''),
  });
  return parseValue(parameter, await answer(typed));
}

const OBJECT_NAME = /^[a-z\d]([-.a-z\d]*[a-z\d])?$/;
const QUANTITY = /^\d+(\.\d+)?([KMGTP]i|[kMGTP])$/;

async function askWorkspace(title: string, { name, description, fallback }: Workspace): Promise<JsonObject> {
  const ask = (prompt: string, pattern: RegExp, example: string, value = ''): Promise<string> => {
    const validateInput = (text: string): string => (pattern.test(text) ? '' : `Write it like ${example}.`);
    return answer(vscode.window.showInputBox({ title, prompt, value, validateInput, ignoreFocusOut: true }));
  };
  const existing = (kind: string, field: string, key: string): Source => ({
    label: `An existing ${kind}`,
    bind: async () => ({ [field]: { [key]: await ask(`The name of the ${kind}`, OBJECT_NAME, 'my-name') } }),
  });
  const folder: Source = {
    label: 'An empty folder',
    description: 'each task gets its own',
    bind: () => ({ emptyDir: {} }),
  };
  const volume: Source = {
    label: 'A new volume',
    description: 'shared by the tasks of this run',
    bind: async () => newClaim(await ask('The size of the volume', QUANTITY, '1Gi', '1Gi')),
  };
  const sources: Source[] = [
    ...(fallback ? [] : [{ label: 'Not bound', bind: () => ({}) }]),
    ...(fallback?.volumeClaimTemplate ? [volume, folder] : [folder, volume]),
    existing('PersistentVolumeClaim', 'persistentVolumeClaim', 'claimName'),
    existing('Secret', 'secret', 'secretName'),
    existing('ConfigMap', 'configMap', 'name'),
  ];
  const placeHolder = `Workspace ${name}${description ? `: ${description}` : ''}`;
  return (await answer(vscode.window.showQuickPick(sources, { title, placeHolder, ignoreFocusOut: true }))).bind();
}

type Source = vscode.QuickPickItem & { bind(): JsonObject | Promise<JsonObject> };
