import * as vscode from 'vscode';
import type { WatchedRun } from '../../cluster/runs';
import { clusterSource, reportOn } from '../../cluster/why';
import type { Place } from '../../core/protocol';
import { explainRun, refOf, type RunReport } from '../../core/run';
import { briefly, mayPrompt, openPage, reveal, showError, tell, warn } from '../shared';
import type { Session } from '../shared/session';
import { findRun, type Found } from './find';
import type { Link } from './page/messages';
import type { Services } from './services';

export function registerExplain({ session }: Services): void {
  const pages = new Map<string, vscode.WebviewPanel>();
  session.command('headroom.explainRun', async (args): Promise<RunReport> => {
    const found = await findRun(session, args, { purpose: 'explain', remembered: true });
    const { uid, name } = found.run.state;
    const { report, place } = await readReport(session, found);
    if (!mayPrompt(args)) return report;

    const where = { title: `Why: ${name}`, viewColumn: vscode.ViewColumn.Active };
    const page = openPage(session.host, 'runs', where, (link: Link) => follow(link, found, report, place));
    pages.get(uid)?.dispose();
    pages.set(uid, page.panel);
    page.panel.onDidDispose(() => pages.delete(uid));
    page.show(report);
    return report;
  });
}

async function readReport(session: Session, { connection, run }: Found): Promise<{ report: RunReport; place?: Place }> {
  const watched = session.watched.get(run.state.uid);
  const { report, part } = await briefly(`Reading the evidence about ${run.state.name}`, (signal) => {
    const source = clusterSource(connection, signal);
    // The children of a deleted run went with it.
    const kept = { ...source, children: () => Promise.resolve(run.children) };
    return reportOn(watched?.deleted ? kept : source, run.object);
  });
  const place =
    part && (await session.host.request('headroom/locate', { ...part, uri: watched?.uri }).catch(() => null));
  if (!place) return { report };
  const { line, character } = place.range.start;
  const file = vscode.workspace.asRelativePath(vscode.Uri.parse(place.uri));
  return { report: { ...report, location: { file, line: line + 1, column: character + 1, what: place.what } }, place };
}

function follow(link: Link, { connection: { context }, run }: Found, { evidence }: RunReport, place?: Place): unknown {
  const ref = { context, ...refOf(run.object) };
  const { pod, container } = evidence ?? {};
  const { executeCommand } = vscode.commands;
  switch (link) {
    case 'file':
      return place && reveal(place);
    case 'log':
      return executeCommand('headroom.showLogs', { ...ref, pod, container });
    case 'pod':
      return executeCommand('headroom.inspectPod', { context, namespace: ref.namespace, name: pod });
    case 'timeline':
      return executeCommand('headroom.showRunTimeline', ref);
    case 'refresh':
      return executeCommand('headroom.explainRun', ref);
  }
}

/** Says how a run ended, once it has. A stop reports its own result. */
export function announceEnd({ session, tree }: Services, target: WatchedRun): void {
  const listener = session.watched.onDidChange(({ type, watched }) => {
    if (watched !== target || type === 'added' || type === 'changed') return;
    listener.dispose();
    if (type === 'dismissed') return;
    const { state } = watched.run;
    const explanation = explainRun(watched.run);
    if (!explanation && watched.deleted) void warn(`${state.name} was deleted before it ended.`);
    if (!explanation || explanation.ending === 'stop') return;
    const message = `${state.name}: ${explanation.lines.join(' ')}`;
    // A button also makes the notification open at its full height.
    const offers = ['Explain', ...(watched.deleted ? [] : ['Show Run'])];
    const shown = explanation.ending === 'succeeded' ? tell(message) : warn(message, ...offers);
    void Promise.resolve(shown)
      .then((pressed) => {
        const ref = { context: watched.context, ...refOf(watched.run.object) };
        if (pressed === 'Explain') return vscode.commands.executeCommand('headroom.explainRun', ref);
        return pressed && tree.reveal(state.uid);
      })
      .catch(showError);
  });
}
