/** A program that gives up by itself long before the timeout that was written for it. Tekton's own default is its engine's. */
import { MINUTE, type Nanos } from '../base';
import { isKnownLimit, lineage, tightest, timeLeft, type Derived } from '../budget';
import { capitalise, code, finding, stateLimit, time, type Finding } from '../model';
import { LONG_DEFAULT } from '../script';
import type { Subject } from './subject';

/** What a timeout may be meant to leave for pulling an image. */
const POD_START = 2n * MINUTE;

export function defaultTimeoutApplies({ placements }: Subject): Finding[] {
  return placements.flatMap((placement) => {
    const { work } = placement.node;
    const { limit } = work;
    if (!isKnownLimit(limit) || !limit.flag) return [];
    const around = lineage(placement.parent).map(({ node }) => node);
    const holder = around.find((node) => node.work.limit || node.work.role === 'task');
    const given = holder?.work.limit;
    if (!holder || !isKnownLimit(given) || given.origin !== 'written') return [];
    const isShort = limit.amount < LONG_DEFAULT;
    if (isShort && holder.parts.filter((part) => part.work.role === 'step').length > 1) return [];
    if (timeLeft(tightest(placement.clocks)!) < 2n * waitsIn(holder) + (isShort ? POD_START : 0n)) return [];

    const message = `${capitalise(stateLimit(given))}, but ${code(work.name)} has no ${code(limit.flag)} and gives up at its own default of ${time(limit.amount)}. Pass it ${code(limit.flag)} if it needs longer.`;
    return finding('default-timeout-applies', work.span, message, { work, limit: given });
  });
}

/** All that its commands wait for, or are allowed. */
const waitsIn = ({ parts }: Derived): Nanos =>
  parts.reduce((sum, { node }) => {
    const { limit, wait = 0n, role } = node.work;
    return sum + (role === 'command' && isKnownLimit(limit) ? limit.amount : wait + waitsIn(node));
  }, 0n);
