/** Hosts the timeline page, for a file or for a run on a cluster. */
import * as vscode from 'vscode';
import { messageOf } from '../../core/base';
import type { Timeline } from '../../core/protocol';
import type { Host, LiveTimeline } from '../host';
import { openPage, reveal, tell, type Page } from '../shared';
import type { FromPage, Picture } from './page/messages';

/** Long enough that a burst of keys is drawn once. */
const REDRAW_DELAY = 150;

/** Its `show` changes some of what is shown. */
function createPanel(host: Host, title: string, onChoose?: (id: string) => void): Page<Picture> {
  const where = { title, viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
  const page = openPage(host, 'timeline', where, (message: Exclude<FromPage, 'ready'>) =>
    message.type === 'choose' ? onChoose?.(message.id) : reveal(message.place),
  );
  let picture: Picture = {};
  return { ...page, show: (changes) => page.show((picture = { ...picture, notice: undefined, ...changes })) };
}

export function registerTimeline(host: Host): void {
  let page: Page<Picture> | undefined;
  let wanted: { uri: string; id?: string; line?: number } | undefined;
  let timer: NodeJS.Timeout | undefined;

  async function draw(): Promise<void> {
    const asked = wanted;
    if (!page || !asked) return;
    const result = await host.request('headroom/timeline', asked).catch(() => null);
    if (asked !== wanted) return;
    if (result) asked.id = result.id;
    const missing = asked.id
      ? 'The file cannot be read at the moment. This is how it last stood.'
      : 'This file holds no Tekton or Argo Workflows resource with a time budget.';
    page?.show(result ?? (asked.id ? { notice: missing } : { timeline: undefined, notice: missing }));
  }

  function redraw(): void {
    clearTimeout(timer);
    if (page) timer = setTimeout(() => void draw(), REDRAW_DELAY);
  }

  async function show(given?: vscode.Uri | { uri?: string; line?: number }): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    const { uri = editor?.document.uri.toString(), line } =
      given instanceof vscode.Uri ? { uri: given.toString(), line: undefined } : (given ?? {});
    if (!uri) return void tell('Open a Tekton or Argo Workflows file first.');
    await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
    wanted = { uri, line: line ?? (editor?.document.uri.toString() === uri ? editor.selection.active.line : 0) };
    if (!page) {
      page = createPanel(host, 'Budget timeline', (id) => {
        wanted &&= { ...wanted, id };
        void draw();
      });
      page.panel.onDidDispose(() => (page = undefined));
    }
    page.panel.reveal(undefined, true);
    await draw();
  }

  host.context.subscriptions.push(
    vscode.commands.registerCommand('headroom.showTimeline', show),
    vscode.workspace.onDidChangeTextDocument(({ document }) => document.uri.scheme !== 'output' && redraw()),
    vscode.workspace.onDidChangeConfiguration(redraw),
    vscode.languages.onDidChangeDiagnostics(redraw),
  );
}

export function openLiveTimeline(host: Host, title: string): LiveTimeline {
  const page = createPanel(host, title);
  let budget: { definitions: string; timeline: Promise<Timeline | null> } | undefined;
  let latest = 0;
  return {
    onDidClose: page.panel.onDidDispose,
    async update(run, attempts, stale) {
      const turn = ++latest;
      // The budget changes only with the definitions, while the attempts grow each second.
      if (budget?.definitions !== run.definitions)
        budget = { ...run, timeline: host.request('headroom/timelineOf', run) };
      try {
        const timeline = (await budget.timeline) ?? undefined;
        const notice = stale ?? (timeline ? undefined : 'This run has no budget to draw.');
        if (turn === latest) page.show({ timeline, attempts, notice });
      } catch (error) {
        // The next update asks again.
        budget = undefined;
        page.show({ notice: messageOf(error) });
      }
    },
  };
}
