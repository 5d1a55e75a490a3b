import { asQuantity, shortfallOf, type Container, type Observed, type Shortfall } from '../budget';
import { capitalise, finding, formatBytes, inNamespace, plural, SAMPLED, unquoted } from '../model';
import type { Finding, Fix } from '../model';
import { spanKey } from '../yaml';
import type { Subject } from './subject';

export function tightMemory({ placements }: Subject): Finding[] {
  return placements.flatMap(({ node: { work, observed } }) =>
    (work.containers ?? []).flatMap((container) => {
      const shortfall = shortfallOf(container, observed);
      if (!shortfall) return [];
      const { span, memoryLimit } = container;
      return finding('tight-memory', memoryLimit.span ?? span, messageOf(container, shortfall, observed!), {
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
  if (typeof amount === 'number') return `${limit}, and ${killed}: it needs more than ${formatBytes(seen!)}.`;
  return seen
    ? `${limit}, and ${killed} under the cluster's default: it needs more than ${formatBytes(seen)}.`
    : `${limit}, and ${killed}: its node ran short, or the namespace has a default limit.`;
}

function raise({ label, memoryLimit: { slot } }: Container, { need }: Shortfall): Fix[] {
  if (!slot || !need) return [];
  const value = asQuantity(need);
  return [{ title: `Set the memory limit of ${unquoted(label)} to ${value}`, edits: [{ op: 'set', ...slot, value }] }];
}
