// The top level of the Runs view, as plain data.
import type { ClusterError } from '../../cluster/kube';
import type { Run, RunStore, WatchedRuns } from '../../cluster/runs';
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

export function pageOf({ store, watched, expanded, limit, now }: Sources): Page {
  const listed = store.loaded ? store.roots().sort(byUrgency) : [];
  const shown = listed.filter(({ metadata }, index) => index < limit || watched.get(metadata.uid));
  const present = new Set(shown.map(({ metadata }) => metadata.uid));
  // A watched run stays in view when it is in another namespace, or has been deleted and only its logs are left.
  const others = watched.all().filter(({ uid }) => !present.has(uid));
  const entries = [
    ...others.reverse(),
    ...shown.map((object) => {
      const { uid } = object.metadata;
      return { uid, store, run: store.get(uid)!, stale: store.staleness(object)?.message };
    }),
  ];

  const rows = entries.map(({ uid, run, stale, store: home }): Row => {
    const { context } = home.connection;
    const same = context === store.connection.context;
    const row = runRow({
      run,
      podOf: (name) => home.podOf(run.object.kind, name),
      now,
      context,
      watched: !!watched.get(uid),
      stale,
      elsewhere: same ? (home.namespace === store.namespace ? '' : home.namespace) : `${context} / ${home.namespace}`,
    });
    return { ...row, expanded: expanded.has(uid) };
  });
  const rest = listed.length - shown.length;
  if (rest) rows.push({ ...actionRow('Show more', 'headroom.showMoreRuns'), description: `${rest} older` });

  const message = store.loaded ? messageOf(store, listed.length > 0) : undefined;
  const runs = new Map(entries.map(({ uid, run }) => [uid, run]));
  return { rows: message && !rows.length ? REMEDIES : rows, runs, message };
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
