/** What is kept of one attempt. */
import { containersOf, timeOf, type Pod } from '../base';
import type { Container } from '../budget';
import { addStart, mainContainerOf, type Attempt, type Period } from '../run';
import type { PastAttempt, PastContainer } from './series';

const between = (start?: number, end?: number): number | undefined =>
  start !== undefined && end !== undefined && end >= start ? (end - start) / 1000 : undefined;

/** A failure, a stop and a wait that never ended say nothing about how long the work takes. */
function outcomeOf({ phase, cause, cutWhile }: Period & Partial<Attempt>): PastAttempt['outcome'] {
  if (phase !== 'cut') return phase === 'succeeded' ? phase : 'other';
  return cause === 'stopped' || cutWhile ? 'other' : 'cut';
}

export function pastPeriodOf(period: Period): PastAttempt | undefined {
  const seconds = between(period.start, period.end);
  return seconds === undefined ? undefined : { outcome: outcomeOf(period), seconds };
}

/** `written` gives the containers as the run itself defined them. */
export function pastAttemptOf(
  attempt: Attempt,
  pod: Pod | undefined,
  written: () => Container[] | undefined,
): PastAttempt | undefined {
  addStart(attempt, pod, []);
  const period = pastPeriodOf(attempt);
  const placed = timeOf(pod?.status?.startTime);
  return (
    period && {
      ...period,
      pending: attempt.cutWhile ? undefined : between(attempt.start, attempt.workStart),
      onNode: between(placed, attempt.end),
      scheduling: between(timeOf(pod?.metadata.creationTimestamp), placed),
      ...stepsOf(attempt),
      containers: killsOf(attempt, pod, written),
    }
  );
}

function stepsOf(attempt: Attempt): Pick<PastAttempt, 'steps' | 'cutIn'> {
  const timed = (attempt.cutWhile || mainContainerOf(attempt) ? [] : attempt.steps).flatMap((step) => {
    const past = pastPeriodOf(step);
    return past && past.outcome !== 'other' ? { name: step.name, ...past } : [];
  });
  return {
    steps: timed.length ? Object.fromEntries(timed.map(({ name, seconds }) => [name, seconds])) : undefined,
    cutIn: timed.find(({ outcome }) => outcome === 'cut')?.name,
  };
}

/** The containers that the run's own status says were OOM-killed. */
function killedIn(attempt: Attempt): string[] {
  const { steps, failedHelper } = attempt;
  // A pod's only step takes on its cause, whichever container that was.
  const own = failedHelper && mainContainerOf(attempt) ? [] : steps;
  return [...own, ...(failedHelper ? [failedHelper] : [])].flatMap(({ cause, container }) =>
    cause === 'oom-killed' ? container : [],
  );
}

function killsOf(
  attempt: Attempt,
  pod: Pod | undefined,
  written: () => Container[] | undefined,
): PastAttempt['containers'] {
  const inPod = pod ? containersOf(pod) : [];
  const names = new Set(
    pod
      ? inPod.filter(({ state }) => state.terminated?.reason === 'OOMKilled').map(({ name }) => name)
      : killedIn(attempt),
  );
  const killOf = (name: string): PastContainer => {
    const set = written()?.find((container) => container.name === name)?.memoryLimit.amount;
    const limit = inPod.find((container) => container.name === name)?.memoryLimit ?? set;
    const unlimited = set === 'unlimited' || limit === Infinity || undefined;
    return { oomKilled: true, limit: Number.isFinite(limit) ? (limit as number) : undefined, unlimited };
  };
  return names.size ? Object.fromEntries([...names].map((name) => [name, killOf(name)])) : undefined;
}
