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
import { nameKey, tagKey } from './keys';
import { limitRangesFor } from './limit-ranges';
import { multimap } from './multimap';
import { othersOf } from './others';
import { createOverlays, type Overlays, type Patched, type View } from './overlays';
import { ownFindings, reportFile, showsIn } from './report';
import { resolve, type Index, type Repository } from './resolve';
import { isSuppressed } from './suppression';
import { coverageOf, type Coverage } from './unchecked';
import { variantsOf } from './variant-findings';
import { casesOf, type Judged } from './variants';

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
  /** Whether the file holds a resource or a fault, or a patch or value that some resource is made with. */
  isRead(path: string): boolean;
  /** An internal error, which left the file unchecked. */
  failureOf(path: string): Error | undefined;
}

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

const placesOf = ({ variant }: Analysis): Span[] => variant?.places ?? [];

export function createProject(host: Host, judge: Judge): Project {
  const documents = new Map<string, Document>();
  const withRanges = new Map<string, Document>();
  const failures = new Map<string, Error>();
  const named = multimap<Resource>();
  const tagged = multimap<Tagged>();
  const analyses = new Map<Resource, { analysis: Analysis; keys: Set<string> }[]>();
  /** By path, name key and tag key. Lookups that failed count too, so that a new file re-checks its users. */
  const dependants = multimap<Resource>();
  const stale = new Set<Resource>();
  const backlog = new Set<Resource>();
  const changed = new Set<string>();
  const historyFor = (path: string): History => host.historyFor?.(path) ?? NO_HISTORY;
  let overlays: Overlays | undefined;
  /** By a definition's path: which of its timeouts some run leaves room for, and the files that have asked. */
  const rooms = new Map<string, { answers: Map<string, Analysis | undefined>; askers: Set<string> }>();

  /** An analysis that reads the file has come or gone. */
  function touch(key: string): void {
    if (documents.has(key)) changed.add(key);
    for (const path of rooms.get(key)?.askers ?? []) changed.add(path);
    rooms.delete(key);
  }

  function roomFor(asker: string, span: Span, of: Analysis): Analysis | undefined {
    const room = rooms.get(span.file) ?? {
      answers: new Map<string, Analysis | undefined>(),
      askers: new Set<string>(),
    };
    const key = `${span.start} ${of.variant?.overlays.join()}`;
    if (!room.answers.has(key)) room.answers.set(key, runWithRoom(roughAnalysesOf(span.file), span, of));
    rooms.set(span.file, room);
    room.askers.add(asker);
    return room.answers.get(key);
  }

  function forget(subject: Resource, queue: Set<Resource>): void {
    for (const key of analyses.get(subject)?.flatMap(({ keys }) => [...keys]) ?? []) {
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
    overlays?.drop(path);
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

  const currentOverlays = (): Overlays => (overlays ??= createOverlays(documents, host.parseShell));

  function refresh(): void {
    for (const key of overlays?.takeChanged() ?? []) for (const subject of dependants.get(key)) forget(subject, stale);
    for (const subject of stale) judgeOne(subject);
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

  function judgeIn(subject: Resource, view?: View): Judged {
    const { isPatch, isPatched } = currentOverlays();
    const path = subject.span.file;
    const keys = new Set([path]);
    const patched = new Set<Patched>();
    const isWhole = ({ span }: Tagged): boolean => !isPatch(span.file);
    const look = <T extends Tagged>(key: string, found: T[]): T[] => (keys.add(key), view?.see(key, found) ?? found);
    const byTag = (tag: string, found: Tagged[]): Tagged[] => {
      const seen = look(tagKey(tag), found);
      for (const object of seen.map((one) => view?.patchedOf(one))) if (object) patched.add(object);
      return seen;
    };
    const index: Index = {
      named: (kind, name) => look(nameKey(kind, name), named.get(nameKey(kind, name)).filter(isWhole)),
      tagged: (tag) => byTag(tag, tagged.get(tagKey(tag)).filter(isWhole)),
      inFile: (file) => (keys.add(file), documents.get(file)?.resources.filter(isWhole) ?? []),
      repositoryOf: (file) => host.repositoryOf(file),
      sourcesFor: (file) => host.settingsFor(file).sources,
    };
    // A patch is the usual way to set a controller's defaults, so these count wherever they are.
    const stated = (key: string): StatedDefault[] => byTag(key, tagged.get(tagKey(key))) as StatedDefault[];
    const context = {
      ...withDefaults(host.settingsFor(path), stated, index, subject),
      judge,
      history: historyFor(path),
      isPatched,
      limitRanges: rangesOf(subject).filter((range) => isWhole(range) && !isPatched(range, 'memory')),
      resolve: resolve.bind(undefined, index),
      others: othersOf(index, subject),
    };
    const analysis = analyse(context, subject);
    for (const { resolution } of analysis.links) if (resolution.target) keys.add(resolution.target.span.file);
    return { analysis, context, keys, patched };
  }

  function judgeOne(subject: Resource): void {
    const path = subject.span.file;
    const { isPatch, viewsOf } = currentOverlays();
    const judgeAll = (): Judged[] =>
      variantsOf(
        casesOf({ judge: judgeIn, parseShell: host.parseShell }, subject, viewsOf(subject)),
        documents.get(path)?.findings ?? [],
        host.repositoryOf(path)?.root,
      );
    // A patch is only part of an object, but what it holds is whole.
    const judged = isPatch(path) && !subject.holder ? undefined : guarded(path, judgeAll);
    const entries = judged?.map(({ analysis, context, keys }) => {
      for (const { span } of analysis.findings) keys.add(span.file);
      const isLarge = analysis.budgets.length && !analysis.findings.length;
      return { analysis: isLarge ? onDemand(context, analysis) : analysis, keys };
    }) ?? [{ analysis: { subject, budgets: [], links: [], uses: () => [], findings: [] }, keys: new Set([path]) }];
    analyses.set(subject, entries);
    for (const key of entries.flatMap(({ keys }) => [...keys])) {
      dependants.add(key, subject);
      touch(key);
    }
  }

  /** Reads again, with positions, those of the files that were only skimmed. Returns whether there were any. */
  function sharpen(paths: string[]): boolean {
    const isSkimmed = (path: string): boolean => documents.get(path)?.isSkimmed === true;
    const wanted = paths.filter(isSkimmed);
    // An overlay would be built again for each of its files.
    const beside = [...new Set(wanted.flatMap((path) => overlays?.builtWith(path) ?? []))].flatMap((some) => [...some]);
    const skimmed = [...new Set([...wanted, ...beside.filter(isSkimmed)])].map((path) => documents.get(path)!);
    for (const { path, text } of skimmed)
      install(
        path,
        guarded(path, () => readDocument(path, text, host.parseShell)),
      );
    return skimmed.length > 0;
  }

  function analysesOf(path: string): Analysis[] {
    const found = roughAnalysesOf(path);
    const places = [...found.flatMap(resourcesOf).map(({ span }) => span), ...found.flatMap(placesOf)];
    return sharpen([path, ...places.map(({ file }) => file)]) ? analysesOf(path) : found;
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
      ...shown.flatMap(placesOf),
      ...shown.flatMap(({ findings }) => findings.flatMap(spansOf)),
    ];
    if (sharpen([path, ...places.map(({ file }) => file)])) return findingsOf(path);
    return reportFile({
      document,
      own,
      settings,
      analyses,
      isSuppressed: isHidden,
      roomFor: (span, of) => roomFor(path, span, of),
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
      .flatMap((subject) => analyses.get(subject)!.flatMap(({ analysis, keys }) => (keys.has(path) ? analysis : [])));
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
    isRead(path) {
      const document = documents.get(path);
      if (!document || document.resources.length || document.findings.length) return document !== undefined;
      return roughAnalysesOf(path).some((analysis) => placesOf(analysis).some(({ file }) => file === path));
    },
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
