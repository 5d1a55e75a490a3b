/** YAML or JSON inside a string, such as Argo's `podSpecPatch`. */
import type { Node, Scalar, Span } from './node';
import { readYaml } from './read';
import { locator } from './scalar';

/** Its spans point into the file, and a scalar's leaves out its quotes. Undefined unless it is one valid document. */
export function readEmbedded(scalar: Scalar): Node | undefined {
  const documents = readEmbeddedDocuments(scalar);
  return documents?.length === 1 ? documents[0] : undefined;
}

export function readEmbeddedDocuments(scalar: Scalar): Node[] | undefined {
  const { documents, errors } = readYaml(scalar.span.file, scalar.text);
  if (errors.length) return undefined;
  const locate = locator(scalar);
  const move = ({ start, end }: Span, quotes = 0): Span => locate(start + quotes, end - quotes);

  function relocate(node: Node): Node {
    switch (node.kind) {
      case 'mapping': {
        const entries = [...node.entries].map(
          ([name, entry]) => [name, { ...entry, key: move(entry.key), value: relocate(entry.value) }] as const,
        );
        return { ...node, span: move(node.span), entries: new Map(entries) };
      }
      case 'sequence':
        return { ...node, span: move(node.span), items: node.items.map(relocate) };
      case 'scalar': {
        const span = move(node.span, Number(node.style === 'single' || node.style === 'double'));
        // A script's lines have the indentation of both blocks.
        if (node.style === 'block' && scalar.style === 'block') {
          const source = scalar.source.slice(span.start - scalar.sourceStart, span.end - scalar.sourceStart);
          return { ...node, span, source, sourceStart: span.start };
        }
        return { ...node, span, style: 'plain', source: node.text, sourceStart: span.start };
      }
      default:
        return { ...node, span: move(node.span) };
    }
  }
  return documents.map(relocate);
}
