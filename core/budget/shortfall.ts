/** Whether past runs show that a container's memory limit is too low. */
import type { Span } from '../yaml';
import type { Container, Quantity } from './container';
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

export function shortfallOf({ name, memoryLimit }: Container, observed?: Observed): Shortfall | undefined {
  const { amount, assumption } = memoryLimit;
  const past = observed?.containers.get(name);
  if (!past || amount === 'unknown') return undefined;
  // Without its pod, a kill under a LimitRange's default does not tell what that was.
  const kills = past.kills.filter(({ limit, unlimited }) =>
    amount === 'unlimited' ? unlimited : limit === undefined ? unlimited && assumption : limit >= amount,
  );
  if (kills.length) {
    const seen = kills.reduce((most, { limit = 0 }) => Math.max(most, limit), 0) || undefined;
    // A kill is only a lower bound, so the step is large.
    return { kills, seen, need: seen && roundUpTo(MEBIBYTE, seen * 2) };
  }
  const { peak = 0, peaks } = past;
  const isTight = amount !== 'unlimited' && peaks >= ENOUGH_SAMPLES && peak >= amount * 0.9;
  return isTight ? { kills, seen: peak, need: roundUpTo(16 * MEBIBYTE, peak * 1.5) } : undefined;
}

/** Past runs show that it was short of memory, whether or not its limit has been raised since. */
export const wasShort = (container: Container, observed?: Observed): boolean =>
  Boolean(observed?.containers.get(container.name)?.kills.length) || shortfallOf(container, observed) !== undefined;

/** Where to tell of it. A LimitRange's default is raised on the container, so it is told there. */
export const placeOfLimit = ({ span, memoryLimit }: Container): Span =>
  (memoryLimit.assumption ? undefined : memoryLimit.span) ?? span;

/** A request that is written beside the limit and equals it. It rises with the limit, or the pod would lose its guarantee. */
export function requestAtLimit({ resources, memoryLimit }: Container): Quantity | undefined {
  const request = resources.requests.values.get('memory');
  const isTwin = request?.amount === memoryLimit.amount && request.detail === memoryLimit.detail;
  return isTwin && request.slot && !request.assumption ? request : undefined;
}

/** A whole number of mebibytes, as a manifest writes it. */
export const asQuantity = (bytes: number): string =>
  bytes % (1024 * MEBIBYTE) ? `${bytes / MEBIBYTE}Mi` : `${bytes / MEBIBYTE / 1024}Gi`;
