// The Nodes view. It follows the cluster only while it is on screen.
import * as vscode from 'vscode';
import { Inventory } from '../../cluster/drain';
import { messageOf } from '../../core/base';
import { setMessage, treeItem } from '../shared';
import type { Session } from '../shared/session';
import { nodeRow, type NodeRow } from './rows';

/** A busy cluster changes some pod many times a second. */
const REDRAW_DELAY = 300;
const MOST_NODES_EXPANDED = 5;

export class NodesTree implements vscode.TreeDataProvider<NodeRow> {
  private readonly changed = new vscode.EventEmitter<undefined>();
  private readonly view: vscode.TreeView<NodeRow>;
  private inventory?: Inventory;
  private rows: NodeRow[] = [];
  private timer?: NodeJS.Timeout;
  /** Also true after a failure to start, which is not tried again until a refresh. */
  private following = false;

  readonly onDidChangeTreeData = this.changed.event;

  constructor(private readonly session: Session) {
    this.view = session.view('headroom.nodes', this);
    session.own(this.view.onDidChangeVisibility(() => this.refresh()));
    session.own(this.view.onDidCollapseElement(({ element }) => this.inventory?.setOpen(element.node, false)));
    session.own(this.view.onDidExpandElement(({ element }) => this.inventory?.setOpen(element.node, true)));
    session.own(session.onDidChange(() => this.refresh()));
  }

  getChildren(row?: NodeRow): NodeRow[] {
    if (row) {
      this.inventory?.setOpen(row.node, true);
      return row.children ?? [];
    }
    if (!this.following) this.follow();
    return this.rows;
  }

  getTreeItem({ context, children, look: { id, icon, color, ...look } }: NodeRow): vscode.TreeItem {
    const expanded = children && this.rows.length <= MOST_NODES_EXPANDED;
    return treeItem({ ...look, id: `${context}/${id}` }, [icon, color], expanded);
  }

  /** Starts afresh, once the editor asks for the rows again. */
  refresh(): void {
    this.stop();
    this.changed.fire(undefined);
  }

  dispose(): void {
    this.stop();
    this.changed.dispose();
  }

  private stop(): void {
    this.inventory?.close();
    clearTimeout(this.timer);
    [this.inventory, this.timer, this.following, this.rows] = [undefined, undefined, false, []];
  }

  private follow(): void {
    this.following = true;
    try {
      const connection = this.session.connect();
      this.view.description = connection.context;
      setMessage(this.view, 'Loading…');
      this.inventory = new Inventory(connection, () => (this.timer ??= setTimeout(() => this.redraw(), REDRAW_DELAY)));
    } catch (error) {
      this.view.description = undefined;
      setMessage(this.view, messageOf(error));
    }
  }

  private redraw(): void {
    this.timer = undefined;
    if (!this.inventory) return;
    const { inventory } = this;
    const { nodes, fault, connection } = inventory;
    const empty = nodes?.length === 0 ? 'This cluster has no nodes.' : undefined;
    setMessage(this.view, fault ? `${nodes ? 'This is out of date. ' : ''}${fault.message}` : empty);
    const rows = (nodes ?? []).map((node, _, all) =>
      nodeRow(connection.context, node, all.length, inventory.podsOn(node.metadata.name)),
    );
    if (JSON.stringify(rows) === JSON.stringify(this.rows)) return;
    this.rows = rows;
    this.changed.fire(undefined);
  }
}
