// The drains that are under way, and the ways back to their pages once a tab has been closed.
import * as vscode from 'vscode';
import type { Subject } from '../../cluster/drain';
import { formatList } from '../../core/base';
import { answer, noIcons, tell } from '../shared';
import type { Buttons, DrainPanels } from './drain-panel';
import type { DrainPage } from './page/messages';

export interface RunningDrain {
  update(page: DrainPage, buttons: Buttons): void;
}

export class RunningDrains {
  /** Each with what its page last showed. */
  private readonly drains = new Map<Subject, [DrainPage, Buttons] | undefined>();
  private readonly status = vscode.window.createStatusBarItem('headroom.drain', vscode.StatusBarAlignment.Left);

  constructor(private readonly panels: DrainPanels) {
    Object.assign(this.status, { name: 'Headroom Drain', command: 'headroom.showDrain', tooltip: 'Show the drain' });
  }

  async during<T>(subject: Subject, work: (view: RunningDrain) => Promise<T>): Promise<T> {
    this.drains.set(subject, undefined);
    this.redraw();
    try {
      return await work({
        update: (...shown) => {
          this.drains.set(subject, shown);
          this.panels.update(subject, ...shown);
        },
      });
    } finally {
      this.drains.delete(subject);
      this.redraw();
    }
  }

  /** Throws if one of the nodes is being drained. With `show`, the user is taken to that drain instead of an error. */
  refuse({ context, nodes }: Subject, show: boolean): void {
    for (const other of this.drains.keys()) {
      const node = other.context === context && nodes.find((name) => other.nodes.includes(name));
      if (!node) continue;
      const message = `${node} is already being drained. Wait for that drain, or cancel it.`;
      if (!show) throw new Error(message);
      this.show(other);
      if (nodes.some((name) => !other.nodes.includes(name))) void tell(message);
      throw new vscode.CancellationError();
    }
  }

  async choose(): Promise<void> {
    const items = [...this.drains.keys()].map((subject) => ({
      label: noIcons(formatList(subject.nodes)),
      description: noIcons(subject.context),
      subject,
    }));
    if (!items[0]) return void tell('No drain is running in this window.');
    const options = { title: 'Show a drain', ignoreFocusOut: true };
    const picked = items[1] ? await answer(vscode.window.showQuickPick(items, options)) : items[0];
    this.show(picked.subject);
  }

  dispose(): void {
    this.status.dispose();
  }

  private show(subject: Subject): void {
    const shown = this.drains.get(subject);
    if (shown) this.panels.show(subject, ...shown);
  }

  private redraw(): void {
    const nodes = [...this.drains.keys()].flatMap((subject) => subject.nodes);
    this.status.text = `$(sync~spin) Draining ${noIcons(formatList(nodes, 2))}`;
    this.status[nodes.length ? 'show' : 'hide']();
  }
}
