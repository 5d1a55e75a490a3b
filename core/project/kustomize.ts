/** Kustomize is not run. We only need to know which files are patches, and whose time or memory a patch may change. */
import type { Resource } from '../model';
import { asScalar, get, itemsAt, readYaml, scalarsAt, textAt, type Node } from '../yaml';
import { folderOf, join } from './paths';

interface Target {
  kind?: string;
  name?: string;
}

/** A patch is a file or inline text. With no target, it names its own. */
interface Patch {
  file?: string;
  text?: string;
  target?: Target;
}

export interface Kustomization {
  folder: string;
  /** Files and folders. */
  includes: string[];
  /** Folders whose patches apply to what this one includes. */
  components: string[];
  patches: Patch[];
}

export const isKustomization = (path: string): boolean => /(^|\/)kustomization\.ya?ml$/.test(path);

export function readKustomization(path: string, text: string): Kustomization {
  const folder = folderOf(path);
  const [root] = readYaml(path, text).documents;
  const readPatch = (item: Node): Patch => {
    const written = asScalar(item)?.text;
    const file = written?.includes('\n') ? undefined : (written ?? textAt(item, 'path'));
    const target = get(item, 'target');
    return {
      file: file && join(folder, file),
      text: textAt(item, 'patch') ?? written,
      target: target && { kind: textAt(target, 'kind'), name: textAt(target, 'name') },
    };
  };
  return {
    folder,
    components: scalarsAt(root, 'components').map((component) => join(folder, component.text)),
    includes: ['resources', 'bases']
      .flatMap((key) => scalarsAt(root, key))
      .map((include) => join(folder, include.text)),
    patches: ['patches', 'patchesStrategicMerge', 'patchesJson6902']
      .flatMap((key) => itemsAt(root, key))
      .map(readPatch),
  };
}

export interface Overlays {
  isPatch: (path: string) => boolean;
  /** Whether a patch that mentions the topic applies to the resource. */
  isPatched: (resource: Patchable, topic: Topic) => boolean;
}

type Patchable = Pick<Resource, 'kind' | 'name' | 'span'>;

const TOPICS = {
  // Any patch may declare a name or add a field, also one whose text we do not have.
  names: /^/,
  time: /timeout|retr(y|ies)|deadline/i,
  memory: /resources|limit|memory|\benv\b|volume|Specs|Overrides|stepTemplate|podSpecPatch|script|\bargs\b/i,
};
export type Topic = keyof typeof TOPICS;

export function combineOverlays(all: Kustomization[], textOf: (path: string) => string | undefined): Overlays {
  const byFolder = new Map(all.map((kustomization) => [kustomization.folder, kustomization]));
  const files = new Set(all.flatMap(({ patches }) => patches.flatMap(({ file }) => file ?? [])));
  const applied = all.flatMap((kustomization) =>
    [kustomization, ...kustomization.components.flatMap((folder) => byFolder.get(folder) ?? [])]
      .flatMap(({ patches }) => patches)
      .flatMap(({ file, text, target }) => {
        const patch = (file ? textOf(file) : text) ?? '';
        const topics = Object.entries(TOPICS).flatMap(([topic, words]) => (words.test(patch) ? topic : []));
        if (!topics.length) return [];
        const reach = new Set(kustomization.includes);
        for (const include of reach) for (const inner of byFolder.get(include)?.includes ?? []) reach.add(inner);
        return { topics, reach, targets: target ? [target] : ownTargets(patch) };
      }),
  );
  return {
    isPatch: (path) => files.has(path),
    isPatched: (resource, topic) =>
      applied.some(
        ({ topics, reach, targets }) =>
          topics.includes(topic) &&
          reach.has(resource.span.file) &&
          targets.some((target) => mayMatch(target, resource)),
      ),
  };
}

const ownTargets = (patch: string): Target[] =>
  readYaml('', patch).documents.map((root) => ({ kind: textAt(root, 'kind'), name: textAt(root, 'metadata', 'name') }));

/** A target's name may be a pattern. It is not run, so it counts as matching. */
const mayMatch = ({ kind, name }: Target, resource: Patchable): boolean =>
  (!kind || kind === resource.kind) && (!name || name === resource.name || /[*+?|[(]/.test(name));
