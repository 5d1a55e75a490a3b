/** Tekton's `config-defaults`: where a repository writes them, and the tasks that they end when no run is in sight. */
import { MINUTE, roundUp } from '../../base';
import { compare, isKnownLimit, placeAll, withMargin, type Derived, type KnownLimit } from '../../budget';
import { code, finding, setSlot, stateLimit, time } from '../../model';
import type { Finding, Settings, StatedDefault } from '../../model';
import { textAt, type Mapping } from '../../yaml';
import { defaultLimit } from './budgets';

/** The operator writes the ConfigMap from its `TektonConfig` or `TektonPipeline`. */
const PATHS = new Map([
  ['ConfigMap', ['data']],
  ['TektonConfig', ['spec', 'pipeline']],
  ['TektonPipeline', ['spec']],
]);

/** A key that is left out says nothing: the file may be a patch. */
export function readConfigDefaults(root: Mapping): StatedDefault[] {
  const path = PATHS.get(textAt(root, 'kind') ?? '');
  if (!path) return [];
  const valueOf = (key: string): string =>
    textAt(root, ...path, key) ?? textAt(root, ...path, 'options', 'configMaps', 'config-defaults', 'data', key) ?? '';
  const minutes = valueOf('default-timeout-minutes');
  const stated: Settings[] = [
    ...(/^\d{1,8}$/.test(minutes) ? [{ defaultTimeout: BigInt(minutes) * MINUTE }] : []),
    ...(valueOf('default-task-run-workspace-binding') ? [{ defaultWorkspace: true }] : []),
  ];
  return stated.map((settings) => ({ span: root.span, tags: Object.keys(settings), settings }));
}

/** For a Pipeline that is judged without a run. */
export function checkUntimedTasks(settings: Settings, root: Derived): Finding[] {
  const limit = defaultLimit(settings, 'the default timeout');
  if (!isKnownLimit(limit)) return [];
  return root.parts
    .flatMap(({ node }) => node.parts)
    .flatMap(({ node, work }) => {
      const slot = work.isPod && work.limit?.origin === 'derived' && work.limit.slot;
      if (!slot) return [];
      const inner = node.floor > limit.amount ? undefined : longestLimitIn(node, limit);
      const need = inner?.amount ?? node.floor;
      if (need <= limit.amount) return [];
      const why = inner ? stateLimit(inner) : `it needs at least ${time(need)}`;
      const message = `${code(work.name)} has no timeout, so it stops at the default of ${time(limit.amount)} unless its run gives it more, but ${why}.`;
      const enough = roundUp(withMargin(need));
      return finding('default-timeout-applies', work.span, message, {
        work,
        limit,
        related: inner?.span ? [{ span: inner.span, message: 'The longer limit.' }] : [],
        fixes: () => [{ title: `Set its timeout to ${time(enough)}`, edits: [setSlot(slot, enough)] }],
      });
    });
}

/** Of the written limits that only `outer` keeps from being reached. */
function longestLimitIn(node: Derived, outer: KnownLimit): KnownLimit | undefined {
  return placeAll(node)
    .flatMap(({ node: { work }, clocks }) => {
      const { limit } = work;
      if (!isKnownLimit(limit) || limit.origin !== 'written' || limit.amount <= outer.amount) return [];
      return clocks.some((clock) => clock.limit.amount < limit.amount) ? [] : limit;
    })
    .sort((a, b) => compare(b.amount, a.amount))[0];
}
