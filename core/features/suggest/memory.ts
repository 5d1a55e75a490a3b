/** Memory limits from OOM kills and peaks. None is ever lowered: a sampled peak can miss a spike. */
import { asQuantity, placeAll, placeOfLimit, requestAtLimit, shortfallOf, wasShort } from '../../budget';
import { formatBytes, inNamespace, plural, SAMPLED } from '../../model';
import { spanKey } from '../../yaml';
import type { Owned } from '../uses';
import type { Proposal } from './proposal';

export function proposeMemory(budgets: Owned[]): Proposal[] {
  const uses = budgets.flatMap(({ plan, root }) =>
    placeAll(root).flatMap(({ node: { work, observed } }) =>
      (work.containers ?? []).map((container) => ({ container, observed, isRun: plan.isRun })),
    ),
  );
  // A run that saw the trouble knows more than a definition alone does: it may override the limit.
  const troubled = uses.filter(({ container, observed, isRun }) => isRun && wasShort(container, observed));
  const inRuns = new Set(troubled.map(({ container }) => spanKey(container.span)));

  return uses.flatMap(({ container, observed, isRun }): Proposal[] => {
    const { name, label, span, memoryLimit } = container;
    const { kills = [], seen, need } = shortfallOf(container, observed) ?? {};
    if (!observed || !seen || !need || !memoryLimit.slot || (!isRun && inRuns.has(spanKey(span)))) return [];
    const killed = plural(new Set(kills.map(({ run }) => run)).size, 'run');
    const samples = plural(observed.containers.get(name)!.peaks, 'sample');
    const request = requestAtLimit(container);
    const suggestion = {
      kind: 'memory' as const,
      span: placeOfLimit(container),
      what: `the memory ${request ? 'request and ' : ''}limit of ${label}`,
      from: typeof memoryLimit.amount === 'number' ? formatBytes(memoryLimit.amount) : undefined,
      to: formatBytes(need),
      evidence: kills.length
        ? `OOM-killed at ${formatBytes(seen)} in ${killed}${inNamespace(observed)}. Margin: twice that.`
        : `A peak of ${formatBytes(seen)} in ${samples}${inNamespace(observed)}. Margin: half as much again. ${SAMPLED}`,
      isLowerBound: kills.length > 0,
    };
    const value = asQuantity(need);
    const follower: Proposal | undefined = request && {
      edit: { op: 'set', ...request.slot!, value },
      size: need,
    };
    return [{ edit: { op: 'set', ...memoryLimit.slot, value }, size: need, suggestion, follower }];
  });
}
