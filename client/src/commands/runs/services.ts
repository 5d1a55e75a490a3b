import type { LogKeeper } from '../../cluster/logs/keeper';
import type { Allowances } from '../../cluster/runs/allowances';
import type { RunsTree } from '../../views/runs/tree';
import type { Session } from '../session';

/** What the commands about runs share. */
export interface Services {
  session: Session;
  allowances: Allowances;
  logs: LogKeeper;
  tree: RunsTree;
}
