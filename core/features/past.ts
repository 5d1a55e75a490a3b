/** What past runs say about some work, in words. */
import type { Container, Derived, Observed } from '../budget';
import { capitalise, compact, figure, formatBytes, formatPercent, inNamespace, number, plural } from '../model';
import { SAMPLED, time } from '../model';

const HOUR = 3_600_000;

function ageOf(ended: string, now: number): string {
  const hours = Math.floor((now - Date.parse(ended)) / HOUR);
  if (hours < 1) return 'less than an hour ago';
  return `${hours < 48 ? plural(hours, 'hour') : plural(Math.floor(hours / 24), 'day')} ago`;
}

function describeSource(observed: Observed, now?: number): string {
  const { oldest, newest } = observed.source;
  const [first, last] = [oldest.slice(0, 10), newest.slice(0, 10)];
  const age = now === undefined ? '' : `, the newest ${ageOf(newest, now)}`;
  return `They ran${inNamespace(observed)} ${first === last ? `on ${last}` : `from ${first} to ${last}`}${age}.`;
}

function describeMemory({ name, label, memoryLimit: { amount } }: Container, observed: Observed): string[] {
  const { peak, peaks = 0, throttled, kills = [] } = observed.containers.get(name) ?? {};
  const killedAt = kills.reduce((most, { limit = 0 }) => Math.max(most, limit), 0);
  const limit = typeof amount === 'number' ? ` of its ${formatBytes(amount)}` : '';
  const facts = compact(
    peak && `a peak of ${formatBytes(peak)}${limit} in ${plural(peaks, 'sample')}`,
    kills.length && `${plural(kills.length, 'OOM kill')}${killedAt ? ` at ${formatBytes(killedAt)}` : ''}`,
    (throttled ?? 0) >= 0.01 && `CPU throttling in a median of ${formatPercent(throttled!)} of periods`,
  );
  return facts.length ? [`${capitalise(label)} had ${facts.join('; ')}.`] : [];
}

/** For a hint beside the limit. */
export function briefMemory({ name, memoryLimit: { amount } }: Container, observed?: Observed): string {
  const { peak, kills = [] } = observed?.containers.get(name) ?? {};
  const killedAt = kills.reduce((most, { limit = 0 }) => Math.max(most, limit), 0);
  const isOtherLimit = killedAt && killedAt !== amount;
  return compact(
    peak && `peak ${formatBytes(peak)}`,
    kills.length && `${plural(kills.length, 'OOM kill')}${isOtherLimit ? ` at ${formatBytes(killedAt)}` : ''}`,
  ).join(' · ');
}

/** `now` is in milliseconds since the epoch. With `only`, it tells of that container's memory and nothing else. */
export function describePast({ work, observed }: Derived, now?: number, only?: Container): string[] {
  if (!observed) return [];
  const containers = only ? [only] : (work.containers ?? []);
  const memory = containers.flatMap((container) => describeMemory(container, observed));
  if (only && !memory.length) return [];
  const isSampled = containers.some(({ name }) => observed.containers.get(name)?.peak);
  return compact(
    ...(only ? [] : describeTimes(observed, work.takesLock)),
    ...memory,
    isSampled && SAMPLED,
    describeSource(observed, now),
  );
}

function describeTimes(observed: Observed, takesLock?: boolean): string[] {
  const { samples, figures, medianPending, times, retried, usual } = observed;
  const cut = samples.filter(({ isCut }) => isCut).length;
  const count = `${plural(samples.length, 'sample')}${cut ? `, ${number(cut)} cut off` : ''}`;
  return compact(
    figures
      ? `Past runs (${count}): median ${figure(figures.median)}, 95th percentile ${figure(figures.p95)}, longest ${figure(figures.longest)}.`
      : !takesLock && 'No past attempt succeeded or ran out of time.',
    medianPending !== undefined && `Pending for a median of ${time(medianPending)}.`,
    retried && `Retried ${number(retried)} of ${plural(times, 'time')}.`,
    figures && usual === undefined && 'That is too few to conclude anything.',
  );
}
