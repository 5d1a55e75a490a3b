/** What the kustomizations say without being built: which files are patches, and what a patch may change. */
import type { Resource } from '../model';
import { readYaml, textAt } from '../yaml';
import type { Kustomization, Patch, Target } from './kustomization';
import { ABOUT_TIME } from './kustomize-build';

/** A kustomization that can be applied, with all that it includes. */
export interface Reach {
  kustomization: Kustomization;
  /** Files and folders, at any depth. */
  paths: Set<string>;
  /** Another one includes it, so it may never be applied by itself. */
  isInner: boolean;
  patchesTime: boolean;
}

export interface Patches {
  isPatch: (path: string) => boolean;
  /** Whether a patch that mentions the topic may apply to the resource. */
  isPatched: (resource: Patchable, topic: Topic) => boolean;
  isAboutTime: (patch: Patch) => boolean;
  kustomizationIn: (folder: string) => Kustomization | undefined;
  /** In the order of their folders. */
  reaches: Reach[];
}

type Patchable = Pick<Resource, 'kind' | 'name' | 'span' | 'holder'>;

const TOPICS = {
  // One whose text we do not have may do anything. One that only sets labels or annotations declares nothing.
  names: /^$|\bspec\b|\/metadata\/(name|generateName)\b/,
  time: ABOUT_TIME,
  memory: /resources|limit|memory|\benv\b|volume|Specs|Overrides|stepTemplate|podSpecPatch|script|\bargs\b/i,
};
export type Topic = keyof typeof TOPICS;

export function combinePatches(all: Kustomization[], textOf: (path: string) => string | undefined): Patches {
  const byFolder = new Map(all.map((kustomization) => [kustomization.folder, kustomization]));
  const files = new Set(all.flatMap(({ patches }) => patches.flatMap(({ file }) => file ?? [])));
  const included = new Set(all.flatMap(({ includes }) => includes));
  const components = new Set(all.flatMap((kustomization) => kustomization.components));
  const patchText = ({ file, text }: Patch): string => (file ? textOf(file) : text) ?? '';
  const isAboutTime = (patch: Patch): boolean => ABOUT_TIME.test(patchText(patch));
  const timed = new Set(
    all
      .filter(
        ({ patches, replaced }) => patches.some(isAboutTime) || replaced.some(({ path }) => ABOUT_TIME.test(path)),
      )
      .map(({ folder }) => folder),
  );

  const reaches = all
    .toSorted((a, b) => (a.folder < b.folder ? -1 : 1))
    .map((kustomization): Reach => {
      const paths = new Set([kustomization.folder]);
      for (const path of paths) {
        const { includes = [], components = [] } = byFolder.get(path) ?? {};
        for (const inner of [...includes, ...components]) paths.add(inner);
      }
      const patchesTime = [...paths].some((path) => timed.has(path));
      return { kustomization, paths, isInner: included.has(kustomization.folder), patchesTime };
    });
  const applied = reaches.flatMap(({ kustomization, paths }) =>
    [kustomization, ...kustomization.components.flatMap((folder) => byFolder.get(folder) ?? [])]
      .flatMap(({ patches }) => patches)
      .map((patch) => {
        const text = patchText(patch);
        const topics = Object.entries(TOPICS).flatMap(([topic, words]) => (words.test(text) ? topic : []));
        return { topics, paths, targets: patch.target ? [patch.target] : ownTargets(text) };
      }),
  );
  return {
    isPatch: (path) => files.has(path),
    isPatched: (resource, topic) =>
      applied.some(
        ({ topics, paths, targets }) =>
          topics.includes(topic) &&
          paths.has(resource.span.file) &&
          targets.some((target) => mayMatch(target, resource)),
      ),
    isAboutTime,
    kustomizationIn: (folder) => byFolder.get(folder),
    reaches: reaches.filter(({ kustomization: { isComponent, folder } }) => !isComponent && !components.has(folder)),
  };
}

const ownTargets = (patch: string): Target[] =>
  readYaml('', patch).documents.map((root) => ({ kind: textAt(root, 'kind'), name: textAt(root, 'metadata', 'name') }));

/** A target's name may be a pattern. It is not run, so it counts as matching. */
function mayMatch({ kind, name }: Target, resource: Patchable): boolean {
  const object = resource.holder?.outermost ?? resource;
  return (!kind || kind === object.kind) && (!name || name === object.name || /[*+?|[(]/.test(name));
}
