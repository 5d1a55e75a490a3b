/** The files, the names that they define, and who depends on whom. Only what a change touches is judged again. */
import { planDefinitions } from '../engines';
import { NO_HISTORY, type History } from '../history';
import type { Finding, LimitRange, Plan, Resource, Settings, StatedDefault, Tagged, Use } from '../model';
import type { ParseShell } from '../script';
import type { Span } from '../yaml';
import { analyse, onDemand, type Analysis, type Claim, type Judge } from './analysis';
import { runWithRoom } from './chosen-budget';
import { withDefaults } from './defaults';
import { readDocument, type Document } from './document';
import { combineOverlays, type Overlays } from './kustomize';
import { limitRangesFor } from './limit-ranges';
import { multimap } from './multimap';
import { othersOf } from './others';
import { ownFindings, reportFile, showsIn } from './report';
import { resolve, type Index, type Repository } from './resolve';
import { isSuppressed } from './suppression';
import { coverageOf, type Coverage } from './unchecked';

export interface Host {
  parseShell: ParseShell;
  settingsFor(path: string): Settings;
  repositoryOf(path: string): Repository | undefined;
  historyFor?(path: string): History;
}

export interface Project {
  /**
   * With no text, the file is gone. After a change `inBackground`, what it touches is judged only by `catchUp` or when
   * its own file is asked about, so that loading a repository does not judge a file again for each new neighbour.
   */
  setFile(path: string, text: string | undefined, inBackground?: boolean): void;
  /** Judges what was put off, for as long as `hasTime`. Returns whether all is done. */
  catchUp(hasTime: () => boolean): boolean;
  /** Looks at the project as it would be with these texts, and then puts it back. */
  preview<T>(texts: Map<string, string>, look: () => T): T;
  /** The plan of a run from a cluster, under the settings that apply at `path`. See `definitionsOf`. */
  planLive(definitions: string, path: string): Plan | undefined;
  historyFor(path: string): History;
  /** For when the host's answers have changed. */
  invalidate(): void;
  /** The files whose findings may have changed since this was last called. */
  takeChanged(): string[];
  documentOf(path: string): Document | undefined;
  documents(): Document[];
  /** Every analysis that reads the file: of its own resources first, then of those that refer to them. */
  analysesOf(path: string): Analysis[];
  findingsOf(path: string): Claim[];
  /** The uses of names that the file has by itself. Those across files are in its analyses. */
  usesIn(path: string): Use[];
  /** Without `isPlaced` its spans may point at nothing, and it costs no second reading. */
  coverageOf(path: string, isPlaced: boolean): Coverage;
  /** An internal error, which left the file unchecked. */
  failureOf(path: string): Error | undefined;
}

const nameKey = (kind: string, name: string | undefined): string => `${kind} ${name}`;

const tagKey = (tag: string): string => `#${tag}`;

const tagsIn = (document: Document | undefined): [key: string, Tagged][] =>
  [...(document?.resources ?? []), ...(document?.others ?? [])].flatMap(
    (one) => one.tags?.map((tag): [string, Tagged] => [tagKey(tag), one]) ?? [],
  );

const spansOf = ({ span, related, container }: Finding): Span[] => [
  span,
  ...[...related, container ?? []].flat().map((other) => other.span),
];

const resourcesOf = ({ subject, links }: Analysis): Resource[] => [
  subject,
  ...links.flatMap(({ resolution }) => resolution.target ?? resolution.candidates ?? []),
];

