import type { Others, Resource, Tagged } from '../model';
import { byPlace, nearest, resolve, type Index } from './resolve';

export function othersOf(index: Index, subject: Resource): Others {
  const rootOf = ({ span }: Tagged): string | undefined => index.repositoryOf(span.file)?.root;
  const tagged = <T extends Tagged>(tag: string, like?: string): T[] =>
    (index.tagged(tag, like) as T[]).filter((found) => rootOf(found) === rootOf(subject)).sort(byPlace);
  return {
    tagged,
    nearest: <T extends Tagged>(tag: string, from: Tagged) =>
      nearest(
        from.span.file,
        tagged<T>(tag).filter(({ namespace }) => !namespace || !from.namespace || namespace === from.namespace),
      ),
    resolve: (reference, from) => resolve(index, reference, from),
  };
}
