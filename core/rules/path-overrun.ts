import { clocksInside, hasBudget, isKnownLimit, longestPath, wavesOf, writtenOfPart } from '../budget';
import type { Derived, DerivedPart } from '../budget';
import { code, finding, number, stateLimit, terms, time, type Finding } from '../model';
import { raiseClocks } from './remedies';
import type { Subject } from './subject';

/** A path through shared templates can double at each level, so only this many of its pieces are named. */
const MOST_PIECES = 200;

export function pathOverrun({ plan, placements, explained }: Subject): Finding[] {
  return placements.flatMap((placement) => {
    const { work, asWritten, floor } = placement.node;
    const { limit } = work;
    if (!isKnownLimit(limit) || asWritten.length <= limit.amount || floor >= limit.amount) return [];
    const isBudget = hasBudget(work);
    if (!isBudget && limit.origin === 'derived') return [];

    const path = piecesOf(placement.node, { left: MOST_PIECES });
    if (path.reduce((count, part) => count + wavesOf(part), 0) < 2 || path.some((part) => explained.has(part.work)))
      return [];
    const last = path.at(-1)!;
    if (last.exempt && asWritten.length - writtenOfPart(last) <= limit.amount) return [];
    const message = `The longest path may take ${terms(path.map(term))} = ${time(asWritten.length)}, but ${stateLimit(limit)}: the last of it can be cut off although each piece is within its own timeout.`;
    return finding('path-overrun', limit.span ?? (isBudget ? plan.anchor : work.span), message, {
      related: path
        .slice(0, 10)
        .map((part) => ({ span: part.span ?? part.work.span, message: `${term(part)} is on the path.` })),
      work,
      limit,
      excess: asWritten.length - limit.amount,
      fixes: () => raiseClocks(plan, clocksInside(placement), asWritten.length),
    });
  });
}

/** The work that takes time on the longest path, looking through whatever only groups other work. */
function piecesOf({ parts, asWritten }: Derived, room: { left: number }): DerivedPart[] {
  return longestPath(parts, asWritten).flatMap((index) => {
    const part = parts[index]!;
    const length = writtenOfPart(part);
    if (!length) return [];
    const isGroup = (part.work.role === 'phase' || part.work.role === 'group') && length === part.node.asWritten.length;
    return isGroup && !part.exempt && room.left-- > 0 ? piecesOf(part.node, room) : [part];
  });
}

const term = (part: DerivedPart): string =>
  `${wavesOf(part) > 1 ? `${number(wavesOf(part))} × ` : ''}${time(part.node.written)} (${code(part.name ?? part.work.name)})`;
