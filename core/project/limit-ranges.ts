/** Which of the LimitRanges among the files a resource runs under. Files seldom say, so this errs toward none. */
import { groupBy, type LimitRange, type Resource } from '../model';
import type { Document } from './document';
import { folderOf, nearness } from './paths';

/** `documents` are those of the subject's repository that hold a LimitRange. */
export function limitRangesFor(subject: Resource, documents: Document[]): LimitRange[] {
  const { file } = subject.span;
  const total = documents.reduce((sum, { limitRanges = [] }) => sum + limitRanges.length, 0);
  const candidates = documents.flatMap(({ path, resources, limitRanges = [] }) =>
    limitRanges.filter(({ namespace, hasNamespace }) => {
      if (namespace && subject.namespace) return namespace === subject.namespace;
      // One that shares its file with pipelines was written for those.
      if (resources.length) return path === file;
      return file.startsWith(`${folderOf(path)}/`) || (total === 1 && !hasNamespace && !subject.namespace);
    }),
  );
  // Those of several namespaces, or copies under one name, are alternatives: only the nearest counts.
  const namespaces = new Set(candidates.flatMap(({ namespace }) => namespace ?? []));
  const groups = groupBy(candidates, ({ title, namespace }) => (namespace && namespaces.size > 1 ? '' : title));
  return [...groups.values()]
    .flatMap((ranges) => {
      const scores = ranges.map(({ span }) => nearness(file, span.file));
      const nearest = ranges.filter((_, index) => scores[index] === Math.max(...scores));
      return nearest.length === 1 ? nearest : [];
    })
    .sort((a, b) => a.title.localeCompare(b.title));
}
