/** The two kinds of patch, as Kustomize applies them to a custom resource. Patched values keep their place in the patch. */
import { asMapping, asScalar, isNull, textAt, type Mapping, type Node, type Span } from './node';
import { withEntry, withoutEntries } from './transform';

/** A strategic merge. With no schema there are no merge keys, so a list is replaced whole. Undefined if it deletes. */
export function mergePatch(target: Node | undefined, patch: Node): Node | undefined {
  const directive = textAt(patch, '$patch');
  if (isNull(patch) || directive === 'delete') return undefined;
  if (patch.kind !== 'mapping') return patch;
  if (target?.kind === 'unknown') return target;
  const start = (directive === 'replace' ? undefined : asMapping(target)) ?? { ...patch, entries: new Map() };
  return [...withoutEntries(patch, '$patch').entries.values()].reduce<Mapping>(
    (merged, entry) => {
      const written = merged.entries.get(entry.name);
      const value = mergePatch(written?.value, entry.value);
      if (!value) return withoutEntries(merged, entry.name);
      return withEntry(merged, { ...(value.span === written?.value.span ? written : entry), value });
    },
    { ...start, open: start.open || patch.open },
  );
}

const stepsOf = (pointer: string): string[] =>
  pointer
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));

/** Among `count` places. Kustomize counts a negative index from the end. */
function indexOf(step: string, count: number): number | undefined {
  const index = /^-?\d+$/.test(step) ? Number(step) + (step.startsWith('-') ? count : 0) : -1;
  return index >= 0 && index < count ? index : undefined;
}

function childOf(node: Node | undefined, step: string): Node | undefined {
  if (node?.kind !== 'sequence') return asMapping(node)?.entries.get(step)?.value;
  return node.open ? undefined : node.items[indexOf(step, node.items.length) ?? -1];
}

type Change = { op: 'add' | 'replace'; value: Node; key: Span } | { op: 'remove' };

function change(node: Node | undefined, [step, ...rest]: string[], what: Change): Node | undefined {
  if (!node || step === undefined) return undefined;
  const child = childOf(node, step);
  if (rest.length) {
    const value = change(child, rest, what);
    const key = asMapping(node)?.entries.get(step)?.key ?? node.span;
    return value && change(node, [step], { op: 'replace', value, key });
  }
  // Unlike RFC 6902, Kustomize lets `replace` add a key.
  if (node.kind === 'mapping')
    return what.op === 'remove'
      ? child && withoutEntries(node, step)
      : withEntry(node, { name: step, key: what.key, value: what.value });
  if (node.kind !== 'sequence' || node.open) return undefined;
  const isAdded = what.op === 'add';
  const index = isAdded && step === '-' ? node.items.length : indexOf(step, node.items.length + Number(isAdded));
  const values = what.op === 'remove' ? [] : [what.value];
  return index === undefined ? undefined : { ...node, items: node.items.toSpliced(index, isAdded ? 0 : 1, ...values) };
}

/** One step of a JSON patch. Undefined if it fails, or if a template hides what it would change. */
export function applyOperation(root: Node, operation: Node): Node | undefined {
  const entries = asMapping(operation)?.entries;
  const [op, path] = [textAt(operation, 'op'), asScalar(entries?.get('path')?.value)];
  if (!path || operation.conditional) return undefined;
  const steps = stepsOf(path.text);
  if (op === 'test') return root;
  if (op === 'remove') return change(root, steps, { op });
  if (op === 'add' || op === 'replace') {
    const value = entries?.get('value')?.value;
    return value && change(root, steps, { op, value, key: path.span });
  }
  const from = stepsOf(textAt(operation, 'from') ?? '');
  const value = from.reduce(childOf, root);
  const rest = op === 'move' ? change(root, from, { op: 'remove' }) : op === 'copy' ? root : undefined;
  // A key and its value must be in one file.
  return value && change(rest, steps, { op: 'add', value, key: value.span });
}
