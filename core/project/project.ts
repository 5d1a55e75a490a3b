/** The files, the names that they define, and who depends on whom. Only what a change touches is judged again. */
import { planDefinitions } from '../engines';
import { NO_HISTORY, type History } from '../history';
import type { Finding, LimitRange, Resource, Tagged, Use } from '../model';
import type { Span } from '../yaml';
import { sourcesOf, type Analysis, type Claim, type Judge } from './analysis';
import type { Host, Project } from './api';
import { runWithRoom } from './chosen-budget';
import { bearsOnAny, readDocument, readEdited, type Document } from './document';
import { judgeResource, type Entry, type Surroundings } from './judge-resource';
import { contentsKey, nameKey, tagKey } from './keys';
import { limitRangesFor } from './limit-ranges';
import { multimap } from './multimap';
import { createOverlays, type Overlays } from './overlays';
import { ownFindings, reportFile, showsIn } from './report';
import { byPlace } from './resolve';
import { createShelf } from './shelf';
import { isSuppressed } from './suppression';
import { coverageOf, type Coverage } from './unchecked';

/** So many users of an edited file are judged at once. */
const FEW_USERS = 8;

const tagsOf = (objects: Tagged[]): [key: string, Tagged][] =>
  objects.flatMap((one) => one.tags?.map((tag): [string, Tagged] => [tagKey(tag), one]) ?? []);

function without<T>(all: T[] = [], others: T[] = []): T[] {
  const left = new Set(others);
  return all.filter((one) => !left.has(one));
}

const placesOf = ({ variant }: Analysis): Span[] => variant?.places ?? [];

