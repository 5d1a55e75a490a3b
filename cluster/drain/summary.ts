// What came of a drain, in a few sentences.
import { compact, formatElapsed, formatList, plural } from '../../core/base';
import type { RunRef } from '../../core/run';
import { fullName } from '../kube';
import type { Ending } from './node-drain';
import type { DrainOptions } from './options';
import { runName } from './pipeline';
import type { PodReport } from './pod-eviction';
import { WAITING_TAINT, type RunReport } from './run-wait';
import { taintText } from './taints';

export interface DrainResult {
  drained: boolean;
  ending: Ending | 'timeout' | 'cancelled' | 'failed';
  pods: PodReport[];
  /** The runs that were tied to the nodes. */
  runs: RunReport[];
  /** The nodes that are, or after a failed request may be, cordoned now. */
  cordoned: string[];
  /** The nodes that were emptied. */
  emptied: string[];
  /** What happened, what remains and what is still cordoned. */
  summary: string;
  /** The summary without what is still cordoned, which can change afterwards. */
  account: string;
}

interface Circumstances {
  nodes: string[];
  options: DrainOptions;
  /** The node whose turn it was. */
  node?: string;
  cause?: string;
  /** It ended in the wait for tied runs. */
  beforeCordon: boolean;
  stopped: RunRef[];
  unselected: number;
  doubtful?: string;
  /** The nodes that may still have the taint of that wait. */
  tainted: string[];
}

export function summarise(
  { ending, pods, runs, cordoned, emptied }: Omit<DrainResult, 'summary' | 'account'>,
  { nodes, options, node, cause, beforeCordon, stopped, unselected, doubtful, tainted }: Circumstances,
): Pick<DrainResult, 'summary' | 'account'> {
  const named = (wanted: (pod: PodReport) => boolean): string[] => pods.filter(wanted).map(fullName);
  const runsAt = (...stages: RunReport['stage'][]): string =>
    formatList(runs.filter(({ stage }) => stages.includes(stage)).map(runName));
  const evicted = named(({ outcome }) => outcome === 'evicted');
  const remaining = named(({ outcome }) => outcome === 'remaining');
  const unfinished = formatList(nodes.filter((one) => !emptied.includes(one)));
  const awaited = beforeCordon && runsAt('waiting', 'stopping');
  const waiting = awaited ? ` while it waited for ${awaited}` : '';
  const headline = {
    drained: `Drained ${formatList(nodes)}: ${plural(evicted.length, 'pod')} evicted, ${pods.length - evicted.length} skipped.`,
    blocked: `The drain of ${unfinished} did not start: it is blocked by ${formatList(named(({ stuck }) => stuck))}.`,
    held: `The drain of ${unfinished} could not finish${runsAt('held') && `, because ${runsAt('held')} could not be stopped`}.`,
    uncordoned: `The drain of ${unfinished} stopped, because ${node} was uncordoned.`,
    timeout: `The drain of ${unfinished} reached its time limit of ${formatElapsed(options.timeoutSeconds)}${waiting}.`,
    cancelled: `The drain of ${unfinished} was cancelled${waiting}.`,
    failed: `The drain of ${unfinished} failed.`,
  }[ending];
  const started = ending !== 'blocked' && !beforeCordon;
  const isUntouched = !cordoned.length && !doubtful;
  const account = compact(
    headline,
    cause,
    // "Drained" alone would pass for "safe to switch off", even after a selector that matched nothing.
    ending === 'drained' && unselected && `The selector left ${plural(unselected, 'other pod')} in place.`,
    started &&
      remaining.length &&
      `${plural(remaining.length, 'pod')} ${remaining.length > 1 ? 'remain' : 'remains'}: ${formatList(remaining)}.`,
    stopped.length && `It asked ${formatList([...new Set(stopped.map(runName))])} to stop.`,
    started && runsAt('at-risk') && `It did not wait for ${runsAt('at-risk')}, which needed the node.`,
    beforeCordon && `Nothing was ${isUntouched ? 'cordoned or ' : ''}evicted.`,
    ending === 'blocked' && !beforeCordon && isUntouched && 'Nothing was changed.',
    tainted.length && `The taint ${taintText(WAITING_TAINT)} may still be on ${formatList(tainted)}.`,
  ).join(' ');
  return {
    account,
    summary: compact(account, formatCordoned(cordoned), doubtful && `${doubtful} may be cordoned.`).join(' '),
  };
}

export const formatCordoned = (nodes: string[]): string =>
  nodes.length ? `${formatList(nodes)} ${nodes.length > 1 ? 'are' : 'is'} still cordoned.` : '';
