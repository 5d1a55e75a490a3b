// The editor tabs that show plans and drains: one for each set of nodes.
import * as vscode from 'vscode';
import { enumerate } from '../../cluster/runs/words';
import { loadPage } from '../shared/webview';
import type { Subject } from './drain-view';
import type { Button, DrainPage, FromPage } from './page/messages';

export type Buttons = Partial<Record<Button, () => unknown>>;

interface Tab {
  panel: vscode.WebviewPanel;
  page?: DrainPage;
  buttons: Buttons;
}

const keyOf = ({ context, nodes, verb = 'Drain' }: Subject): string => JSON.stringify([context, nodes, verb]);

export class DrainPanels {
  private readonly tabs = new Map<string, Tab>();

  constructor(private readonly extensionUri: vscode.Uri) {}

  show(subject: Subject, page: DrainPage, buttons: Buttons = {}): void {
    (this.tabs.get(keyOf(subject)) ?? this.open(subject)).panel.reveal(undefined, true);
    this.update(subject, page, buttons);
  }

  /** Does nothing if the tab is not open. Closing it does not end a drain. */
  update(subject: Subject, page: DrainPage, buttons: Buttons = {}): void {
    const tab = this.tabs.get(keyOf(subject));
    if (!tab) return;
    Object.assign(tab, { page, buttons });
    void tab.panel.webview.postMessage(page);
  }

  close(subject: Subject): void {
    this.tabs.get(keyOf(subject))?.panel.dispose();
  }

  dispose(): void {
    for (const { panel } of this.tabs.values()) panel.dispose();
  }

  private open(subject: Subject): Tab {
    const where = { viewColumn: vscode.ViewColumn.Active, preserveFocus: true };
    const title = `${subject.verb ?? 'Drain'} ${enumerate(subject.nodes, 2)}`;
    const panel = vscode.window.createWebviewPanel('headroom.drain', title, where, {
      enableFindWidget: true,
    });
    const tab: Tab = { panel, buttons: {} };
    this.tabs.set(keyOf(subject), tab);
    panel.onDidDispose(() => this.tabs.delete(keyOf(subject)));
    panel.webview.onDidReceiveMessage((message: FromPage) => {
      // A page that was hidden has been unloaded, and asks again.
      if (message === 'ready') void panel.webview.postMessage(tab.page);
      else if (tab.page?.buttons.some(({ id }) => id === message)) tab.buttons[message]?.();
    });
    loadPage(panel.webview, this.extensionUri, 'nodes');
    return tab;
  }
}
