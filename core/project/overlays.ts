/** The repository as each Kustomize overlay shows it to a resource. Only overlays that patch timing are built. */
import { groupBy, type Resource, type Tagged } from '../model';
import type { ParseShell } from '../script';
import { encloses, get, spanKey, type Node } from '../yaml';
import { readChanged, treesOf, type Changed, type Document } from './document';
import { keysOf, nameKey } from './keys';
import type { Kustomization } from './kustomization';
import { combinePatches, type Patches, type Reach } from './kustomize';
import { build, type Built } from './kustomize-build';

/** An object that patches have changed, read again. */
export interface Patched extends Changed {
  built: Built;
}

export interface View {
  /** The folder of the overlay, which is what it is called. */
  folder: string;
  isInner: boolean;
  /** The resource is part of the overlay. One that is not may be used with it, or may not. */
  isMember: boolean;
  /** The object that is or holds the resource, if patches have changed it. */
  own?: Patched;
  includes(path: string): boolean;
  /** Whether any of these lookups may have another answer here. */
  affects(keys: Set<string>): boolean;
  /** The answer here to a lookup whose answer among the files is `found`. */
  see<T extends Tagged>(key: string, found: T[]): T[];
  patchedOf(found: Tagged): Patched | undefined;
}

export interface Overlays extends Pick<Patches, 'isPatch' | 'isPatched'> {
  /** One for each copy that a kustomization makes of it, or else for each overlay that it may be used with. */
  viewsOf: (resource: Resource) => View[];
  /** The paths of each overlay that patches timing and includes the file. */
  builtWith(path: string): Set<string>[];
  /** Forgets what was built from the file. */
  drop(path: string): void;
  /** The keys whose answers have changed in some overlay since this was last called. */
  takeChanged(): string[];
}

interface Build {
  /** Undefined if it cannot be built. */
  objects?: Built[];
  patched: Map<Built, Patched>;
  byFile: Map<string, Built[]>;
  /** What the changed objects hold, by each key that finds it, and by its place. */
  byKey: Map<string, Hit[]>;
  /** The lookups that find a changed object, or found it before, by the object's file. */
  keysByFile: Map<string, string[]>;
  keys: Set<string>;
  /** An object of each overlay that it gathers. */
  samples: Built[];
}

interface Hit {
  key: string;
  found: Tagged;
  built: Built;
}

const isChanged = ({ root, source, isDeleted }: Built): boolean =>
  isDeleted === true ||
  [['spec'], ['data'], ['metadata', 'name']].some((path) => get(root, ...path) !== get(source, ...path));

function hitsIn({ built, resources, others }: Patched): Hit[] {
  const hits = [...resources, ...others].flatMap((found) => keysOf(found).map((key) => ({ key, found, built })));
  // Kustomize does not rename references to it, so one that is patched to fit has the new name.
  const whole = resources.find(({ holder }) => !holder);
  const name = built.names.at(-1);
  return [
    ...hits,
    ...(whole && whole.name !== name ? [{ key: nameKey(whole.kind, name), found: whole, built }] : []),
    ...resources.map((found) => ({ key: spanKey(found.span), found, built })),
  ];
}

/** How many kustomizations two objects share, from the outside in. */
function kinship(a: Built, b: Built): number {
  const differing = a.chain.toReversed().findIndex((one, index) => one !== b.chain.at(-1 - index));
  return differing < 0 ? a.chain.length : differing;
}

/** A kustomization that only gathers others does not make an overlay of them. */
const overlayOf = ({ chain }: Built): Kustomization =>
  chain.findLast(({ patches, components }) => patches.length || components.length) ?? chain.at(-1)!;

const unpatched = (reach: Reach, isMember: boolean): View => ({
  folder: reach.kustomization.folder,
  isInner: reach.isInner,
  isMember,
  includes: (path) => reach.paths.has(path),
  affects: () => false,
  see: (_, found) => found,
  patchedOf: () => undefined,
});

