import {
  asQuantity,
  placeOfLimit,
  requestAtLimit,
  shortfallOf,
  slotKey,
  type Container,
  type Observed,
  type Shortfall,
} from '../budget';
import { capitalise, finding, formatBytes, inNamespace, plural, SAMPLED, unquoted } from '../model';
import type { Finding, Fix } from '../model';
import { spanKey } from '../yaml';
import type { Subject } from './subject';

export function tightMemory({ placements }: Subject): Finding[] {
  return placements.flatMap(({ node: { work, observed } }) =>
    (work.containers ?? []).flatMap((container) => {
      const shortfall = shortfallOf(container, observed);
      if (!shortfall) return [];
      const { span } = container;
      return finding('tight-memory', placeOfLimit(container), messageOf(container, shortfall, observed!), {
        // A step is the same work in every task that uses it.
        work: work.parts.find((part) => spanKey(part.work.span) === spanKey(span))?.work ?? work,
        about: container.name,
        excess: BigInt(shortfall.kills.length),
        fixes: () => raise(container, shortfall),
      });
    }),
  );
}

function messageOf({ name, label, memoryLimit }: Container, { kills, seen }: Shortfall, observed: Observed): string {
  const { amount, detail } = memoryLimit;
  const limit =
    typeof amount === 'number'
      ? `The memory limit of ${label} is ${formatBytes(amount)}${detail ? ` (${detail})` : ''}`
      : `${capitalise(label)} has no memory limit here`;
  if (!kills.length) {
    const samples = plural(observed.containers.get(name)!.peaks, 'sample');
    return `${limit}, and its peak in ${samples}${inNamespace(observed)} is ${formatBytes(seen!)}: that leaves 10% or less to spare. ${SAMPLED}`;
  }
  const killed = `it was OOM-killed in ${plural(new Set(kills.map(({ run }) => run)).size, 'past run')}${inNamespace(observed)}`;
  if (typeof amount === 'number')
    return seen
      ? `${limit}, and ${killed}: it needs more than ${formatBytes(seen)}.`
      : `${limit}, and ${killed} under the default of that time.`;
  return seen
    ? `${limit}, and ${killed} under the cluster's default: it needs more than ${formatBytes(seen)}.`
    : `${limit}, and ${killed}: its node ran short, or the namespace has a default limit.`;
}

function raise(container: Container, { need }: Shortfall): Fix[] {
  const { slot } = container.memoryLimit;
  if (!slot || !need) return [];
  const value = asQuantity(need);
  const request = requestAtLimit(container)?.slot;
  // One parameter may give both.
  const slots = request && slotKey(request) !== slotKey(slot) ? [slot, request] : [slot];
  const title = `Set the memory ${request ? 'request and ' : ''}limit of ${unquoted(container.label)} to ${value}`;
  return [{ title, edits: slots.map((one) => ({ op: 'set', ...one, value })) }];
}