export function createProject(host: Host, judge: Judge): Project {
  const documents = new Map<string, Document>();
  const withRanges = new Map<string, Document>();
  const failures = new Map<string, Error>();
  const named = multimap<Resource>();
  const tagged = multimap<Tagged>();
  const analyses = new Map<Resource, Entry[]>();
  /** By path, name key and tag key. Lookups that failed count too, so that a new file re-checks its users. */
  const dependants = multimap<Resource>();
  const stale = new Set<Resource>();
  const backlog = new Set<Resource>();
  const putOff = new Set<Resource>();
  const changed = new Set<string>();
  /** What is known of a file until it is next among the changed. */
  const answers = new Map<string, { analyses: Analysis[]; findings?: Claim[] }>();
  /** By path: the resources that its findings last came from. */
  const witnesses = new Map<string, Resource[]>();
  const shelf = createShelf();
  /** The files whose users have all been taken from the shelf. */
  const traced = new Set<string>();
  const historyFor = (path: string): History => host.historyFor?.(path) ?? NO_HISTORY;
  let overlays: Overlays | undefined;
  /** By a definition's path: which of its timeouts some run leaves room for, and the files that have asked. */
  const rooms = new Map<string, { answers: Map<string, Analysis | undefined>; askers: Set<string> }>();

  function note(path: string): void {
    changed.add(path);
    answers.delete(path);
  }

  /** An analysis that reads the file has come or gone. */
  function touch(key: string): void {
    if (documents.has(key)) note(key);
    for (const path of rooms.get(key)?.askers ?? []) note(path);
    rooms.delete(key);
  }

  function roomFor(asker: string, span: Span, of: Analysis): Analysis | undefined {
    const room = rooms.get(span.file) ?? {
      answers: new Map<string, Analysis | undefined>(),
      askers: new Set<string>(),
    };
    const key = `${span.start} ${of.variant?.overlays.join()}`;
    if (!room.answers.has(key)) room.answers.set(key, runWithRoom(analysesOf(span.file), span, of));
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
    for (const path of documents.keys()) note(path);
  }

  function guarded<T>(path: string, work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      failures.set(path, error instanceof Error ? error : new Error(String(error)));
      note(path);
      return undefined;
    }
  }

  function setFile(path: string, text: string | undefined, inBackground = false): void {
    const before = documents.get(path);
    if (text !== undefined && before?.text === text) return;
    const hadFailed = failures.delete(path);
    if (hadFailed) note(path);
    traced.delete(path);
    const read = (now: string): Document | undefined =>
      (before && !hadFailed ? readEdited(before, now, host.parseShell) : undefined) ??
      readDocument(path, now, host.parseShell);
    install(path, text === undefined ? undefined : guarded(path, () => read(text)), inBackground ? backlog : stale);
  }

  function preview<T>(texts: Map<string, string>, look: () => T): T {
    const originals = [...texts.keys()].map((path) => [path, documents.get(path)] as const);
    try {
      for (const [path, text] of texts) install(path, readDocument(path, text, host.parseShell, { keepsSites: true }));
      return look();
    } finally {
      for (const [path, document] of originals) install(path, document);
    }
  }

  function install(path: string, after: Document | undefined, queue = stale): void {
    const before = documents.get(path);
    if (before || after) note(path);
    if (before?.kustomization || after?.kustomization || overlays?.isPatch(path)) invalidate(queue);
    overlays?.drop(path);
    if (before?.limitRanges?.length || after?.limitRanges?.length) installRanges(path, after, queue);
    const [gone, come] = [without(before?.resources, after?.resources), without(after?.resources, before?.resources)];
    const untagged = tagsOf([...gone, ...without(before?.others, after?.others)]);
    const tags = tagsOf([...come, ...without(after?.others, before?.others)]);
    const names = [...gone, ...come].map(({ kind, name }) => nameKey(kind, name));
    const keepsSome = gone.length < (before?.resources.length ?? 0);
    for (const key of [keepsSome ? contentsKey(path) : path, ...names, ...[...untagged, ...tags].map(([key]) => key)])
      for (const subject of dependants.get(key)) forget(subject, queue);
    // What is kept may stand on other lines now, and findings in other files point at it.
    for (const subject of dependants.get(path))
      for (const { keys } of analyses.get(subject)!) for (const key of keys) touch(key);
    for (const [key, one] of untagged) tagged.delete(key, one);
    for (const [key, one] of tags) tagged.add(key, one);
    for (const resource of gone) {
      forget(resource, queue);
      named.delete(nameKey(resource.kind, resource.name), resource);
      stale.delete(resource);
      backlog.delete(resource);
      putOff.delete(resource);
    }
    for (const resource of come) {
      if (resource.name) named.add(nameKey(resource.kind, resource.name), resource);
      queue.add(resource);
    }
    if (after) documents.set(path, after);
    else for (const known of [documents, witnesses]) known.delete(path);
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

  function currentOverlays(): Overlays {
    if (overlays) return overlays;
    const made = createOverlays(documents, host.parseShell);
    const needed = shelf.paths().filter((path) => made.isPatch(path) || made.builtWith(path).length);
    needed.forEach(unshelve);
    return needed.length ? currentOverlays() : (overlays = made);
  }

  /** Parses files on the shelf, so that a lookup can find what they define. They are not judged. */
  function consult(paths: string[]): void {
    for (const path of paths) {
      const text = shelf.textOf(path);
      if (text !== undefined) setFile(path, text, true);
    }
  }

  function unshelve(path: string): void {
    consult([path]);
    shelf.take(path);
    documents.get(path)?.resources.forEach(hurry);
  }

  /** Takes from the shelf all that may read the file, at any remove. */
  function unshelveUsers(start: string): void {
    const paths = new Set([start]);
    for (const path of paths) {
      if (shelf.isEmpty() || traced.has(path)) continue;
      unshelve(path);
      traced.add(path);
      const document = documents.get(path);
      const users = !document ? [] : isReadUnnamed(document) ? shelf.paths() : shelf.referringTo(document);
      users.forEach(unshelve);
      refresh();
      for (const user of dependants.get(path)) paths.add(user.span.file);
    }
  }

  /** Whether a resource may read it without naming a definition in it. An overlay may give one another name. */
  function isReadUnnamed({ path, others, limitRanges, kustomization }: Document): boolean {
    const all = currentOverlays();
    return Boolean(
      others?.length || limitRanges?.length || kustomization || all.isPatch(path) || all.builtWith(path).length,
    );
  }

  function refresh(): void {
    for (const key of overlays?.takeChanged() ?? []) for (const subject of dependants.get(key)) forget(subject, stale);
    for (const subject of stale) judgeOne(subject);
    stale.clear();
  }

  function hurry(subject: Resource): void {
    if (backlog.delete(subject) || putOff.delete(subject)) stale.add(subject);
  }

  function putOffUsers(edited: string[]): void {
    const needed = new Set(edited.flatMap((path) => witnesses.get(path) ?? []));
    const users = [...stale].filter(({ span }) => !edited.includes(span.file));
    if (users.length <= FEW_USERS && !putOff.size) return;
    // With no run at all, a definition would be judged as one that stands alone.
    if (!users.some((user) => needed.has(user))) needed.add(users[0]!);
    for (const user of users) if (!needed.has(user) && stale.delete(user)) putOff.add(user);
  }

  function catchUp(hasTime: () => boolean): boolean {
    for (const queue of [putOff, backlog])
      for (const subject of queue) {
        if (!hasTime()) return false;
        hurry(subject);
        refresh();
      }
    return true;
  }

  const surroundings: Surroundings = {
    host,
    judge,
    documents,
    named,
    tagged,
    shelf,
    consult,
    currentOverlays,
    rangesOf,
    historyFor,
    guarded,
  };

  function judgeOne(subject: Resource): void {
    const entries = judgeResource(surroundings, subject);
    analyses.set(subject, entries);
    for (const key of entries.flatMap(({ keys }) => [...keys])) {
      dependants.add(key, subject);
      touch(key);
    }
  }

  function findingsOf(path: string): Claim[] {
    const known = answersOf(path);
    if (known.findings) return known.findings;
    const findings = report(path, known.analyses);
    const cited = [...sourcesOf(findings, known.analyses), ...(rooms.get(path)?.answers.values() ?? [])];
    // While a file is half typed it has none, and they are needed again once it is whole.
    if (cited.length)
      witnesses.set(
        path,
        cited.flatMap((one) => one?.original ?? one?.subject ?? []),
      );
    return (known.findings = findings);
  }

  function report(path: string, analyses: Analysis[]): Claim[] {
    const document = documents.get(path);
    if (!document) return [];
    const settings = host.settingsFor(path);
    const own = ownFindings(document, settings, currentOverlays());
    if (!own.length && !analyses.some((analysis) => showsIn(path, analysis))) return [];
    return reportFile({
      document,
      own,
      settings,
      analyses,
      isSuppressed: isHidden,
      roomFor: (span, of) => roomFor(path, span, of),
    });
  }

  function coverageIn(path: string): Coverage {
    const [analyses, document] = [analysesOf(path), documents.get(path)];
    return document
      ? coverageOf(document, analyses, overlays?.isPatch(path) ?? false)
      : { references: 0, unchecked: [] };
  }

  function answersOf(path: string): { analyses: Analysis[]; findings?: Claim[] } {
    unshelveUsers(path);
    documents.get(path)?.resources.forEach(hurry);
    refresh();
    const known = answers.get(path) ?? { analyses: readersOf(path) };
    if (documents.has(path)) answers.set(path, known);
    return known;
  }

  const analysesOf = (path: string): Analysis[] => answersOf(path).analyses;

  function readersOf(path: string): Analysis[] {
    const isOwn = ({ span }: Resource): number => Number(span.file === path);
    const subjects = dependants.get(path).sort((a, b) => isOwn(b) - isOwn(a) || byPlace(a, b));
    return subjects
      .filter((subject) => isOwn(subject) || !subject.isRecord)
      .flatMap((subject) => analyses.get(subject)!.flatMap(({ analysis, keys }) => (keys.has(path) ? analysis : [])));
  }

  function isHidden({ rule, span }: Finding): boolean {
    const document = documents.get(span.file);
    return document !== undefined && isSuppressed(document.suppressions, document.lines, rule, span);
  }

  return {
    setFile(path, text, inBackground) {
      shelf.take(path);
      setFile(path, text, inBackground);
    },
    shelve(path, text) {
      if (bearsOnAny(path, text)) setFile(path, text);
      else shelf.put(path, text);
    },
    putOffUsers,
    settle: () => putOff.forEach(hurry),
    isSettled: () => !putOff.size,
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
      return analysesOf(path).some((analysis) => placesOf(analysis).some(({ file }) => file === path));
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
