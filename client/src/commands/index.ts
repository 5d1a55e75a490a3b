// The entry of dist/cluster.js.
import type { Start } from '../lazy';
import { registerHistory } from './history';
import { registerInspect } from './inspect';
import { registerNodes } from './nodes';
import { registerRuns } from './runs';
import { registerScope } from './scope';
import { Session } from './session';
import { registerSettings } from './settings';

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
