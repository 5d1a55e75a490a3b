/** Whether past runs show that a container's memory limit is too low. */
import type { Container } from './container';
import { ENOUGH_SAMPLES, type ContainerSighting, type Observed } from './observed';

export interface Shortfall {
  /** The OOM kills that the limit of today would not have prevented. */
  kills: ContainerSighting[];
  /** In bytes: the highest limit that killed it, or else its peak. A kill under no limit tells no amount. */
  seen?: number;
  /** A limit with room. */
  need?: number;
}

const MEBIBYTE = 2 ** 20;

const roundUpTo = (step: number, bytes: number): number => Math.ceil(bytes / step) * step;

export function shortfallOf({ name, memoryLimit: { amount } }: Container, observed?: Observed): Shortfall | undefined {
  const past = observed?.containers.get(name);
  if (!past || amount === 'unknown') return undefined;
  const kills = past.kills.filter(({ limit = 0, unlimited }) => (amount === 'unlimited' ? unlimited : limit >= amount));
  if (kills.length) {
    const seen = kills.reduce((most, { limit = 0 }) => Math.max(most, limit), 0) || undefined;
    // A kill is only a lower bound, so the step is large.
    return { kills, seen, need: seen && roundUpTo(MEBIBYTE, seen * 2) };
  }
  const { peak = 0, peaks } = past;
  const isTight = amount !== 'unlimited' && peaks >= ENOUGH_SAMPLES && peak >= amount * 0.9;
  return isTight ? { kills, seen: peak, need: roundUpTo(16 * MEBIBYTE, peak * 1.5) } : undefined;
}

/** A whole number of mebibytes, as a manifest writes it. */
export const asQuantity = (bytes: number): string =>
  bytes % (1024 * MEBIBYTE) ? `${bytes / MEBIBYTE}Mi` : `${bytes / MEBIBYTE / 1024}Gi`;
