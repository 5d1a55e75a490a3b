import * as vscode from 'vscode';
import { isOpenControlPlane } from '../../cluster/drain/health';
import { nodeTarget, podsOn, type Node, type Pod } from '../../cluster/drain/objects';
import { isAffinityAssistant } from '../../cluster/drain/pipeline';
import { ASSISTANT } from '../../cluster/drain/plan';
import { cordon, uncordon } from '../../cluster/drain/update';
import { fullName } from '../../cluster/drain/words';
import { get, list } from '../../cluster/kube/api';
import type { Connection } from '../../cluster/kube/connection';
import { isProblem, messageOf } from '../../cluster/kube/errors';
import { enumerate } from '../../cluster/runs/words';
import { mayPrompt } from '../shared/arguments';
import type { Session } from '../shared/session';
import { briefly, chooseNodes, confirm, tell, type NodeChoice } from './prompts';

export const CORDONED: NodeChoice['only'] = [({ spec }) => !!spec.unschedulable, 'No node is cordoned'];
const OPEN: NodeChoice['only'] = [({ spec }) => !spec.unschedulable, 'Every node is cordoned'];

export function registerCordon(session: Session): void {
  session.command('headroom.cordon', async (args) => {
    const { to, nodes } = await chooseNodes(session, args, { verb: 'Cordon', several: true, only: OPEN });
    if (mayPrompt(args)) {
      const effect = 'No new pods will be scheduled there. The pods that are there keep running.';
      await confirm(question('Cordon', to, nodes), [effect, ...(await assistantsOn(to, nodes))], 'Cordon');
    }
    await changeEach('Cordoning', 'Cordoned', to, nodes, cordon);
    if (mayPrompt(args)) tell(`Cordoned ${enumerate(nodes)}.`);
    return { nodes, cordoned: true };
  });

  session.command('headroom.uncordon', async (args) => {
    const { to, nodes } = await chooseNodes(session, args, { verb: 'Uncordon', several: true, only: CORDONED });
    if (mayPrompt(args)) {
      const open = await openControlPlanes(to, nodes);
      const warning = `No taint keeps ordinary pods off the control plane on ${enumerate(open)}.`;
      const effects = ['New pods can be scheduled there again.', ...(open.length ? [warning] : [])];
      const buttons = ['Uncordon', ...(open.length && nodes.length === 1 ? ['Taint First…'] : [])];
      if ((await confirm(question('Uncordon', to, nodes), effects, ...buttons)) !== 'Uncordon') {
        return vscode.commands.executeCommand('headroom.taintAndUncordon', { context: to.context, node: nodes[0] });
      }
    }
    await changeEach('Uncordoning', 'Uncordoned', to, nodes, uncordon);
    if (mayPrompt(args)) tell(`Uncordoned ${enumerate(nodes)}.`);
    return { nodes, cordoned: false };
  });
}

const question = (verb: string, to: Connection, nodes: string[]): string =>
  `${verb} ${enumerate(nodes)} on context "${to.context}"?`;

const changeEach = (
  doing: string,
  done: string,
  to: Connection,
  nodes: string[],
  change: typeof cordon,
): Promise<void> =>
  briefly(`${doing} ${enumerate(nodes)}`, async (signal) => {
    for (const [index, node] of nodes.entries()) {
      await change(to, node, signal).catch((error: unknown) => {
        if (!index) throw error;
        const changed = `${done} ${enumerate(nodes.slice(0, index))}, then stopped at ${node}.`;
        throw new Error(signal.aborted ? changed : `${changed} ${messageOf(error)}`, { cause: error });
      });
    }
  });

async function assistantsOn(to: Connection, nodes: string[]): Promise<string[]> {
  const lists = await briefly(`Looking at ${enumerate(nodes)}`, (signal) =>
    Promise.all(nodes.map((node) => list<Pod>(to, podsOn(node), { signal }))),
  ).catch((error) => {
    if (isProblem(error, 'forbidden')) return [];
    throw error;
  });
  const assistants = lists.flatMap(({ items }) => items.filter(isAffinityAssistant));
  return assistants.length ? [`${enumerate(assistants.map(({ metadata }) => fullName(metadata)))}: ${ASSISTANT}`] : [];
}

async function openControlPlanes(to: Connection, names: string[]): Promise<string[]> {
  const nodes = await briefly(`Looking at ${enumerate(names)}`, (signal) =>
    Promise.all(names.map((name) => get<Node>(to, nodeTarget(name), { signal }))),
  );
  return nodes.filter(isOpenControlPlane).map(({ metadata }) => metadata.name);
}
