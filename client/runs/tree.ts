// Shows the rows, and redraws only those that have changed.
import * as vscode from 'vscode';
import type { RunStore } from '../../cluster/runs';
import { messageOf } from '../../core/base';
import { completeStep, setMessage, treeItem } from '../shared';
import type { Session } from '../shared/session';
import { PAGE_SIZE, pageOf, REMEDIES, type Page } from './list';
import type { Icon, Row } from './rows';

const ICONS: Record<Icon, [string, string?]> = {
  pending: ['circle-large-outline'],
  running: ['play-circle', 'charts.blue'],
  succeeded: ['pass', 'testing.iconPassed'],
  failed: ['error', 'testing.iconFailed'],
  cut: ['stop-circle', 'testing.iconFailed'],
  skipped: ['circle-slash', 'disabledForeground'],
  unknown: ['question'],
  warning: ['warning', 'list.warningForeground'],
  note: ['info'],
  heading: ['eye', 'descriptionForeground'],
  action: ['arrow-right'],
};

const REDRAW_MS = 50;
/** A glance at another view should not cost a new list of the whole namespace. */
const LINGER_MS = 60_000;

export class RunsTree implements vscode.TreeDataProvider<Row> {
  private readonly changed = new vscode.EventEmitter<Row[] | undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view: vscode.TreeView<Row>;
  private readonly expanded = new Set<string>();
  private bound?: { store: RunStore; release(): void };
  private page: Page = { rows: [], runs: new Map() };
  private limit = PAGE_SIZE;
  private empty = false;
  private redraw?: NodeJS.Timeout;
  private linger?: NodeJS.Timeout;

  constructor(private readonly session: Session) {
    this.view = session.view('headroom.runs', this);
    this.view.onDidChangeVisibility(() => this.followVisibility());
    this.view.onDidExpandElement(({ element }) => this.opened(element));
    this.view.onDidCollapseElement(({ element }) => this.expanded.delete(element.id));
    session.onDidChange(() => (this.bound || this.view.visible) && this.bind());
    session.watched.onDidChange(() => this.schedule());
  }

  getChildren(row?: Row): Row[] {
    if (row) return row.children?.() ?? [];
    // After a fault, only a person's retry binds again: this is also called to show that fault.
    if (!this.bound && !this.page.message) this.bind();
    return this.page.rows;
  }

  getParent(): undefined {
    // Only runs are ever revealed.
    return undefined;
  }

  getTreeItem(row: Row): vscode.TreeItem {
    const { id, label, description, tooltip } = row;
    const command = row.command ? { command: row.command, title: label, arguments: [row] } : undefined;
    const item = { id, label, description, tooltip, command, contextValue: row.tags?.join(' ') };
    return treeItem(item, ICONS[row.icon], row.children && !!row.expanded);
  }

  async reveal(uid: string): Promise<void> {
    // A redraw at the same moment can lose the request to expand, so a new row is also drawn open.
    this.expanded.add(uid);
    this.bind();
    const row = this.page.rows.find(({ id }) => id === uid);
    if (row) await this.view.reveal(row, { expand: true });
  }

  showMore(): void {
    this.limit += PAGE_SIZE;
    this.draw();
  }

  reconnect(): void {
    this.bind();
    const stores = [this.bound, ...this.session.watched.all()].flatMap((holder) => holder?.store ?? []);
    for (const store of new Set(stores)) store.restart();
  }

  dispose(): void {
    clearTimeout(this.linger);
    this.unbind();
    this.changed.dispose();
  }

  private followVisibility(): void {
    clearTimeout(this.linger);
    if (this.view.visible) this.bind();
    else this.linger = setTimeout(() => this.unbind(), LINGER_MS);
  }

  private bind(): void {
    if (!vscode.workspace.isTrusted) return;
    try {
      const { context, namespace } = this.session.current();
      const store = this.session.runs(this.session.connect(context), namespace);
      if (store !== this.bound?.store) {
        this.unbind();
        const stop = store.listen(() => this.schedule());
        const ticks = setInterval(() => this.view.visible && this.draw(), 1000);
        this.bound = { store, release: () => (stop(), clearInterval(ticks)) };
        this.limit = PAGE_SIZE;
        this.view.description = `${context} / ${namespace}`;
      }
      this.draw();
    } catch (error) {
      this.unbind();
      this.show({ rows: REMEDIES, runs: new Map(), message: messageOf(error) });
    }
  }

  private unbind(): void {
    this.bound?.release();
    this.bound = undefined;
  }

  private opened({ id, tags }: Row): void {
    const run = this.page.runs.get(id);
    if (!run || !this.bound) return;
    this.expanded.add(id);
    if (!tags?.includes('watched')) this.session.watched.add(this.bound.store, run);
    this.schedule();
  }

  private schedule(): void {
    this.redraw ??= setTimeout(() => {
      this.redraw = undefined;
      if (this.view.visible) this.draw();
    }, REDRAW_MS);
  }

  private draw(): void {
    if (!this.bound) return;
    const { store } = this.bound;
    const { expanded, limit } = this;
    const page = pageOf({ store, watched: this.session.watched, expanded, limit, now: Date.now() });
    if (store.loaded) completeStep('run');
    const empty = store.loaded && !page.rows.length;
    if (empty !== this.empty)
      void vscode.commands.executeCommand('setContext', 'headroom.noRuns', (this.empty = empty));
    this.show(page);
  }

  private show(page: Page): void {
    const before = this.page;
    if (page.message !== before.message) setMessage(this.view, page.message);
    const sameRows =
      page.rows.length === before.rows.length && page.rows.every(({ id }, at) => id === before.rows[at]?.id);
    const differs = (old: Row, row: Row): boolean =>
      page.runs.get(row.id) !== before.runs.get(row.id) ||
      // The clocks of its tasks tick even when its own text does not change.
      (this.expanded.has(row.id) && !!row.tags?.includes('active')) ||
      JSON.stringify(old) !== JSON.stringify(row);

    // The editor knows a row by its identity, so a row that stays is updated in place.
    const known = new Map(before.rows.map((row) => [row.id, row]));
    const changed: Row[] = [];
    const rows = page.rows.map((row) => {
      const old = known.get(row.id);
      if (old && differs(old, row)) changed.push(old);
      return old ? Object.assign(old, row) : row;
    });
    this.page = { ...page, rows };
    if (!sameRows || changed.length) this.changed.fire(sameRows ? changed : undefined);
  }
}
