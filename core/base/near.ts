import { distance } from 'fastest-levenshtein';
import { code } from './format';

/** The name that was most likely meant, if any is within a slip or two. */
export function nearMissOf(written: string, known: readonly string[]): string | undefined {
  const bare = (text: string): string => text.toLowerCase().replace(/[-_]/g, '');
  const most = Math.min(3, Math.floor(written.length / 4));
  const scored = known.map((name) => ({ name, slips: distance(bare(written.slice(0, 100)), bare(name)) }));
  return scored.filter(({ slips }) => slips <= most).sort((a, b) => a.slips - b.slips)[0]?.name;
}

export const didYouMean = (meant: string | undefined): string | undefined => meant && ` Did you mean ${code(meant)}?`;