export function createOverlays(documents: ReadonlyMap<string, Document>, parseShell: ParseShell): Overlays {
  const patches = combinePatches(
    [...documents.values()].flatMap(({ kustomization }) => kustomization ?? []),
    (path) => documents.get(path)?.text,
  );
  const timed = patches.reaches.filter(({ patchesTime }) => patchesTime);
  const trees = new Map<string, Node[] | undefined>();
  const builds = new Map<Reach, Build>();
  /** An object's patches last as long as the overlays do, so it is read again only when its own file changes. */
  const readings = new WeakMap<Node, Map<string, Changed>>();
  const dropped = new Map<Reach, { before: Build; paths: string[] }>();

  function treesIn(path: string): Node[] | undefined {
    const document = documents.get(path);
    if (!trees.has(path)) trees.set(path, document && treesOf(document));
    return trees.get(path);
  }

  function readPatched(built: Built): Patched {
    if (built.isDeleted) return { built, resources: [], others: [], findings: [] };
    const known = readings.get(built.source) ?? new Map<string, Changed>();
    const way = built.patches.map(spanKey).join();
    if (!known.has(way)) readings.set(built.source, known.set(way, readChanged(built.root, parseShell)));
    return { ...known.get(way)!, built };
  }

  function keysAround(object: Patched): string[] {
    const { span } = object.built.source;
    const { resources = [], others = [] } = documents.get(span.file) ?? {};
    const before = [...resources, ...others].filter((one) => encloses(span, one.span));
    return [...before.flatMap(keysOf), ...hitsIn(object).map(({ key }) => key)];
  }

  function buildOf(reach: Reach): Build {
    const known = builds.get(reach);
    if (known) return known;
    const hasOurs = [...reach.paths].some((path) => documents.get(path)?.others);
    const objects = hasOurs ? build({ ...patches, treesOf: treesIn }, reach.kustomization) : [];
    const patched = objects?.filter(isChanged).map(readPatched) ?? [];
    const inFiles = [...groupBy(patched, ({ built }) => built.source.span.file)];
    const keysByFile = new Map(inFiles.map(([file, some]) => [file, some.flatMap(keysAround)]));
    builds.set(reach, {
      objects,
      patched: new Map(patched.map((object) => [object.built, object])),
      byFile: groupBy(objects ?? [], ({ source }) => source.span.file),
      byKey: groupBy(patched.flatMap(hitsIn), ({ key }) => key),
      keysByFile,
      keys: new Set([...keysByFile.values()].flat()),
      samples: [...groupBy(objects ?? [], overlayOf).values()].map(([first]) => first!),
    });
    return builds.get(reach)!;
  }

  /** What must be judged again when the file changes. A run that a patch brings is judged under the patch's file. */
  function dependantKeys({ keysByFile, byFile, patched }: Build, path: string): string[] {
    const held = (byFile.get(path) ?? []).flatMap((built) => patched.get(built)?.resources ?? []);
    return [...(keysByFile.get(path) ?? []), ...held.map(({ span }) => span.file)];
  }

  const copiesOf = ({ byFile }: Build, { span }: Tagged): Built[] =>
    byFile.get(span.file)?.filter(({ source }) => encloses(source.span, span)) ?? [];

  const isInAny = (file: string): boolean => patches.reaches.some(({ paths }) => paths.has(file));

  function viewFrom(reach: Reach, from: Built, isMember: boolean): View {
    const all = buildOf(reach);
    /** Of the copies of one object, those that belong with `from`. */
    const nearest = (copies: Built[]): Built[] => {
      const best = Math.max(...copies.map((copy) => kinship(from, copy)));
      return copies.filter((copy) => kinship(from, copy) === best);
    };
    const shown = new Map<Tagged, Patched>();
    return {
      folder: overlayOf(from).folder,
      isInner: reach.isInner,
      isMember,
      own: isMember ? all.patched.get(from) : undefined,
      includes: (path) => reach.paths.has(path),
      affects: (keys) => [...keys].some((key) => all.keys.has(key)),
      see<T extends Tagged>(key: string, found: T[]) {
        const unchanged = found.filter((one) => {
          const copies = nearest(copiesOf(all, one));
          return !copies.length || copies.some((copy) => !all.patched.has(copy));
        });
        const patched = (all.byKey.get(key) ?? []).flatMap(({ found: hit, built }) => {
          if (!nearest(copiesOf(all, built.source)).includes(built)) return [];
          shown.set(hit, all.patched.get(built)!);
          return hit as T;
        });
        // What only other overlays include is not there when this one is applied.
        const isHere = ({ span }: Tagged): boolean => reach.paths.has(span.file);
        const hasOwn = isMember && (patched.length > 0 || unchanged.some(isHere));
        const isApart = ({ span: { file } }: Tagged): boolean => isInAny(file) || patches.isPatch(file);
        return [...unchanged.filter((one) => !hasOwn || isHere(one) || !isApart(one)), ...patched];
      },
      patchedOf: (found) => shown.get(found),
    };
  }

  function memberViews(reach: Reach, resource: Resource): View[] {
    if (reach.patchesTime) {
      const all = buildOf(reach);
      // A patch may bring a whole run.
      const copies = all.byKey.get(spanKey(resource.span)) ?? [];
      const own = new Set([...copiesOf(all, resource), ...copies.map(({ built }) => built)]);
      if (all.objects) return [...own].map((copy) => viewFrom(reach, copy, true));
    }
    return reach.paths.has(resource.span.file) ? [unpatched(reach, true)] : [];
  }

  /** A run is often made by hand, since Kustomize refuses `generateName`. In an overlay's folder, it is for that one. */
  function outsideViews({ span, namespace }: Resource): View[] {
    const outer = patches.reaches.filter(({ isInner }) => !isInner);
    const around = outer.findLast(({ kustomization }) => span.file.startsWith(`${kustomization.folder}/`));
    return (around ? [around] : outer)
      .filter(({ kustomization }) => !namespace || (kustomization.namespace ?? namespace) === namespace)
      .flatMap((reach) => {
        const samples = reach.patchesTime ? buildOf(reach).samples : [];
        return samples.length ? samples.map((sample) => viewFrom(reach, sample, false)) : [unpatched(reach, false)];
      });
  }

  return {
    isPatch: patches.isPatch,
    // Timing is judged for each overlay, so it is in doubt only where a patch could not be followed.
    isPatched: (resource, topic) =>
      topic !== 'time'
        ? patches.isPatched(resource, topic)
        : timed.some((reach) => {
            if (!reach.paths.has(resource.span.file)) return false;
            const all = buildOf(reach);
            return all.objects
              ? copiesOf(all, resource).some(({ isUnsure }) => isUnsure)
              : patches.isPatched(resource, topic);
          }),
    viewsOf(resource) {
      if (!timed.some((reach) => buildOf(reach).patched.size)) return [];
      const views = patches.reaches.flatMap((reach) => memberViews(reach, resource));
      return views.length ? views : outsideViews(resource);
    },
    builtWith: (path) => timed.flatMap(({ paths }) => (paths.has(path) ? [paths] : [])),
    drop(path) {
      trees.delete(path);
      for (const reach of timed.filter(({ paths }) => paths.has(path))) {
        const before = builds.get(reach) ?? dropped.get(reach)?.before;
        if (!before) continue;
        dropped.set(reach, { before, paths: [...(dropped.get(reach)?.paths ?? []), path] });
        builds.delete(reach);
      }
    },
    takeChanged() {
      const keys = [...dropped].flatMap(([reach, { before, paths }]) =>
        paths.flatMap((path) => [...dependantKeys(before, path), ...dependantKeys(buildOf(reach), path)]),
      );
      dropped.clear();
      return keys;
    },
  };
}
