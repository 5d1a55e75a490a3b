// The top level of the Runs view, as plain data.
import type { ClusterError } from '../../cluster/kube';
import type { Run, RunStore, WatchedRun, WatchedRuns } from '../../cluster/runs';
import { isFinished, RUN_KINDS } from '../../core/engines';
import type { RunObject } from '../../core/run';
import { runRow, type Row } from './rows';

export const PAGE_SIZE = 200;

export interface Sources {
  store: RunStore;
  watched: WatchedRuns;
  /** The uids of the rows that are open. */
  expanded: Set<string>;
  limit: number;
  now: number;
}

export interface Page {
  rows: Row[];
  /** The snapshot behind each run's row. */
  runs: Map<string, Run>;
  message?: string;
}

const actionRow = (label: string, command: string): Row => ({ id: command, label, command, icon: 'action' });

export const REMEDIES = [
  actionRow('Retry', 'headroom.refreshRuns'),
  actionRow('Select context…', 'headroom.selectContext'),
];

const SELECT_NAMESPACE = actionRow('Select namespace…', 'headroom.selectNamespace');
const NO_RUNS: Row = { id: 'none', label: 'No runs in this namespace', icon: 'note' };
const ELSEWHERE: Row = { id: 'elsewhere', label: 'Watched in other namespaces', icon: 'heading' };

export function pageOf({ store, watched, expanded, limit, now }: Sources): Page {
  const listed = store.loaded ? store.roots().sort(byUrgency) : [];
  const shown = listed.filter(({ metadata }, index) => index < limit || watched.get(metadata.uid));
  const present = new Set(shown.map(({ metadata }) => metadata.uid));
  const isHere = (home: RunStore): boolean =>
    home.connection.context === store.connection.context && home.namespace === store.namespace;
  const others = watched.all().filter(({ uid, deleted }) => !present.has(uid) && !deleted);
  // One that was just started may be newer than the list, and one that has settled is missing because it is gone.
  const local = [
    ...others.filter(({ store: home, settled }) => isHere(home) && !(settled && store.loaded)).reverse(),
    ...shown.map((object) => {
      const { uid } = object.metadata;
      return { uid, store, run: store.get(uid)!, stale: store.staleness(object)?.message };
    }),
  ];
  const distant = others.filter(({ store: home }) => !isHere(home)).reverse();

  const rowOf = ({ uid, run, stale, store: home }: Pick<WatchedRun, 'uid' | 'run' | 'stale' | 'store'>): Row => {
    const { context } = home.connection;
    const place = context === store.connection.context ? home.namespace : `${context} / ${home.namespace}`;
    const row = runRow({
      run,
      podOf: (name) => home.podOf(run.object.kind, name),
      // Nobody knows that a stale run is still going.
      now: Math.min(now, home.staleSince(run.object) ?? now),
      context,
      watched: !!watched.get(uid),
      stale,
      elsewhere: isHere(home) ? undefined : place,
    });
    return { ...row, expanded: expanded.has(uid) };
  };
  const rows = local.map(rowOf);
  const rest = listed.length - shown.length;
  if (rest) rows.push({ ...actionRow('Show more', 'headroom.showMoreRuns'), description: `${rest} older` });

  const missing = store.missingNamespace()?.message;
  const message = store.loaded ? (missing ?? messageOf(store, listed.length > 0)) : undefined;
  if (message && !rows.length) rows.push(...(missing ? [SELECT_NAMESPACE] : REMEDIES));
  if (distant.length && !rows.length && store.loaded) rows.push(NO_RUNS);
  if (distant.length) rows.push(ELSEWHERE, ...distant.map(rowOf));
  return { rows, runs: new Map([...local, ...distant].map(({ uid, run }) => [uid, run])), message };
}

/** Unfinished runs first, then the newest. */
function byUrgency(a: RunObject, b: RunObject): number {
  const [first, second] = [a.metadata, b.metadata];
  const order = (x: string, y: string): number => (x < y ? -1 : x > y ? 1 : 0);
  return (
    Number(isFinished(a)) - Number(isFinished(b)) ||
    order(second.creationTimestamp, first.creationTimestamp) ||
    order(first.name, second.name)
  );
}

function messageOf(store: RunStore, hasRuns: boolean): string | undefined {
  const faults = RUN_KINDS.flatMap((kind): ClusterError | [] => store.fault(kind) ?? []);
  // Most clusters have only one of the engines.
  const real = faults.filter(({ problem }) => problem !== 'not-installed');
  const [fault] = [...real.filter(({ problem }) => problem !== 'forbidden'), ...real];
  if (fault) return hasRuns && fault.problem !== 'forbidden' ? `Stale, reconnecting. ${fault.message}` : fault.message;
  if (faults.length < RUN_KINDS.length) return undefined;
  const { context } = store.connection;
  return `Context "${context}" has neither Tekton Pipelines nor Argo Workflows. Install one, or choose another context.`;
}
