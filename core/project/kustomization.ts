/** What a `kustomization.yaml` includes, and what it does to that. */
import { asMapping, asScalar, get, itemsAt, mappingsAt, readEmbeddedDocuments, readYaml, scalarsAt } from '../yaml';
import { scalarsIn, textAt, type Node } from '../yaml';
import { folderOf, join } from './paths';

const TARGET_KEYS = ['group', 'version', 'kind', 'name', 'namespace', 'labelSelector', 'annotationSelector'] as const;

export type Target = Partial<Record<(typeof TARGET_KEYS)[number], string>>;

/** A patch is a file or inline text. With no target, it names its own. */
export interface Patch {
  file?: string;
  text?: string;
  /** The inline text, if it can be read. */
  inline?: Node[];
  target?: Target;
  /** Listed under `patchesJson6902`, which comes after names and labels are changed. */
  isLate: boolean;
}

export interface Kustomization {
  folder: string;
  isComponent: boolean;
  /** Files and folders. */
  includes: string[];
  /** Folders whose patches apply to what this one includes. */
  components: string[];
  /** In the order in which they are applied. */
  patches: Patch[];
  namespace?: string;
  prefix: string;
  suffix: string;
  labels: Map<string, string>;
  annotations: Map<string, string>;
  /** With a schema of its own, lists may be merged and not replaced. */
  hasSchema: boolean;
  /** What `replacements` write into, and where. */
  replaced: { target: Target; path: string }[];
}

export const isKustomization = (path: string): boolean => /(^|\/)kustomization\.ya?ml$/.test(path);

export const pairsOf = (node: Node | undefined): [string, string][] =>
  [...(asMapping(node)?.entries.values() ?? [])].map(({ name, value }) => [name, textAt(value) ?? '']);

const readTarget = (node: Node | undefined): Target =>
  Object.fromEntries(TARGET_KEYS.map((key) => [key, textAt(node, key)]));

export function readKustomization(path: string, text: string): Kustomization {
  const folder = folderOf(path);
  const [root] = readYaml(path, text).documents;
  const readPatch = (item: Node, key: string): Patch => {
    const written = asScalar(item);
    const isFile = written && !/\n|^\{/.test(written.text);
    const file = isFile ? written.text : textAt(item, 'path');
    const inline = isFile ? undefined : (written ?? asScalar(get(item, 'patch')));
    return {
      file: file && join(folder, file),
      text: inline?.text,
      inline: inline && readEmbeddedDocuments(inline),
      target: get(item, 'target') && readTarget(get(item, 'target')),
      isLate: key === 'patchesJson6902',
    };
  };
  return {
    folder,
    isComponent: textAt(root, 'kind') === 'Component',
    components: scalarsAt(root, 'components').map((component) => join(folder, component.text)),
    includes: ['resources', 'bases']
      .flatMap((key) => scalarsAt(root, key))
      .map((include) => join(folder, include.text)),
    patches: ['patchesStrategicMerge', 'patches', 'patchesJson6902'].flatMap((key) =>
      itemsAt(root, key).map((item) => readPatch(item, key)),
    ),
    namespace: textAt(root, 'namespace'),
    prefix: textAt(root, 'namePrefix') ?? '',
    suffix: textAt(root, 'nameSuffix') ?? '',
    labels: new Map(
      [...itemsAt(root, 'labels').map((one) => get(one, 'pairs')), get(root, 'commonLabels')].flatMap(pairsOf),
    ),
    annotations: new Map(pairsOf(get(root, 'commonAnnotations'))),
    hasSchema: get(root, 'openapi') !== undefined,
    replaced: mappingsAt(root, 'replacements')
      .flatMap((replacement) => mappingsAt(replacement, 'targets'))
      .flatMap((one) =>
        scalarsIn(get(one, 'fieldPaths')).map(({ text }) => ({ target: readTarget(get(one, 'select')), path: text })),
      ),
  };
}
