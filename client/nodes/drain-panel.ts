// The editor tabs that show plans and drains: one for each set of nodes.
import * as vscode from 'vscode';
import type { Subject } from '../../cluster/drain';
import { formatList } from '../../core/base';
import type { Host } from '../host';
import { openPage, type Page } from '../shared';
import type { Button, DrainPage } from './page/messages';

export type Buttons = Partial<Record<Button, () => unknown>>;

type Tab = Page<DrainPage> & { buttons?: Buttons; page?: DrainPage };

const keyOf = ({ context, nodes, verb = 'Drain' }: Subject): string => JSON.stringify([context, nodes, verb]);

export class DrainPanels {
  private readonly tabs = new Map<string, Tab>();

  constructor(private readonly host: Host) {}

  show(subject: Subject, page: DrainPage, buttons: Buttons = {}): void {
    (this.tabs.get(keyOf(subject)) ?? this.open(subject)).panel.reveal(undefined, true);
    this.update(subject, page, buttons);
  }

  /** Does nothing if the tab is not open. Closing it does not end a drain. */
  update(subject: Subject, page: DrainPage, buttons: Buttons = {}): void {
    const tab = this.tabs.get(keyOf(subject));
    if (!tab) return;
    tab.buttons = Object.fromEntries(page.buttons.map(({ id }) => [id, buttons[id]]));
    tab.page = page;
    tab.show(page);
  }

  /** Undefined once the tab has been closed, or has been given another page. */
  isVisible(subject: Subject, page: DrainPage): boolean | undefined {
    const tab = this.tabs.get(keyOf(subject));
    return tab?.page === page ? tab.panel.visible : undefined;
  }

  close(subject: Subject): void {
    this.tabs.get(keyOf(subject))?.panel.dispose();
  }

  private open(subject: Subject): Tab {
    const title = `${subject.verb ?? 'Drain'} ${formatList(subject.nodes, 2)}`;
    const where = { title, viewColumn: vscode.ViewColumn.Active, preserveFocus: true };
    const tab: Tab = openPage(this.host, 'nodes', where, (button: Button) => tab.buttons?.[button]?.());
    this.tabs.set(keyOf(subject), tab);
    tab.panel.onDidDispose(() => this.tabs.delete(keyOf(subject)));
    return tab;
  }
}
