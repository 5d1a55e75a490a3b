import type { Connection } from '../kube';

/** One operation's way to its cluster. */
export interface Operation {
  connection: Connection;
  signal: AbortSignal;
}