export function createProject(host: Host, judge: Judge): Project {
  const documents = new Map<string, Document>();
  const withRanges = new Map<string, Document>();
  const failures = new Map<string, Error>();
  const named = multimap<Resource>();
  const tagged = multimap<Tagged>();
  const analyses = new Map<Resource, { analysis: Analysis; keys: Set<string> }>();
  /** By path, name key and tag key. Lookups that failed count too, so that a new file re-checks its users. */
  const dependants = multimap<Resource>();
  const stale = new Set<Resource>();
  const backlog = new Set<Resource>();
  const changed = new Set<string>();
  const historyFor = (path: string): History => host.historyFor?.(path) ?? NO_HISTORY;
  let overlays: Overlays | undefined;
  /** By a definition's path: which of its timeouts some run leaves room for, and the files that have asked. */
  const rooms = new Map<string, { answers: Map<number, Analysis | undefined>; askers: Set<string> }>();

  /** An analysis that reads the file has come or gone. */
  function touch(key: string): void {
    if (documents.has(key)) changed.add(key);
    for (const path of rooms.get(key)?.askers ?? []) changed.add(path);
    rooms.delete(key);
  }

  function roomFor(asker: string, span: Span): Analysis | undefined {
    const room = rooms.get(span.file) ?? {
      answers: new Map<number, Analysis | undefined>(),
      askers: new Set<string>(),
    };
    if (!room.answers.has(span.start)) room.answers.set(span.start, runWithRoom(roughAnalysesOf(span.file), span));
    rooms.set(span.file, room);
    room.askers.add(asker);
    return room.answers.get(span.start);
  }

  function forget(subject: Resource, queue: Set<Resource>): void {
    for (const key of analyses.get(subject)?.keys ?? []) {
      dependants.delete(key, subject);
      touch(key);
    }
    analyses.delete(subject);
    queue.add(subject);
  }

  function invalidate(queue = stale): void {
    overlays = undefined;
    for (const subject of [...analyses.keys()]) forget(subject, queue);
    for (const path of documents.keys()) changed.add(path);
  }

  function guarded<T>(path: string, work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      failures.set(path, error instanceof Error ? error : new Error(String(error)));
      changed.add(path);
      return undefined;
    }
  }

  function setFile(path: string, text: string | undefined, inBackground = false): void {
    if (text !== undefined && documents.get(path)?.text === text) return;
    if (failures.delete(path)) changed.add(path);
    const document =
      text === undefined
        ? undefined
        : guarded(path, () => readDocument(path, text, host.parseShell, { maySkim: true }));
    install(path, document, inBackground ? backlog : stale);
  }

  function preview<T>(texts: Map<string, string>, look: () => T): T {
    const originals = [...texts.keys()].map((path) => [path, documents.get(path)] as const);
    try {
      for (const [path, text] of texts) install(path, readDocument(path, text, host.parseShell));
      return look();
    } finally {
      for (const [path, document] of originals) install(path, document);
    }
  }

  function install(path: string, after: Document | undefined, queue = stale): void {
    const before = documents.get(path);
    if (before || after) changed.add(path);
    if (before?.kustomization || after?.kustomization || overlays?.isPatch(path)) invalidate(queue);
    if (before?.limitRanges?.length || after?.limitRanges?.length) installRanges(path, after, queue);
    const names = [...(before?.resources ?? []), ...(after?.resources ?? [])].map(({ kind, name }) =>
      nameKey(kind, name),
    );
    const [untagged, tags] = [tagsIn(before), tagsIn(after)];
    for (const key of [path, ...names, ...[...untagged, ...tags].map(([key]) => key)])
      for (const subject of dependants.get(key)) forget(subject, queue);
    for (const [key, one] of untagged) tagged.delete(key, one);
    for (const [key, one] of tags) tagged.add(key, one);
    for (const resource of before?.resources ?? []) {
      named.delete(nameKey(resource.kind, resource.name), resource);
      stale.delete(resource);
      backlog.delete(resource);
    }
    for (const resource of after?.resources ?? []) {
      if (resource.name) named.add(nameKey(resource.kind, resource.name), resource);
      queue.add(resource);
    }
    if (after) documents.set(path, after);
    else documents.delete(path);
  }

  function rangesOf(subject: Resource): LimitRange[] {
    if (!withRanges.size) return [];
    const rootOf = (path: string): string | undefined => host.repositoryOf(path)?.root;
    const own = [...withRanges.values()].filter(({ path }) => rootOf(path) === rootOf(subject.span.file));
    return limitRangesFor(subject, own);
  }

  function installRanges(path: string, after: Document | undefined, queue: Set<Resource>): void {
    const before = [...analyses.keys()].map((subject) => [subject, rangesOf(subject)] as const);
    if (after?.limitRanges?.length) withRanges.set(path, after);
    else withRanges.delete(path);
    for (const [subject, ranges] of before) {
      const now = rangesOf(subject);
      if (now.length !== ranges.length || now.some((range) => !ranges.includes(range))) forget(subject, queue);
    }
  }

  const currentOverlays = (): Overlays =>
    (overlays ??= combineOverlays(
      [...documents.values()].flatMap(({ kustomization }) => kustomization ?? []),
      (path) => documents.get(path)?.text,
    ));

  function refresh(): void {
    for (const subject of stale) judgeOne(subject, currentOverlays());
    stale.clear();
  }

  function hurry(subject: Resource): void {
    if (backlog.delete(subject)) stale.add(subject);
  }

  function catchUp(hasTime: () => boolean): boolean {
    for (const subject of backlog) {
      if (!hasTime()) return false;
      hurry(subject);
      refresh();
    }
    return true;
  }

  function judgeOne(subject: Resource, { isPatch, isPatched }: Overlays): void {
    const path = subject.span.file;
    const keys = new Set([path]);
    const look = <T extends Tagged>(key: string, found: T[]): T[] => (
      keys.add(key),
      found.filter(({ span }) => !isPatch(span.file))
    );
    const index: Index = {
      named: (kind, name) => look(nameKey(kind, name), named.get(nameKey(kind, name))),
      tagged: (tag) => look(tagKey(tag), tagged.get(tagKey(tag))),
      inFile: (file) => look(file, documents.get(file)?.resources ?? []),
      repositoryOf: (file) => host.repositoryOf(file),
      sourcesFor: (file) => host.settingsFor(file).sources,
    };
    // A patch is the usual way to set a controller's defaults, so these count wherever they are.
    const stated = (key: string): StatedDefault[] => (
      keys.add(tagKey(key)),
      tagged.get(tagKey(key)) as StatedDefault[]
    );
    const context = {
      ...withDefaults(host.settingsFor(path), stated, index, subject),
      judge,
      history: historyFor(path),
      isPatched,
      limitRanges: rangesOf(subject).filter((range) => !isPatch(range.span.file) && !isPatched(range, 'memory')),
      resolve: resolve.bind(undefined, index),
      others: othersOf(index, subject),
    };
    const analysis = (isPatch(path) ? undefined : guarded(path, () => analyse(context, subject))) ?? {
      subject,
      budgets: [],
      links: [],
      uses: () => [],
      findings: [],
    };

    for (const { resolution } of analysis.links) if (resolution.target) keys.add(resolution.target.span.file);
    for (const { span } of analysis.findings) keys.add(span.file);
    analyses.set(subject, {
      analysis: analysis.budgets.length && !analysis.findings.length ? onDemand(context, analysis) : analysis,
      keys,
    });
    for (const key of keys) {
      dependants.add(key, subject);
      touch(key);
    }
  }

  /** Reads again, with positions, those of the files that were only skimmed. Returns whether there were any. */
  function sharpen(paths: string[]): boolean {
    const skimmed = [...new Set(paths)]
      .flatMap((path) => documents.get(path) ?? [])
      .filter(({ isSkimmed }) => isSkimmed);
    for (const { path, text } of skimmed)
      install(
        path,
        guarded(path, () => readDocument(path, text, host.parseShell)),
      );
    return skimmed.length > 0;
  }

  function analysesOf(path: string): Analysis[] {
    const found = roughAnalysesOf(path);
    return sharpen([path, ...found.flatMap(resourcesOf).map(({ span }) => span.file)]) ? analysesOf(path) : found;
  }

  function findingsOf(path: string): Claim[] {
    const [analyses, document] = [roughAnalysesOf(path), documents.get(path)];
    const shown = analyses.filter((analysis) => showsIn(path, analysis));
    if (!document) return [];
    const settings = host.settingsFor(path);
    const own = ownFindings(document, settings, currentOverlays());
    if (!shown.length && !own.length) return [];
    // A finding's fixes point only into its own places, and into the resources that matter.
    const places = [
      ...shown
        .flatMap(resourcesOf)
        .filter(({ matters }) => matters)
        .map(({ span }) => span),
      ...shown.flatMap(({ findings }) => findings.flatMap(spansOf)),
    ];
    if (sharpen([path, ...places.map(({ file }) => file)])) return findingsOf(path);
    return reportFile({
      document,
      own,
      settings,
      analyses,
      isSuppressed: isHidden,
      roomFor: (span) => roomFor(path, span),
    });
  }

  function coverageIn(path: string, isPlaced: boolean): Coverage {
    const [analyses, document] = [roughAnalysesOf(path), documents.get(path)];
    if (!document) return { references: 0, unchecked: [] };
    const coverage = coverageOf(document, analyses, overlays?.isPatch(path) ?? false);
    return isPlaced && coverage.unchecked.length && sharpen([path]) ? coverageIn(path, true) : coverage;
  }

  function roughAnalysesOf(path: string): Analysis[] {
    documents.get(path)?.resources.forEach(hurry);
    refresh();
    const isOwn = ({ span }: Resource): number => Number(span.file === path);
    const subjects = dependants
      .get(path)
      .sort((a, b) => isOwn(b) - isOwn(a) || a.span.file.localeCompare(b.span.file) || a.span.start - b.span.start);
    return subjects
      .filter((subject) => isOwn(subject) || !subject.isRecord)
      .map((subject) => analyses.get(subject)!.analysis);
  }

  function isHidden({ rule, span }: Finding): boolean {
    const document = documents.get(span.file);
    return document !== undefined && isSuppressed(document.suppressions, document.lines, rule, span);
  }

  return {
    setFile,
    catchUp,
    preview,
    planLive: (definitions, path) => planDefinitions(definitions, host.parseShell, host.settingsFor(path)),
    invalidate: () => invalidate(),
    historyFor,
    analysesOf,
    documentOf: (path) => documents.get(path),
    documents: () => [...documents.values()],
    failureOf: (path) => (refresh(), failures.get(path)),
    takeChanged() {
      refresh();
      const paths = [...changed];
      changed.clear();
      return paths;
    },
    findingsOf,
    usesIn(path) {
      const uses: Use[] = [];
      readDocument(path, documents.get(path)?.text ?? '', host.parseShell, { use: (use) => uses.push(use) });
      return uses;
    },
    coverageOf: coverageIn,
  };
}
