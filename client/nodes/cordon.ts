import * as vscode from 'vscode';
import {
  ASSISTANT,
  cordon,
  isAffinityAssistant,
  isOpenControlPlane,
  nodeTarget,
  podsOn,
  uncordon,
  type Node,
} from '../../cluster/drain';
import { fullName, get, ignoring, list, type Connection } from '../../cluster/kube';
import { formatList, messageOf, type Pod } from '../../core/base';
import { briefly, confirm, mayPrompt, tell } from '../shared';
import type { Session } from '../shared/session';
import { chooseNodes, type NodeChoice } from './prompts';

export const CORDONED: NodeChoice['only'] = [({ spec }) => !!spec.unschedulable, 'No node is cordoned'];
const OPEN: NodeChoice['only'] = [({ spec }) => !spec.unschedulable, 'Every node is cordoned'];

export function registerCordon(session: Session): void {
  session.command('headroom.cordon', async (args) => {
    const { connection, nodes } = await chooseNodes(session, args, { verb: 'Cordon', several: true, only: OPEN });
    if (mayPrompt(args)) {
      const effect = 'No new pods will be scheduled there. The pods that are there keep running.';
      await confirm(
        question('Cordon', connection, nodes),
        [effect, ...(await assistantsOn(connection, nodes))],
        'Cordon',
      );
    }
    await changeEach('Cordoning', 'Cordoned', connection, nodes, cordon);
    if (mayPrompt(args)) void tell(`Cordoned ${formatList(nodes)}.`);
    return { nodes, cordoned: true };
  });

  session.command('headroom.uncordon', async (args) => {
    const { connection, nodes } = await chooseNodes(session, args, { verb: 'Uncordon', several: true, only: CORDONED });
    if (mayPrompt(args)) {
      const open = await openControlPlanes(connection, nodes);
      const warning = `No taint keeps ordinary pods off the control plane on ${formatList(open)}.`;
      const effects = ['New pods can be scheduled there again.', ...(open.length ? [warning] : [])];
      const buttons = ['Uncordon', ...(open.length && nodes.length === 1 ? ['Taint First…'] : [])];
      if ((await confirm(question('Uncordon', connection, nodes), effects, ...buttons)) !== 'Uncordon') {
        return vscode.commands.executeCommand('headroom.taintAndUncordon', {
          context: connection.context,
          node: nodes[0],
        });
      }
    }
    await changeEach('Uncordoning', 'Uncordoned', connection, nodes, uncordon);
    if (mayPrompt(args)) void tell(`Uncordoned ${formatList(nodes)}.`);
    return { nodes, cordoned: false };
  });
}

const question = (verb: string, connection: Connection, nodes: string[]): string =>
  `${verb} ${formatList(nodes)} on context "${connection.context}"?`;

const changeEach = (
  doing: string,
  done: string,
  connection: Connection,
  nodes: string[],
  change: typeof cordon,
): Promise<void> =>
  briefly(`${doing} ${formatList(nodes)}`, async (signal) => {
    for (const [index, node] of nodes.entries()) {
      await change(connection, node, signal).catch((error: unknown) => {
        if (!index) throw error;
        const changed = `${done} ${formatList(nodes.slice(0, index))}, then stopped at ${node}.`;
        throw new Error(signal.aborted ? changed : `${changed} ${messageOf(error)}`, { cause: error });
      });
    }
  });

async function assistantsOn(connection: Connection, nodes: string[]): Promise<string[]> {
  const lists = await briefly(`Looking at ${formatList(nodes)}`, (signal) =>
    Promise.all(nodes.map((node) => list<Pod>(connection, podsOn(node), { signal }))),
  ).catch(ignoring('forbidden'));
  const assistants = (lists ?? []).flatMap(({ items }) => items.filter(isAffinityAssistant));
  return assistants.length ? [`${formatList(assistants.map(({ metadata }) => fullName(metadata)))}: ${ASSISTANT}`] : [];
}

async function openControlPlanes(connection: Connection, names: string[]): Promise<string[]> {
  const nodes = await briefly(`Looking at ${formatList(names)}`, (signal) =>
    Promise.all(names.map((name) => get<Node>(connection, nodeTarget(name), { signal }))),
  );
  return nodes.filter(isOpenControlPlane).map(({ metadata }) => metadata.name);
}
