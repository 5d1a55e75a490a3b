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
  goal: ['has the collector aim for', 'it is OOM-killed before the collector works any harder'],
  volume: ['is held in memory and may grow to', 'it is OOM-killed before the volume is full'],
};

export function memoryOverrun(subject: Subject): Finding[] {
  return podsOf(subject).flatMap((pod) =>
    (pod.containers ?? []).flatMap((container) =>
      container.demands.flatMap((demand) => {
        const limit = known(container.memoryLimit);
        if (!limit || demand.amount <= limit.amount) return [];
        if (demand.kind === 'volume' && roomiestWriter(pod, demand) !== container) return [];

        const [allows, outcome] = WORDS[demand.kind];
        // `2G` is less than `-Xmx2g`, which the figures alone would not show.
        const exact = /[kMGT]$/.test(limit.text ?? '') ? `, or ${formatQuantity(limit.amount)}` : '';
        const message = `${capitalise(demand.label)} ${allows} ${formatQuantity(demand.amount)}, but the memory limit of ${container.label} is ${stateQuantity('memory', limit)}${exact}: ${outcome}.`;
        const sides = [
          { ...demand, role: 'The size' },
          { ...limit, role: 'The limit' },
        ];
        const fixes = (): Fix[] => remedies(demand, limit);
        return sizeFinding(subject, { rule: 'memory-overrun', pod, container }, message, sides, { fixes });
      }),
    ),
  );
}

/** A page is charged to the container that writes it, so a volume is too large only if none could fill it. */
function roomiestWriter({ containers = [] }: Work, volume: Demand): Container | undefined {
  const room = ({ memoryLimit }: Container): number => known(memoryLimit)?.amount ?? Number.MAX_VALUE;
  return containers
    .filter(({ demands }) => demands.some(({ span }) => spanKey(span) === spanKey(volume.span)))
    .toSorted((a, b) => room(b) - room(a))[0];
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
