// What the node commands have in common: which nodes they are about, and asking before a change.
import * as vscode from 'vscode';
import type { Node } from '../../cluster/drain';
import { ignoring, list, NODES, type Connection } from '../../cluster/kube';
import { answer, briefly, mayPrompt, missing, noIcons, optionalText, tell, type Arguments } from '../shared';
import type { Session } from '../shared/session';
import { stateOf } from './rows';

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
): Promise<{ connection: Connection; nodes: string[] }> {
  const given = givenNodes(args, choice);
  const connection = session.connect(session.scopeOf(args).context);
  return { connection, nodes: given ?? (mayPrompt(args) ? await pickNodes(connection, choice) : missing('node')) };
}

/** `context/node`, for each node that a command is asking about. */
const inQuestion = new Set<string>();

/** Ends the command quietly if another is already asking about one of its nodes, as after a double click. */
export async function askOnce<T>({ context }: Connection, nodes: string[], ask: () => Promise<T>): Promise<T> {
  const keys = nodes.map((node) => `${context}/${node}`);
  if (keys.some((key) => inQuestion.has(key))) throw new vscode.CancellationError();
  for (const key of keys) inQuestion.add(key);
  try {
    return await ask();
  } finally {
    for (const key of keys) inQuestion.delete(key);
  }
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

async function pickNodes(connection: Connection, { verb, several, only }: NodeChoice): Promise<string[]> {
  // An open plan takes the focus back a moment after the palette closes, which would dismiss a prompt.
  const box = { title: `${verb} on ${connection.context}`, ignoreFocusOut: true };
  const listed = await briefly(`Listing the nodes of ${connection.context}`, (signal) =>
    list<Node>(connection, { resource: NODES }, { signal }),
  ).catch(ignoring('forbidden'));
  if (!listed) {
    const prompt = 'You may not list nodes, so type the name of one.';
    const validateInput = (text: string): string | undefined => (text.trim() ? undefined : 'A name is needed.');
    return [(await answer(vscode.window.showInputBox({ ...box, prompt, validateInput }))).trim()];
  }

  const items = listed.items
    .filter((node) => only?.[0](node) ?? true)
    .map((node) => ({ label: node.metadata.name, description: noIcons(stateOf(node)) }));
  if (!items.length) {
    void tell(`${only?.[1] ?? 'There are no nodes'} on context "${connection.context}".`);
    throw new vscode.CancellationError();
  }
  const more = { label: 'Several nodes…', description: '' };
  const offered = several && items.length > 1 ? [...items, more] : items;
  const picked = await answer(vscode.window.showQuickPick(offered, box));
  if (picked !== more) return [picked.label];
  const ticked = await answer(vscode.window.showQuickPick(items, { ...box, canPickMany: true }));
  if (!ticked.length) throw new vscode.CancellationError();
  return ticked.map(({ label }) => label);
}
