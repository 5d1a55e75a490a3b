// What a user agrees to: the course of a drain, and its losses.
import { formatElapsed, formatList, plural } from '../../core/base';
import type { RunRef } from '../../core/run';
import { fullName } from '../kube';
import type { Consent, DrainOptions } from './options';
import { runName } from './pipeline';
import { podsOf, runsIn, type Plan, type PlannedPod } from './plan';
import { isAwaited } from './run-plan';

const LOSSES: Record<Consent, string> = { force: 'Gone for good', deleteEmptyDirData: 'emptyDir data lost' };

export const namesOf = (runs: RunRef[]): string[] => [
  ...new Set(runs.map((run) => `${runName(run)} in ${run.namespace}`)),
];
export const runsOf = (pods: PlannedPod[]): RunRef[] => pods.flatMap(({ run }) => run ?? []);
const listed = (heading: string, names: string[]): string[] =>
  names.length ? [`${heading}: ${formatList(names, 8)}.`] : [];

export const podsNeeding = (plans: Plan[], consent: Consent): PlannedPod[] =>
  podsOf(plans).filter(({ needs }) => needs.includes(consent));

export const lossOf = (plans: Plan[], consent: Consent): string[] =>
  listed(LOSSES[consent], podsNeeding(plans, consent).map(fullName));

export function outlineOf(plans: Plan[], { timeoutSeconds, gracePeriodSeconds }: DrainOptions): string {
  const [pods, awaited] = [podsOf(plans), runsIn(plans).filter(isAwaited)];
  const leaving = pods.filter(({ action }) => action !== 'skip');
  const namespaces = [...new Set(leaving.map(({ namespace }) => namespace))];
  const from = namespaces.length
    ? ` in ${namespaces.length > 1 ? 'namespaces' : 'namespace'} ${formatList(namespaces, 6)}`
    : '';
  const grace = gracePeriodSeconds === undefined ? '' : ` Each gets ${formatElapsed(gracePeriodSeconds)} to end.`;
  const [count, limit] = [`${plural(leaving.length, 'pod')}${from}`, formatElapsed(timeoutSeconds)];
  const stopped = awaited.filter(({ action }) => action === 'stop').length;
  const stops = stopped ? `stops ${plural(stopped, 'run')}, and before the cordon ` : '';
  return awaited.length
    ? `This ${stops}waits for ${plural(awaited.length, 'run')} tied to the node, while a PreferNoSchedule taint may steer new pods away. Then it cordons, and removes what is there by then, which now is ${count}.${grace} The time limit is ${limit} for that wait, and again for each node.`
    : `This cordons first, then removes ${count}.${grace} The time limit is ${limit} for each node.`;
}

/** What cannot be undone, and what is waited for so that it need not be. */
export function lossesOf(plans: Plan[]): string[] {
  const [pods, tied] = [podsOf(plans), runsIn(plans)];
  const runs = (action: string): string[] =>
    namesOf([
      ...tied.filter((run) => run.action === action),
      ...runsOf(pods.filter((pod) => pod.action === action && !(pod.leftOver && action === 'evict'))),
    ]);
  return [
    ...lossOf(plans, 'force'),
    ...lossOf(plans, 'deleteEmptyDirData'),
    ...listed('Pipeline work lost', runs('evict')),
    ...listed('May stall or fail without the node', runs('risk')),
    ...listed('Stopped', runs('stop')),
    ...listed(
      'Waited for',
      runs('wait').filter((name) => !runs('risk').includes(name)),
    ),
    ...listed('Evicted last', pods.filter(({ last }) => last).map(fullName)),
  ];
}
