// The entry of dist/cluster.js.
import { registerHistory } from './history/load';
import { registerInspect } from './inspect';
import type { Start } from './lazy';
import { registerNodes } from './nodes';
import { registerRuns } from './runs';
import { registerSettings } from './settings/read';
import { registerScope } from './settings/scope';
import { Session } from './shared/session';

export const start: Start = (host, views) => {
  const session = new Session(host, views);
  for (const register of [
    registerScope,
    registerRuns,
    registerSettings,
    registerNodes,
    registerInspect,
    registerHistory,
  ])
    register(session);
  return session.handlers;
};
