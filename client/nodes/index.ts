import type { Feature } from '../shared/session';
import { registerCordon } from './cordon';
import { registerDrain } from './drain';
import { DrainPanels } from './drain-panel';
import { registerTaint } from './taint';
import { NodesTree } from './tree';

/** The Nodes view, and the commands that drain, cordon and taint. */
export const registerNodes: Feature = (session) => {
  const tree = session.own(new NodesTree(session));
  const panels = new DrainPanels(session.host);
  session.command('headroom.refreshNodes', () => tree.refresh());
  registerDrain(session, panels);
  registerCordon(session);
  registerTaint(session, panels);
};
