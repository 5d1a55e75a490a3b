/** Judges one resource in each way that it is made, and records what it looked up. */
import type { History } from '../history';
import type { LimitRange, Resource, StatedDefault, Tagged } from '../model';
import { analyse, onDemand, type Analysis, type Judge } from './analysis';
import type { Host } from './api';
import { withDefaults } from './defaults';
import type { Document } from './document';
import { contentsKey, nameKey, tagKey } from './keys';
import type { Multimap } from './multimap';
import { othersOf } from './others';
import type { Overlays, Patched, View } from './overlays';
import { resolve, type Index } from './resolve';
import type { Shelf } from './shelf';
import { variantsOf } from './variant-findings';
import { casesOf, type Judged } from './variants';

export interface Surroundings {
  host: Host;
  judge: Judge;
  documents: ReadonlyMap<string, Document>;
  named: Multimap<Resource>;
  tagged: Multimap<Tagged>;
  shelf: Shelf;
  /** Parses files on the shelf. */
  consult: (paths: string[]) => void;
  currentOverlays: () => Overlays;
  rangesOf: (subject: Resource) => LimitRange[];
  historyFor: (path: string) => History;
  /** Undefined after an internal error, which is kept for that file. */
  guarded: <T>(path: string, work: () => T) => T | undefined;
}

export interface Entry {
  analysis: Analysis;
  /** The files and lookups that it rests on. */
  keys: Set<string>;
}

export function judgeResource(around: Surroundings, subject: Resource): Entry[] {
  const { host, documents, currentOverlays, guarded } = around;
  const path = subject.span.file;
  const { isPatch, viewsOf } = currentOverlays();
  const judgeAll = (): Judged[] =>
    variantsOf(
      casesOf({ judge: judgeIn.bind(undefined, around), parseShell: host.parseShell }, subject, viewsOf(subject)),
      documents.get(path)?.findings ?? [],
      host.repositoryOf(path)?.root,
    );
  // A patch is only part of an object, but what it holds is whole.
  const judged = isPatch(path) && !subject.holder ? undefined : guarded(path, judgeAll);
  return (
    judged?.map(({ analysis, context, keys }) => {
      for (const { span } of analysis.findings) keys.add(span.file);
      const isLarge = analysis.budgets.length && !analysis.findings.length;
      return { analysis: isLarge ? onDemand(context, analysis) : analysis, keys };
    }) ?? [{ analysis: { subject, budgets: [], links: [], uses: () => [], findings: [] }, keys: new Set([path]) }]
  );
}

function judgeIn(around: Surroundings, subject: Resource, view?: View): Judged {
  const { host, judge, documents, named, tagged, shelf, consult, currentOverlays, rangesOf, historyFor } = around;
  const { isPatch, isPatched } = currentOverlays();
  const path = subject.span.file;
  const keys = new Set([path]);
  const patched = new Set<Patched>();
  const isWhole = ({ span }: Tagged): boolean => !isPatch(span.file);
  function look<T extends Tagged>(key: string, among: Multimap<T>, counts: (one: T) => boolean): T[] {
    keys.add(key);
    consult(shelf.answering(key));
    const found = among.get(key).filter(counts);
    return view?.see(key, found) ?? found;
  }
  const byTag = (tag: string, counts: (one: Tagged) => boolean): Tagged[] => {
    const seen = look(tagKey(tag), tagged, counts);
    for (const object of seen.map((one) => view?.patchedOf(one))) if (object) patched.add(object);
    return seen;
  };
  const index: Index = {
    named: (kind, name) => look(nameKey(kind, name), named, isWhole),
    tagged(tag, like) {
      if (like) consult(shelf.resembling(like));
      return byTag(tag, isWhole);
    },
    inFile(file) {
      keys.add(file).add(contentsKey(file));
      consult([file]);
      return documents.get(file)?.resources.filter(isWhole) ?? [];
    },
    repositoryOf: (file) => host.repositoryOf(file),
    sourcesFor: (file) => host.settingsFor(file).sources,
  };
  // A patch is the usual way to set a controller's defaults, so these count wherever they are.
  const stated = (key: string): StatedDefault[] => byTag(key, () => true) as StatedDefault[];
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
