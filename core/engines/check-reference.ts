/** A definition that is not among the files may be on the cluster. One whose name is a slip away seldom is. */
import { code, likelySlipOf, unknownWord, type Planner, type Reference, type Resource } from '../model';

/** One slip leaves the start or the end of a name as it was, so these find all that it may be a slip of. */
export function spellingTags(kind: string, name: string | undefined): string[] {
  const bare = name?.toLowerCase().replace(/[-_]/g, '');
  return bare ? [`${kind} starts ${bare.slice(0, 2)}`, `${kind} ends ${bare.slice(-2)}`] : [];
}

/** For a reference in `subject` that resolves to nothing. */
export function checkUnresolved(planner: Planner, reference: Reference, subject: Resource): void {
  if (reference.via !== 'name' || !planner.others) return;
  const { others } = planner;
  const { kind, name, span, namespace = subject.namespace } = reference;
  const alike = spellingTags(kind, name)
    .flatMap((tag) => others.tagged<Resource>(tag, name))
    .filter((found) => found !== subject && (!namespace || !found.namespace || found.namespace === namespace));
  const meant = likelySlipOf(
    name,
    alike.flatMap((found) => found.name ?? []),
  );
  if (!meant) return;
  const message = `No ${kind} named ${code(name)} is among these files, so the run fails unless the cluster has one.`;
  planner.report(unknownWord('unknown-reference', { name, span }, [meant], message, { severity: 'warning' }));
}
