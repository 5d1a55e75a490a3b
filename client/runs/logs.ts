// Logs are read-only documents, so that they can be searched and saved, and nothing in them acts on a terminal.
import * as vscode from 'vscode';
import { sleep } from '../../cluster/kube';
import type { Log } from '../../cluster/logs/log';
import { logText } from '../../cluster/logs/text';
import type { WatchedRun } from '../../cluster/runs';
import { allTasks, isActive, type RunState } from '../../core/run';
import { answer, argumentsOf, mayPrompt, noIcons, optionalText, withCancel, type Arguments } from '../shared';
import { findRun } from './find';
import type { Services } from './services';

const SCHEME = 'headroom-log';
const REDRAW_MS = 250;
const WAIT_FOR_POD_MINUTES = 10;

export function registerLogs({ session, logs }: Services): void {
  const open = new Map<string, { log: Log; close(): void }>();
  const changed = session.own(new vscode.EventEmitter<vscode.Uri>());
  const provider: vscode.TextDocumentContentProvider = {
    onDidChange: changed.event,
    provideTextDocumentContent: (uri) => {
      const reader = open.get(uri.toString());
      return reader ? logText(reader.log) : '[Headroom] Open this log again from the Runs view.\n';
    },
  };
  session.own(vscode.workspace.registerTextDocumentContentProvider(SCHEME, provider));
  session.own(vscode.workspace.onDidChangeTextDocument(keepEndInView));
  // Tabs, because the editor holds on to a document for minutes after its tab is closed.
  session.own(
    vscode.window.tabGroups.onDidChangeTabs(({ closed }) => {
      const remaining = new Set(vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs.map(uriOf)));
      for (const key of closed.map(uriOf).filter((key) => !remaining.has(key))) {
        open.get(key)?.close();
        open.delete(key);
      }
    }),
  );

  session.command('headroom.showLogs', async (args): Promise<{ uri: string }> => {
    const found = await findRun(session, args, { purpose: 'read', remembered: true });
    const { uid, namespace } = found.run.state;
    const watched = found.watch();
    const { pod, container } = await chooseStep(watched, args);

    const path = `/${found.connection.context.replaceAll('/', '-')}/${namespace}/${pod}/${container}.log`;
    const uri = vscode.Uri.from({ scheme: SCHEME, path, query: uid });
    if (!open.has(uri.toString())) {
      let pending: NodeJS.Timeout | undefined;
      const redraw = (): void => {
        pending ??= setTimeout(() => ((pending = undefined), changed.fire(uri)), REDRAW_MS);
      };
      open.set(uri.toString(), logs.open(found.connection, uid, { namespace, pod, container }, redraw));
      changed.fire(uri);
    }
    const editor = await vscode.window.showTextDocument(uri);
    revealEnd(editor);
    return { uri: uri.toString() };
  });
}

const uriOf = ({ input }: vscode.Tab): string => (input instanceof vscode.TabInputText ? input.uri.toString() : '');

function revealEnd(editor: vscode.TextEditor): void {
  editor.revealRange(editor.document.lineAt(editor.document.lineCount - 1).range);
}

/** Follows the output unless the reader has scrolled away from its end. */
function keepEndInView({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
  if (document.uri.scheme !== SCHEME) return;
  const added = contentChanges.reduce(
    (sum, { text, range }) => sum + text.split('\n').length - 1 - (range.end.line - range.start.line),
    0,
  );
  for (const editor of vscode.window.visibleTextEditors) {
    const lastInView = editor.visibleRanges.at(-1)?.end.line ?? 0;
    if (editor.document === document && lastInView >= document.lineCount - added - 3) revealEnd(editor);
  }
}

interface Choice extends vscode.QuickPickItem {
  pod: string;
  container: string;
}

const stepsOf = (run: RunState): Choice[] =>
  allTasks(run.tasks).flatMap(({ label, attempts }) =>
    attempts.flatMap(({ pod, steps, number }) =>
      steps.map(({ name, container, phase }) => ({
        pod: pod ?? '',
        container,
        label: noIcons(`${label} / ${name}`),
        description: attempts.length > 1 ? `attempt ${number} · ${phase}` : phase,
      })),
    ),
  );

async function chooseStep(watched: WatchedRun, args: Arguments): Promise<Pick<Choice, 'pod' | 'container'>> {
  const wanted = {
    pod: typeof args.pod === 'string' ? args.pod : optionalText(argumentsOf(args.pod), 'name'),
    container: optionalText(args, 'container'),
  };
  // Any container of one of its pods will do, such as a sidecar or Argo's `wait`.
  if (wanted.pod && wanted.container) return { pod: wanted.pod, container: wanted.container };

  const matching = (): Choice[] =>
    stepsOf(watched.run.state).filter(
      ({ pod, container }) => pod === (wanted.pod ?? pod) && container === (wanted.container ?? container),
    );
  const isEarly = (): boolean =>
    !matching().length && isActive(watched.run.state) && !watched.deleted && !watched.run.state.hidden;
  const waited = isEarly();
  const end = Date.now() + WAIT_FOR_POD_MINUTES * 60_000;
  if (waited) {
    await withCancel(`Waiting for a pod of ${watched.run.state.name}`, async (signal) => {
      while (isEarly() && Date.now() < end) await sleep(REDRAW_MS, signal);
    });
  }

  const [{ name, hidden }, choices] = [watched.run.state, matching()];
  if (!choices[0]) throw new Error(hidden ?? `${wanted.pod ?? name} has no step with a log yet.`);
  // Whoever waited wants the log from its start, and is no longer looking at a list.
  if (waited || choices.length === 1) return choices[0];
  if (!mayPrompt(args)) throw new Error(`${name} has several steps. Give "pod" and "container".`);
  return answer(vscode.window.showQuickPick(choices, { title: `Logs of ${name}`, matchOnDescription: true }));
}
