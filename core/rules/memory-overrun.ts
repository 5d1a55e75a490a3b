/** A heap or a volume that is allowed more memory than its container is. */
import type { Container, Demand, Work } from '../budget';
import { capitalise, formatQuantity, type Finding, type Fix } from '../model';
import { spanKey } from '../yaml';
import { known, podsOf, setQuantity, sizeFinding, stateQuantity, type Known } from './sizes';
import type { Subject } from './subject';

const MEBIBYTE = 2 ** 20;
/** The share of a limit that a fix gives a heap or a volume. The process needs memory besides. */
const SHARE = 0.75;

const WORDS: Record<Demand['kind'], [allows: string, outcome: string]> = {
  heap: ['lets the heap grow to', 'it is OOM-killed before the heap is full'],
  goal: ['has the collector aim for', 'it is OOM-killed before the garbage collector reacts to that setting'],
  volume: ['is held in memory and may grow to', 'it is OOM-killed before the volume is full'],
};

export function memoryOverrun(subject: Subject): Finding[] {
  const pods = podsOf(subject);
  const writers = roomiestWriters(pods);
  return pods.flatMap((pod) =>
    (pod.containers ?? []).flatMap((container) =>
      container.demands.flatMap((demand) => {
        const limit = known(container.memoryLimit);
        if (!limit || demand.amount <= limit.amount) return [];
        if (demand.kind === 'volume' && writers.get(spanKey(demand.span)) !== container) return [];

        const [allows, outcome] = WORDS[demand.kind];
        // `2G` is less than `-Xmx2g`, which the figures alone would not show.
        const exact = /[kMGT]$/.test(limit.text ?? '') ? `, or ${formatQuantity(limit.amount)}` : '';
        const message = `${capitalise(demand.label)} ${allows} ${formatQuantity(demand.amount)}, but the memory limit of ${container.label} is ${stateQuantity('memory', limit)}${exact}: ${outcome}.`;
        const sides = [
          { ...demand, role: 'The size' },
          { ...limit, span: limit.span ?? container.resources.limits.values.get('memory')?.span, role: 'The limit' },
        ];
        const fixes = (): Fix[] => remedies(demand, limit);
        return sizeFinding(subject, { rule: 'memory-overrun', pod, container }, message, sides, { fixes });
      }),
    ),
  );
}

/** A page is charged to the container that writes it, so a volume is too large only if none that mounts it could fill it. */
function roomiestWriters(pods: Work[]): Map<string, Container> {
  const room = ({ memoryLimit }: Container): number => known(memoryLimit)?.amount ?? Infinity;
  const writers = new Map<string, Container>();
  for (const container of pods.flatMap(({ containers = [] }) => containers)) {
    for (const key of container.demands.map(({ span }) => spanKey(span))) {
      const other = writers.get(key);
      if (!other || room(container) > room(other)) writers.set(key, container);
    }
  }
  return writers;
}

function remedies({ kind, amount, resize }: Demand, limit: Known): Fix[] {
  const step = (amount > 1024 * MEBIBYTE ? 256 : 16) * MEBIBYTE;
  const mebibytes = Math.floor((limit.amount * SHARE) / MEBIBYTE);
  const lowered = mebibytes > 0 ? resize?.(mebibytes) : undefined;
  return [
    ...setQuantity('Raise the memory limit', limit, formatQuantity(Math.ceil(amount / SHARE / step) * step)),
    ...(lowered
      ? [{ title: `Lower the ${kind === 'volume' ? 'size limit' : 'heap'} to ${lowered.text}`, edits: [lowered.edit] }]
      : []),
  ];
}
