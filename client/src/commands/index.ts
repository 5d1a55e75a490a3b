// The entry of dist/cluster.js.
import type { Start } from '../lazy';
import { registerHistory } from './history';
import { registerInspect } from './inspect';
import { registerNodes } from './nodes';
import { registerScope } from './scope';
import { Session } from './session';

export const start: Start = (host, views) => {
  const session = new Session(host, views);
  for (const register of [registerScope, registerNodes, registerInspect, registerHistory]) register(session);
  return session.handlers;
};
