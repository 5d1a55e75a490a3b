import * as vscode from 'vscode';
import type { Inspector } from '../../cluster/inspect/inspector';
import { hasEnded } from '../../cluster/inspect/pod';
import { messageOf } from '../../cluster/kube/errors';
import { sleep } from '../../cluster/kube/time';
import { loadPage } from '../shared/webview';
import { reportOf } from './markdown';
import type { Action, View } from './page/messages';
import { inspectionView } from './view';

const PANEL_TYPE = 'headroom.inspect';
const INTERVAL = 2000;

/** Shows a view of a pod or of a text. */
export class InspectPanel {
  readonly panel: vscode.WebviewPanel;
  private onExec?: () => void;

  constructor(
    extensionUri: vscode.Uri,
    title: string,
    column: vscode.ViewColumn,
    private view: View,
  ) {
    this.panel = vscode.window.createWebviewPanel(PANEL_TYPE, title, column, { enableFindWidget: true });
    this.panel.webview.onDidReceiveMessage((action: Action) => {
      // The page is loaded afresh each time that it comes back into view.
      if (action === 'ready') this.show(this.view);
      else if (action === 'copy') void this.copyReport();
      else if (action === 'exec') this.onExec?.();
    });
    loadPage(this.panel.webview, extensionUri, 'inspect');
  }

  show(view: View): void {
    this.view = view;
    void this.panel.webview.postMessage(view);
  }

  async copyReport(): Promise<string> {
    const report = reportOf(this.view);
    await vscode.env.clipboard.writeText(report);
    vscode.window.setStatusBarMessage('Copied the report as Markdown', 4000);
    return report;
  }

  /** Samples for as long as the panel is visible and the pod is alive. `policy` is asked before each sample. */
  follow(inspector: Inspector, policy: () => Inspector['options']['exec']): void {
    let sampling: AbortController | undefined;
    let [allowed, over] = [false, false];
    this.onExec = () => (allowed = true);

    const sample = async (signal: AbortSignal): Promise<void> => {
      while (!over) {
        const began = Date.now();
        inspector.options.exec = allowed && policy() === 'measured' ? 'unmeasured' : policy();
        const inspection = await inspector.refresh(signal);
        signal.throwIfAborted();
        this.show(inspectionView(inspection));
        const { pod, gone, stale } = inspection;
        // A pod that is being deleted ends a moment before it goes.
        over = gone || (hasEnded(pod) && !pod.metadata.deletionTimestamp && !stale);
        await sleep(Math.max(INTERVAL / 4, began + INTERVAL - Date.now()), signal);
      }
    };
    const pause = (): void => {
      sampling?.abort();
      sampling = undefined;
    };
    const adjust = (): void => {
      if (!this.panel.visible) {
        pause();
        if (!over) this.view = inspectionView(inspector.current('Sampling paused while the panel was hidden.'));
      } else if (!sampling) {
        const { signal } = (sampling = new AbortController());
        sample(signal).catch((error) => {
          if (!signal.aborted) this.show({ ...this.view, banner: `Sampling has stopped: ${messageOf(error)}` });
        });
      }
    };
    this.panel.onDidChangeViewState(adjust);
    this.panel.onDidDispose(pause);
    adjust();
  }
}
