/** A fix for a patched or filled-in resource must change the value where it is written. */
import type { Given } from '../model';
import { asMapping, spanKey, type Edit, type Mapping, type Node, type Scalar } from '../yaml';

/** Unlike `findMapping`, it does not count on a node lying within its parent. */
function mappingAt(nodes: Node[], key: string): Mapping | undefined {
  for (const node of nodes) {
    if (node.kind === 'mapping' && spanKey(node.span) === key) return node;
    const inner =
      node.kind === 'sequence' ? node.items : [...(asMapping(node)?.entries.values() ?? [])].map(({ value }) => value);
    const found = mappingAt(inner, key);
    if (found) return found;
  }
  return undefined;
}

function overwrite({ span, source }: Scalar, value: string | number): Edit {
  const quote = typeof value === 'number' ? '' : (/^["']/.exec(source)?.[0] ?? '');
  return { op: 'replace', span, text: `${quote}${value}${quote}` };
}

/** `roots` are the changed trees. Undefined if one of the edits has no place in any file. */
export function redirect(edits: Edit[], roots: Node[], given: Given[]): Edit[] | undefined {
  const moved = edits.map((edit): Edit | undefined => {
    const givenAt = (key: string): Given | undefined => given.find(({ at }) => spanKey(at) === key);
    if (edit.op === 'replace') return givenAt(spanKey(edit.span)) ? undefined : edit;
    let [owner, path] = [mappingAt(roots, spanKey(edit.owner)), edit.path];
    for (let inner; path.length > 1 && (inner = asMapping(owner?.entries.get(path[0]!)?.value));)
      [owner, path] = [inner, path.slice(1)];
    const written = path.length === 1 ? owner?.entries.get(path[0]!)?.value : undefined;
    const filled = givenAt(spanKey(written?.span ?? edit.owner));
    // A binding holds only strings.
    if (filled && edit.op === 'set')
      return filled.isWhole && typeof edit.value === 'string' ? overwrite(filled.value, edit.value) : undefined;
    if (!owner) return edit;
    const isPatched = written && (written.span.file !== owner.span.file || written.span.within !== undefined);
    if (!isPatched) return { ...edit, owner: owner.span, path };
    return edit.op === 'set' && written.kind === 'scalar' ? overwrite(written, edit.value) : undefined;
  });
  return moved.every((edit) => edit !== undefined) ? moved : undefined;
}
