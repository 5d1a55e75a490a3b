/** Finds what a reference means among the files that we have. Nothing is ever fetched. */
import { engineOf } from '../engines';
import { code, isPlaceholder } from '../model';
import type { Reference, Resolution, Resource, Settings, Tagged } from '../model';
import { folderOf, join, nearness } from './paths';

export interface Repository {
  root: string;
  /** The URLs of its git remotes. */
  remotes: string[];
}

export interface Index {
  named(kind: string, name: string): Resource[];
  tagged(tag: string, like?: string): Tagged[];
  inFile(path: string): Resource[];
  repositoryOf(path: string): Repository | undefined;
  sourcesFor(path: string): Settings['sources'];
}

export function resolve(index: Index, reference: Reference, from: Resource): Resolution {
  if (reference.via === 'elsewhere') return { why: reference.why };
  const file = from.span.file;
  const { kind } = reference;

  if (reference.via === 'catalog') return inCatalog(index, reference, file);
  if (reference.via === 'git') {
    const { url } = reference;
    const repository = index.repositoryOf(file);
    const root =
      index.sourcesFor(file)?.find(([source]) => isOwnUrl(url, [source]) && !isPlaceholder(url))?.[1] ??
      (repository && isOwnUrl(url, repository.remotes) ? repository.root : undefined);
    if (url.includes('$(')) return { why: 'its URL comes from a parameter whose value is not known' };
    if (root === undefined) return { why: `the cluster fetches it from ${code(bareUrl(url))}${UNMAPPED}` };
    const target = index.inFile(join(root, reference.path)).find((resource) => resource.kind === kind);
    return target
      ? { target, isFetched: true }
      : { why: `${code(reference.path)} is not a ${kind} in this working tree` };
  }

  const { name, sources } = reference;
  const namespace = engineOf(kind).clusterKinds.includes(kind) ? undefined : (reference.namespace ?? from.namespace);
  // What is only there for a resolver's sake need not be what the cluster has under that name.
  const root = index.repositoryOf(file)?.root ?? folderOf(file);
  const isApart = (folder: string): boolean => !`${folder}/`.startsWith(`${root}/`) && !file.startsWith(`${folder}/`);
  const borrowed = (index.sourcesFor(file) ?? []).map(([, folder]) => folder).filter(isApart);
  const all = index
    .named(kind, name)
    .filter((found) => !namespace || !found.namespace || found.namespace === namespace)
    .filter(({ span }) => !borrowed.some((folder) => span.file.startsWith(`${folder}/`)));
  const seen = (sources && seenByPipelinesAsCode(index, all, file, name, sources)) ?? all;
  if (!Array.isArray(seen)) return inCatalog(index, { ...reference, via: 'catalog', ...seen }, file);
  const candidates = nearest(file, seen);
  if (candidates.length > 1)
    return { why: `${candidates.length} definitions of ${code(name)} are equally near`, candidates };
  return candidates[0] ? { target: candidates[0] } : { why: `no ${kind} named ${code(name)} is among these files` };
}

const UNMAPPED = ', which `sources` in `.headroom.yaml` does not map to a folder';

function inCatalog(index: Index, reference: Reference & { via: 'catalog' }, file: string): Resolution {
  const { kind, source, name, version } = reference;
  const [, folder] =
    index
      .sourcesFor(file)
      ?.filter(([prefix]) => `${source}/`.startsWith(`${prefix.replace(/\/$/, '')}/`))
      .sort(([a], [b]) => b.length - a.length)[0] ?? [];
  if (folder === undefined) return { why: `the cluster fetches it from ${code(source)}${UNMAPPED}` };
  const all = index.named(kind, name).filter(({ span }) => span.file.startsWith(`${folder}/`));
  // Catalogs keep each version in a folder of its name, and the hub calls 0.9 by the name 0.9.0.
  const folders = version ? [version, version.replace(/\.0$/, '')].map((one) => `/${one}/`) : [];
  const exact = all.filter(({ span }) => folders.some((one) => span.file.slice(folder.length).includes(one)));
  const candidates = (exact.length ? exact : all).sort(byPlace);
  if (candidates.length > 1)
    return { why: `its folder has ${candidates.length} versions of ${code(name)}`, candidates, isFetched: true };
  return candidates[0]
    ? { target: candidates[0], isFetched: true }
    : { why: `its folder has no ${kind} named ${code(name)}` };
}

/** An order that does not depend on what was read first. */
export const byPlace = ({ span: a }: Tagged, { span: b }: Tagged): number =>
  a.file === b.file ? a.start - b.start : a.file < b.file ? -1 : 1;

export function nearest<T extends Tagged>(file: string, resources: T[]): T[] {
  const scores = resources.map(({ span }) => nearness(file, span.file));
  const best = scores.reduce((most, score) => Math.max(most, score), 0);
  return resources.filter((_, index) => scores[index] === best).sort(byPlace);
}

/** Pipelines-as-Code takes what its annotations list, then `.tekton/`. With neither, the cluster is asked by name. */
function seenByPipelinesAsCode(
  index: Index,
  all: Resource[],
  file: string,
  name: string,
  sources: string[],
): Resource[] | { source: string; version?: string } | undefined {
  const root = /^(.*)\/\.tekton\//.exec(file)?.[1] ?? index.repositoryOf(file)?.root ?? folderOf(file);
  const listed = all.filter(({ span }) => sources.some((source) => join(root, source) === span.file));
  if (listed.length) return listed;
  // A hub name or a URL wins over any file of ours.
  const url = sources.find((source) => /^https?:/.test(source) && source.includes(`/${name}`));
  if (url) return { source: url, version: /\/(\d+\.[\d.]+)\/[^/]*$/.exec(url)?.[1] };
  const hub = sources.map((source) => source.replace(/^\w+:\/\//, '').split(':')).find(([named]) => named === name);
  if (hub) return { source: `hub/${name}`, version: hub[1] };
  const local = all.filter(({ span }) => span.file.startsWith(`${root}/.tekton/`));
  return local.length ? local : undefined;
}

const bareUrl = (url: string): string =>
  url
    .toLowerCase()
    .replace(/^[a-z+]+:\/\//, '')
    .replace(/^[^@/]*@/, '')
    .replace(/:(\d+\/)?/, '/')
    .replace(/(\.git)?\/*$/, '');

/** `url` may also be `org/repo`, or Pipelines-as-Code's own placeholder for the repository. */
function isOwnUrl(url: string, remotes: string[]): boolean {
  if (/^\{\{\s*(repo_url|source_url)\s*\}\}$/.test(url)) return true;
  return remotes.some(
    (remote) => bareUrl(remote) === bareUrl(url) || bareUrl(remote).replace(/^[^/]*\//, '') === bareUrl(url),
  );
}
