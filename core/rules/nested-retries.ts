import { lineage, type Derived } from '../budget';
import { code, finding, formatList, number, setSlot, terms, type Finding, type Fix } from '../model';
import type { Subject } from './subject';

const attemptsOf = ({ work }: Derived): number => (typeof work.retry?.count === 'number' ? work.retry.count + 1 : 1);

export function nestedRetries({ placements }: Subject): Finding[] {
  return placements.flatMap(({ node, parent }) => {
    const { retry } = node.work;
    if (!retry || attemptsOf(node) === 1 || node.tries === attemptsOf(node)) return [];
    if (lineage(parent).some((around) => attemptsOf(around.node) > 1)) return [];

    const layers = layersOf(node);
    const factors = layers.map((layer) => `${number(attemptsOf(layer))} (${code(layer.work.name)})`);
    const cause = retry.inheritedFrom
      ? `${retry.inheritedFrom} also reaches steps and DAG templates, and each`
      : 'Each';
    const message = `${code(layers.at(-1)!.work.name)} can run ${terms(factors, '×')} = ${number(node.tries)} times. ${cause} retry of a parent runs its children again.`;
    const fixes = (): Fix[] => {
      const slots = layers
        .slice(0, -1)
        .flatMap(({ work }) => (work.retry?.inheritedFrom ? work.retry.optOut : work.retry?.slot) ?? []);
      const parents = formatList(
        layers.slice(0, -1).map(({ work }) => work.name),
        Infinity,
      );
      const title = `Set the retry limit of ${parents} to 0, so that only ${layers.at(-1)!.work.name} is retried`;
      return slots.length === layers.length - 1 ? [{ title, edits: slots.map((slot) => setSlot(slot, 0)) }] : [];
    };
    const related = layers
      .slice(0, 10)
      .map((layer) => ({ span: layer.work.span, message: `Has ${number(attemptsOf(layer))} attempts.` }));
    return finding('nested-retries', retry.span, message, { work: node.work, related, fixes });
  });
}

/** The retried work on the way down to whatever is tried most often. */
function layersOf(node: Derived): Derived[] {
  const worst = node.parts.reduce<Derived | undefined>(
    (most, part) => (part.node.tries > (most?.tries ?? 1) ? part.node : most),
    undefined,
  );
  return [...(attemptsOf(node) > 1 ? [node] : []), ...(worst ? layersOf(worst) : [])];
}
