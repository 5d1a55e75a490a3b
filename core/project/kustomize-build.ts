/** Does to our objects what `kustomize build` would, on their trees, so that every value keeps its place in a file. */
import { applyOperation, asMapping, get, itemsAt, mergePatch, textAt, withEntry, withoutEntries } from '../yaml';
import type { Mapping, Node, Span } from '../yaml';
import type { Kustomization, Patch } from './kustomization';
import { isNamedBy, selects, type Selectable } from './kustomize-select';

export interface Sources {
  kustomizationIn(folder: string): Kustomization | undefined;
  /** The documents of a file. Undefined for one that we do not have, or cannot read. */
  treesOf(path: string): Node[] | undefined;
  isAboutTime(patch: Patch): boolean;
}

/** One copy of an object. A base that is included twice gives two. */
export interface Built extends Selectable {
  /** As its file has it. */
  source: Mapping;
  /** The kustomizations that it has passed, from the inside out. */
  chain: Kustomization[];
  /** Where the patches that changed it are written, in order. */
  patches: Span[];
  isDeleted?: boolean;
  /** Something that we cannot follow may have changed its timing. */
  isUnsure?: boolean;
}

/** A pattern that a patch of timing matches: by a field's name, or by a duration in any parameter or binding. */
export const ABOUT_TIME =
  /timeout|retr(y|ies)|deadline|backoff|duration|sleep|schedule|concurrencyPolicy|parallelism|onError|runAfter|finally|resourcetemplates|(pipeline|task|template)Ref|\/params\/|\/parameters\/|\/bindings|\b(\d+[hms])+\b/i;

/** Bounds what a graph of kustomizations can multiply to. */
const MOST_VISITS = 2000;

/** Undefined if it includes itself, which Kustomize refuses, or is too large to follow. */
export function build(sources: Sources, top: Kustomization): Built[] | undefined {
  let visits = 0;
  function accumulate(kustomization: Kustomization, before: Built[], outer: Kustomization[]): Built[] {
    if (outer.includes(kustomization)) visits = Infinity;
    if (++visits > MOST_VISITS) return [];
    const within = [...outer, kustomization];
    const included = kustomization.includes.flatMap((path) => {
      const inner = sources.kustomizationIn(path);
      return inner ? accumulate(inner, [], within) : (sources.treesOf(path) ?? []).flatMap(objectsIn);
    });
    const objects = kustomization.components
      .flatMap((folder) => sources.kustomizationIn(folder) ?? [])
      .reduce((so, component) => accumulate(component, so, within), [...before, ...included]);
    return objects.map((object) => transform(sources, kustomization, object));
  }
  const objects = accumulate(top, [], []);
  return visits > MOST_VISITS ? undefined : objects;
}

function objectsIn(root: Node): Built[] {
  if (root.kind !== 'mapping') return [];
  if (textAt(root, 'kind')?.endsWith('List')) return itemsAt(root, 'items').flatMap(objectsIn);
  const names = [textAt(root, 'metadata', 'name') ?? ''];
  const namespaces = [textAt(root, 'metadata', 'namespace') ?? 'default'];
  return [{ source: root, root, names, namespaces, labels: new Map(), annotations: new Map(), chain: [], patches: [] }];
}

/** In the order of Kustomize's own transformers. */
function transform(sources: Sources, kustomization: Kustomization, object: Built): Built {
  const { patches, namespace, prefix, suffix, labels, annotations, replaced } = kustomization;
  const patched = (from: Built, late: boolean): Built =>
    patches.reduce((so, patch) => (patch.isLate === late ? applyPatch(sources, kustomization, patch, so) : so), from);
  const early = patched(object, false);
  const done = patched(
    {
      ...early,
      chain: kustomization.isComponent ? early.chain : [...early.chain, kustomization],
      names: [...early.names, prefix + early.names.at(-1)! + suffix],
      namespaces: namespace ? [...early.namespaces, namespace] : early.namespaces,
      labels: labels.size ? new Map([...early.labels, ...labels]) : early.labels,
      annotations: annotations.size ? new Map([...early.annotations, ...annotations]) : early.annotations,
    },
    true,
  );
  const isReplaced = replaced.some(({ target, path }) => ABOUT_TIME.test(path) && selects(target, done) !== false);
  return isReplaced ? { ...done, isUnsure: true } : done;
}

function applyPatch(sources: Sources, { hasSchema }: Kustomization, patch: Patch, object: Built): Built {
  const { target, file, inline } = patch;
  const isSelected = !target || selects(target, object);
  if (object.isDeleted || isSelected === false) return object;
  const unsure = (so: Built): Built => (sources.isAboutTime(patch) ? { ...so, isUnsure: true } : so);
  const documents = file ? sources.treesOf(file) : inline;
  if (!documents || !isSelected) return unsure(object);

  return documents.reduce((so, document) => {
    if (document.kind === 'sequence') {
      const root = target && !document.open ? asMapping(document.items.reduce(applyStep, so.root)) : undefined;
      return root ? changed(so, root, document) : target ? unsure(so) : so;
    }
    if (document.kind !== 'mapping' || !(target ?? isNamedBy(document, so))) return so;
    if (hasSchema || textAt(document, '$patch') === 'replace') return unsure(so);
    const root = asMapping(mergePatch(so.root, withoutIdentity(document)));
    return root ? changed(so, root, document) : { ...changed(so, so.root, document), isDeleted: true };
  }, object);
}

/** The labels that a kustomization adds are not in the tree, so an operation on them may fail here alone. */
const applyStep = (root: Node | undefined, operation: Node): Node | undefined =>
  root && (applyOperation(root, operation) ?? (textAt(operation, 'path')?.startsWith('/metadata/') ? root : undefined));

/** A strategic merge never changes what an object is or is called. */
function withoutIdentity(patch: Mapping): Mapping {
  const [rest, metadata] = [withoutEntries(patch, 'apiVersion', 'kind'), asMapping(get(patch, 'metadata'))];
  return metadata
    ? withEntry(rest, { ...patch.entries.get('metadata')!, value: withoutEntries(metadata, 'name', 'namespace') })
    : rest;
}

function changed(object: Built, root: Mapping, patch: Node): Built {
  const record = (key: string, history: string[]): string[] => {
    const now = textAt(root, 'metadata', key);
    return now === undefined || now === textAt(object.root, 'metadata', key) ? history : [...history, now];
  };
  const [names, namespaces] = [record('name', object.names), record('namespace', object.namespaces)];
  return { ...object, root, names, namespaces, patches: [...object.patches, timingIn(patch) ?? patch.span] };
}

/** The first place where a patch speaks of time. */
function timingIn(node: Node): Span | undefined {
  if (node.kind === 'scalar') return ABOUT_TIME.test(node.text) ? node.span : undefined;
  if (node.kind === 'sequence') return node.items.map(timingIn).find(Boolean);
  const entries = [...(asMapping(node)?.entries.values() ?? [])].filter(({ name }) => name !== 'metadata');
  return entries.map(({ name, key, value }) => (ABOUT_TIME.test(name) ? key : timingIn(value))).find(Boolean);
}
