// What the node commands have in common: which nodes they are about, and asking before a change.
import * as vscode from 'vscode';
import { list } from '../cluster/api';
import type { Connection } from '../cluster/connection';
import { isProblem } from '../cluster/errors';
import type { Node } from '../cluster/nodes/objects';
import { NODES } from '../cluster/resources';
import { stateOf } from '../views/node-items';
import { mayPrompt, missing, optionalText, type Arguments } from './arguments';
import { answer, withCancel } from './progress';
import type { Session } from './session';
import { noIcons, plain } from './text';

export interface NodeChoice {
  /** Such as `Drain`. */
  verb: string;
  several?: boolean;
  /** Which nodes are worth offering, and what to say if there are none. */
  only?: [offered: (node: Node) => boolean, otherwise: string];
}

/** The one connection that the command will use, and the nodes that it was given or the user then chose. */
export async function chooseNodes(
  session: Session,
  args: Arguments,
  choice: NodeChoice,
): Promise<{ to: Connection; nodes: string[] }> {
  const given = givenNodes(args, choice);
  const to = session.connect(session.scopeOf(args).context);
  return { to, nodes: given ?? (mayPrompt(args) ? await pickNodes(to, choice) : missing('node')) };
}

function givenNodes(args: Arguments, { several }: NodeChoice): string[] | undefined {
  if (!several || !Array.isArray(args.node)) {
    const node = optionalText(args, 'node');
    return node === undefined ? undefined : [node];
  }
  const names = args.node as unknown[];
  if (names.length && names.every((name) => typeof name === 'string' && name)) return [...new Set(names as string[])];
  throw new Error('"node" must be the name of a node, or a list of names.');
}

async function pickNodes(to: Connection, { verb, several, only }: NodeChoice): Promise<string[]> {
  const title = `${verb} on ${to.context}`;
  const listed = await withCancel(`Listing the nodes of ${to.context}`, (signal) =>
    list<Node>(to, { resource: NODES }, { signal }),
  ).catch((error) => {
    if (!isProblem(error, 'forbidden')) throw error;
  });
  if (!listed) {
    const prompt = 'You may not list nodes, so type the name of one.';
    const validateInput = (text: string): string | undefined => (text.trim() ? undefined : 'A name is needed.');
    return [(await answer(vscode.window.showInputBox({ title, prompt, validateInput }))).trim()];
  }

  const items = listed.items
    .filter((node) => only?.[0](node) ?? true)
    .map((node) => ({ label: node.metadata.name, description: noIcons(stateOf(node)) }));
  if (!items.length) {
    tell(`${only?.[1] ?? 'There are no nodes'} on context "${to.context}".`);
    throw new vscode.CancellationError();
  }
  return several ? pickSeveral(title, items) : [(await answer(vscode.window.showQuickPick(items, { title }))).label];
}

/** Enter with nothing ticked takes the highlighted node, so that one node is as quick as in a plain list. */
async function pickSeveral(title: string, items: vscode.QuickPickItem[]): Promise<string[]> {
  const picker = Object.assign(vscode.window.createQuickPick(), { title, items, canSelectMany: true });
  picker.placeholder = 'Tick one node, or several to take in turn';
  const picked = new Promise<string[] | undefined>((resolve) => {
    picker.onDidHide(() => resolve(undefined));
    picker.onDidAccept(() => {
      const chosen = picker.selectedItems.length ? picker.selectedItems : picker.activeItems;
      if (chosen.length) resolve(chosen.map(({ label }) => label));
    });
  });
  picker.show();
  return answer(picked).finally(() => picker.dispose());
}

/** Resolves to the button that was pressed. If it was Cancel, the command ends quietly. */
export function confirm<T extends string>(question: string, paragraphs: string[], ...buttons: T[]): Promise<T> {
  const detail = plain(paragraphs.join('\n\n'));
  return answer(vscode.window.showWarningMessage(plain(question), { modal: true, detail }, ...buttons));
}

export const tell = (message: string): void => void vscode.window.showInformationMessage(plain(message));
