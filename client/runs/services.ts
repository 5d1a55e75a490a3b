import type { LogKeeper } from '../../cluster/logs/keeper';
import type { Session } from '../shared/session';
import type { RunsTree } from './tree';

/** What the commands about runs share. */
export interface Services {
  session: Session;
  logs: LogKeeper;
  tree: RunsTree;
}
