import type { LogKeeper } from '../../cluster/logs/keeper';
import type { Allowances } from '../../cluster/runs/allowances';
import type { Session } from '../shared/session';
import type { RunsTree } from './tree';

/** What the commands about runs share. */
export interface Services {
  session: Session;
  allowances: Allowances;
  logs: LogKeeper;
  tree: RunsTree;
}
