import * as vscode from 'vscode';
import { LogKeeper } from '../../cluster/logs/keeper';
import type { Feature } from '../shared/session';
import { registerExplain } from './explain';
import { registerLogs } from './logs';
import { registerRun } from './run';
import { registerStop } from './stop';
import { registerTimeline } from './timeline';
import { RunsTree } from './tree';
import { registerWatching } from './watching';

export const registerRuns: Feature = (session) => {
  const tree = session.own(new RunsTree(session));
  const services = { session, tree, logs: session.own(new LogKeeper()) };
  for (const register of [
    registerRun,
    registerStop,
    registerLogs,
    registerExplain,
    registerTimeline,
    registerWatching,
  ]) {
    register(services);
  }
  session.command('headroom.refreshRuns', () => tree.reconnect());
  session.own(vscode.commands.registerCommand('headroom.showMoreRuns', () => tree.showMore()));
};
