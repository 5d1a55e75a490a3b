// Puts the verdicts about watched runs on the step or template that caused them.
import * as vscode from 'vscode';
import { bannerOf, containerView, RunMonitor, type Verdict } from '../../cluster/inspect';
import type { WatchedRun } from '../../cluster/runs';
import { groupBy, plural } from '../../core/base';
import type { Place, RunPart } from '../../core/protocol';
import type { Host } from '../host';
import { LANGUAGES, rangeOf } from '../shared';
import { figureLine, inert, verdictDetails } from './markdown';

interface Mark {
  uri: string;
  range: vscode.Range;
  /** One verdict, for each pod of a matrix, a loop or a series of attempts. The worst and newest is first. */
  verdicts: Verdict[];
}

interface Followed {
  watched: WatchedRun;
  monitor: RunMonitor;
  marks: Mark[];
  /** Tells the latest placing from one that it has overtaken. */
  turn: number;
}

const SEVERITIES = {
  error: vscode.DiagnosticSeverity.Error,
  warning: vscode.DiagnosticSeverity.Warning,
  info: vscode.DiagnosticSeverity.Information,
};
const AFTER_TYPING = 400;

export class LiveDiagnostics implements vscode.Disposable {
  private readonly runs = new Map<string, Followed>();
  private readonly collection = vscode.languages.createDiagnosticCollection('headroom-live');
  private readonly subscriptions: vscode.Disposable[];
  private typing?: NodeJS.Timeout;

  constructor(private readonly host: Host) {
    this.subscriptions = [
      this.collection,
      vscode.languages.registerHoverProvider([{ scheme: 'file' }, { scheme: 'untitled' }], {
        provideHover: (document, position) => this.hover(document.uri.toString(), position),
      }),
      vscode.workspace.onDidChangeTextDocument(({ document }) => this.edited(document)),
      vscode.workspace.onDidCloseTextDocument((document) => this.edited(document)),
    ];
  }

  follow(watched: WatchedRun): void {
    if (this.runs.has(watched.uid)) return;
    const monitor = new RunMonitor(watched, () => void this.place(followed));
    const followed: Followed = { watched, monitor, marks: [], turn: 0 };
    this.runs.set(watched.uid, followed);
  }

  recheck(uid: string): void {
    this.runs.get(uid)?.monitor.recheck();
  }

  drop(uid: string): void {
    this.runs.get(uid)?.monitor.dispose();
    if (this.runs.delete(uid)) this.publish();
  }

  dispose(): void {
    clearTimeout(this.typing);
    for (const { monitor } of this.runs.values()) monitor.dispose();
    this.runs.clear();
    for (const subscription of this.subscriptions) subscription.dispose();
  }

  private edited({ languageId }: vscode.TextDocument): void {
    if (!this.runs.size || !LANGUAGES.includes(languageId)) return;
    clearTimeout(this.typing);
    this.typing = setTimeout(() => this.runs.forEach((followed) => void this.place(followed)), AFTER_TYPING);
  }

  private async place(followed: Followed): Promise<void> {
    const { watched, monitor } = followed;
    const turn = ++followed.turn;
    const groups = groupBy(monitor.verdicts().sort(worstAndNewest), ({ finding, part: { work, step } }) =>
      [finding.id, work?.owner, work?.template, step].join('/'),
    );
    const locate = (part: RunPart): Promise<Place | null> =>
      // A language server that is restarting has no places to give. The next look asks again.
      this.host.request('headroom/locate', { ...part, uri: watched.uri }).catch(() => null);
    const marks = await Promise.all(
      [...groups.values()].map(async (verdicts): Promise<Mark[]> => {
        const place = await locate(verdicts[0]!.part);
        return place ? [{ uri: vscode.Uri.parse(place.uri).toString(), range: rangeOf(place.range), verdicts }] : [];
      }),
    );
    if (turn !== followed.turn || this.runs.get(watched.uid) !== followed) return;
    followed.marks = marks.flat();
    this.publish();
  }

  private marks(): Mark[] {
    return [...this.runs.values()].flatMap(({ marks }) => marks);
  }

  private publish(): void {
    const byFile = groupBy(this.marks(), ({ uri }) => uri);
    const cleared: [vscode.Uri, undefined][] = [];
    this.collection.forEach((uri) => cleared.push([uri, undefined]));
    const entries = [...byFile].map(([uri, marks]): [vscode.Uri, vscode.Diagnostic[]] => [
      vscode.Uri.parse(uri),
      marks.map(diagnosticOf),
    ]);
    this.collection.set([...cleared, ...entries]);
  }

  private hover(uri: string, position: vscode.Position): vscode.Hover | undefined {
    const marks = this.marks().filter((mark) => mark.uri === uri && mark.range.contains(position));
    const byPod = groupBy(
      marks.map(({ verdicts }) => verdicts[0]!),
      ({ inspection }) => inspection.pod.metadata.uid,
    );
    return marks[0] && new vscode.Hover([...byPod.values()].map(hoverOf), marks[0].range);
  }
}

const worstAndNewest = (a: Verdict, b: Verdict): number =>
  SEVERITIES[a.finding.severity] - SEVERITIES[b.finding.severity] ||
  b.inspection.pod.metadata.creationTimestamp.localeCompare(a.inspection.pod.metadata.creationTimestamp);

function diagnosticOf({ range, verdicts }: Mark): vscode.Diagnostic {
  const { finding, inspection } = verdicts[0]!;
  const others = new Set(verdicts.map((verdict) => verdict.inspection.pod.metadata.uid)).size - 1;
  const where = `Pod ${inspection.pod.metadata.name}${others ? ` and ${plural(others, 'other')}` : ''}`;
  const message = `${where}${inspection.gone ? ' (deleted)' : inspection.stale ? ' (not current)' : ''}: ${finding.message}`;
  const diagnostic = new vscode.Diagnostic(range, message, SEVERITIES[finding.severity]);
  return Object.assign(diagnostic, { source: 'headroom', code: finding.id });
}

/** `verdicts` are about one pod. */
function hoverOf(verdicts: Verdict[]): vscode.MarkdownString {
  const { inspection } = verdicts[0]!;
  const { context, pod, containers, gone } = inspection;
  const { namespace, name } = pod.metadata;
  const banner = bannerOf(inspection);
  const measured = containers.filter(
    ({ name, figures }) => figures.sources.length && verdicts.some(({ finding }) => finding.container === name),
  );
  // Parentheses in a context's name would end the link.
  const target = encodeURIComponent(JSON.stringify([{ context, namespace, name }])).replace(
    /[()]/g,
    (mark) => `%${mark.charCodeAt(0).toString(16)}`,
  );
  const blocks = [
    `**${inert(name)}** on ${inert(context)}${gone ? '' : ` · [Inspect pod](command:headroom.inspectPod?${target})`}`,
    banner && inert(banner),
    ...measured.map((container) => figureLine(containerView(container, inspection))),
    ...verdicts.flatMap(({ finding }) => verdictDetails(finding)),
  ];
  const markdown = new vscode.MarkdownString(blocks.filter(Boolean).join('\n\n'));
  markdown.isTrusted = { enabledCommands: ['headroom.inspectPod'] };
  return markdown;
}
