import * as vscode from 'vscode';
import {
  cordon,
  formatTies,
  isOpenControlPlane,
  nodeTarget,
  runName,
  snapshotNodes,
  uncordon,
} from '../../cluster/drain';
import type { Node } from '../../cluster/drain';
import { get, ignoring, type Connection } from '../../cluster/kube';
import { formatList, messageOf, plural } from '../../core/base';
import { briefly, confirm, mayPrompt, tell } from '../shared';
import type { Session } from '../shared/session';
import { askOnce, chooseNodes, type NodeChoice } from './prompts';

export const CORDONED: NodeChoice['only'] = [({ spec }) => !!spec.unschedulable, 'No node is cordoned'];
const OPEN: NodeChoice['only'] = [({ spec }) => !spec.unschedulable, 'Every node is cordoned'];

export function registerCordon(session: Session): void {
  session.command('headroom.cordon', async (args) => {
    const { connection, nodes } = await chooseNodes(session, args, { verb: 'Cordon', several: true, only: OPEN });
    if (mayPrompt(args)) {
      const effect = 'No new pods will be scheduled there. The pods that are there keep running.';
      await askOnce(connection, nodes, async () =>
        confirm(question('Cordon', connection, nodes), [effect, ...(await runsTiedTo(connection, nodes))], 'Cordon'),
      );
    }
    await changeEach('Cordoning', 'Cordoned', connection, nodes, cordon);
    if (mayPrompt(args)) void tell(`Cordoned ${formatList(nodes)}.`);
    return { nodes, cordoned: true };
  });

  session.command('headroom.uncordon', async (args) => {
    const { connection, nodes } = await chooseNodes(session, args, { verb: 'Uncordon', several: true, only: CORDONED });
    if (mayPrompt(args) && (await askOnce(connection, nodes, () => confirmUncordon(connection, nodes))) !== 'Uncordon')
      return vscode.commands.executeCommand('headroom.taintAndUncordon', {
        context: connection.context,
        node: nodes[0],
      });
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

const MOST_RUNS = 4;

async function runsTiedTo(connection: Connection, nodes: string[]): Promise<string[]> {
  const snapshots = await briefly(`Looking at ${formatList(nodes)}`, (signal) =>
    snapshotNodes({ connection, signal }, nodes),
  ).catch(ignoring('forbidden', 'not-found'));
  const runs = snapshots?.[0]?.tied?.runs ?? [];
  if (!runs.length) return [];
  return [
    `A cordon can stall or fail ${plural(runs.length, 'run')}. Drain Node waits for such runs first.`,
    ...runs
      .slice(0, MOST_RUNS)
      .map(({ ref, ties }) => `${runName(ref)} in ${ref.namespace}: ${formatTies(ties).join(' ')}`),
  ];
}

async function confirmUncordon(connection: Connection, nodes: string[]): Promise<string> {
  const open = await openControlPlanes(connection, nodes);
  const warning = `No taint keeps ordinary pods off the control plane on ${formatList(open)}.`;
  const effects = ['New pods can be scheduled there again.', ...(open.length ? [warning] : [])];
  const buttons = ['Uncordon', ...(open.length && nodes.length === 1 ? ['Taint First…'] : [])];
  return confirm(question('Uncordon', connection, nodes), effects, ...buttons);
}

async function openControlPlanes(connection: Connection, names: string[]): Promise<string[]> {
  const nodes = await briefly(`Looking at ${formatList(names)}`, (signal) =>
    Promise.all(names.map((name) => get<Node>(connection, nodeTarget(name), { signal }))),
  );
  return nodes.filter(isOpenControlPlane).map(({ metadata }) => metadata.name);
}
