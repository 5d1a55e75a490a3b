/** A program that gives up by itself long before the timeout that was written for it. Tekton's own default is its engine's. */
import { MINUTE, type Nanos } from '../base';
import { isKnownLimit, lineage, tightest, timeLeft, type Derived } from '../budget';
import { capitalise, code, finding, stateLimit, time, type Finding } from '../model';
import type { Subject } from './subject';

/** With a shorter default, the other steps of a task are the likelier reason for its timeout. */
const LONG_DEFAULT = 10n * MINUTE;

export function defaultTimeoutApplies({ placements }: Subject): Finding[] {
  return placements.flatMap((placement) => {
    const { work } = placement.node;
    const { limit } = work;
    if (!isKnownLimit(limit) || !limit.flag) return [];
    const around = lineage(placement.parent).map(({ node }) => node);
    const holder = around.find((node) => node.work.limit || node.work.role === 'task');
    const given = holder?.work.limit;
    if (!holder || !isKnownLimit(given) || given.origin !== 'written') return [];
    if (limit.amount < LONG_DEFAULT && holder.parts.filter((part) => part.work.role === 'step').length > 1) return [];
    if (timeLeft(tightest(placement.clocks)!) < 2n * waitsIn(holder)) return [];

    const message = `${capitalise(stateLimit(given))}, but ${code(work.name)} has no ${code(limit.flag)} and gives up at its own default of ${time(limit.amount)}.`;
    return finding('default-timeout-applies', work.span, message, { work, limit: given });
  });
}

/** All that its commands wait for, or are allowed. */
const waitsIn = ({ parts }: Derived): Nanos =>
  parts.reduce((sum, { node }) => {
    const { limit, wait = 0n, role } = node.work;
    return sum + (role === 'command' && isKnownLimit(limit) ? limit.amount : wait + waitsIn(node));
  }, 0n);
