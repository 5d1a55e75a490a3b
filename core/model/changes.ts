import { formatList, time, unquoted, type Nanos } from '../base';
import { slotKey, type Limit } from '../budget';
import type { Edit } from '../yaml';

/**
 * "timeouts.tasks to 1h and timeouts.pipeline to 1h12m": every field that a fix writes, for its title. The limits that
 * were `wanted` come first, under their own labels.
 */
export function listChanges(edits: Edit[], wanted = new Map<Limit, Nanos>(), word = 'to'): string {
  const limits = [...wanted];
  const written = edits.flatMap((edit) => {
    if (edit.op === 'replace' || edit.op === 'remove') return [];
    const [key, value] = edit.op === 'set' ? [[], edit.value] : lastOf(edit.item);
    const path = [...edit.path, ...key];
    const rank = limits.findIndex(([{ slot }]) => slot && slotKey(slot) === slotKey({ owner: edit.owner, path }));
    const [limit, amount] = limits[rank] ?? [];
    // A duration is given as the edit has it, since the engine may need more than was wanted.
    const shown = amount === undefined || limit?.slot?.form === 'duration' ? value : time(amount);
    return { rank: limit ? rank : limits.length, text: `${limit?.label ?? path.join('.')} ${word} ${shown}` };
  });
  const removed = edits.flatMap((edit) => (edit.op === 'remove' ? edit.path.join('.') : []));
  const list = formatList(
    written.sort((a, b) => a.rank - b.rank).map(({ text }) => unquoted(text)),
    Infinity,
  );
  return removed.length ? `${list}, in place of ${formatList(removed, Infinity)}` : list;
}

function lastOf(item: Record<string, string | number>): [key: string[], value: string | number] {
  const [name, value] = Object.entries(item).at(-1)!;
  return [[name], value];
}
