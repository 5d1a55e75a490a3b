import * as vscode from 'vscode';
import { inspectionView, type Inspector } from '../../cluster/inspect';
import { sleep } from '../../cluster/kube';
import type { ExecPolicy } from '../../core/arguments';
import { hasEnded, messageOf } from '../../core/base';
import type { Host } from '../host';
import { openPage, type Page } from '../shared';
import { reportOf } from './markdown';
import type { Action, View } from './page/messages';

const INTERVAL = 2000;

/** Shows a view of a pod or of a text. */
export class InspectPanel {
  readonly panel: vscode.WebviewPanel;
  private readonly page: Page<View>;
  private onExec?: () => void;

  constructor(
    host: Host,
    title: string,
    viewColumn: vscode.ViewColumn,
    private view: View,
  ) {
    this.page = openPage(host, 'inspect', { title, viewColumn }, (action: Action) =>
      action === 'copy' ? this.copyReport() : this.onExec?.(),
    );
    this.panel = this.page.panel;
    this.show(view);
  }

  show(view: View): void {
    this.view = view;
    this.page.show(view);
  }

  async copyReport(): Promise<string> {
    const report = reportOf(this.view);
    await vscode.env.clipboard.writeText(report);
    vscode.window.setStatusBarMessage('Copied the report as Markdown', 4000);
    return report;
  }

  /** Samples for as long as the panel is visible and the pod is alive. `policy` is asked before each sample. */
  follow(inspector: Inspector, policy: () => ExecPolicy): void {
    let sampling: AbortController | undefined;
    let [allowed, over] = [false, false];
    this.onExec = () => (allowed = true);
    // A watch costs the container nothing, so it goes on while the panel is hidden.
    const unfollow = inspector.follow();

    const sample = async (signal: AbortSignal): Promise<void> => {
      while (!over) {
        const began = Date.now();
        inspector.exec = allowed && policy() === 'measured' ? 'unmeasured' : policy();
        const inspection = await inspector.refresh(signal);
        signal.throwIfAborted();
        this.show(inspectionView(inspection));
        const { pod, gone, stale } = inspection;
        // A pod that is being deleted ends a moment before it goes.
        over = gone || (hasEnded(pod) && !pod.metadata.deletionTimestamp && !stale);
        await sleep(Math.max(INTERVAL / 4, began + INTERVAL - Date.now()), signal);
      }
      unfollow();
    };
    const pause = (): void => {
      sampling?.abort();
      sampling = undefined;
    };
    const adjust = (): void => {
      if (!this.panel.visible) {
        pause();
        if (!over) this.show(inspectionView(inspector.current('Sampling paused while the panel was hidden.')));
      } else if (!sampling) {
        const { signal } = (sampling = new AbortController());
        sample(signal).catch((error) => {
          if (!signal.aborted) this.show({ ...this.view, banner: `Sampling has stopped: ${messageOf(error)}` });
        });
      }
    };
    this.panel.onDidChangeViewState(adjust);
    this.panel.onDidDispose(() => (pause(), unfollow()));
    adjust();
  }
}
