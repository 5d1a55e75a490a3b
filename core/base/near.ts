import { distance } from 'fastest-levenshtein';
import { code } from './format';

/** The name that was most likely meant, if any is within a slip or two. */
export function nearMissOf(written: string, known: readonly string[], mostSlips = 3): string | undefined {
  const bare = (text: string): string => text.toLowerCase().replace(/[-_]/g, '');
  const letters = (text: string): string => [...text].sort().join('');
  const typed = bare(written.slice(0, 100));
  const most = Math.min(mostSlips, Math.floor((written.length + 1) / 4));
  const scored = known.map((name) => {
    const slips = distance(typed, bare(name));
    // Two letters that have changed places are one slip.
    return { name, slips: slips === 2 && letters(typed) === letters(bare(name)) ? 1 : slips };
  });
  return scored.filter(({ slips }) => slips <= most).sort((a, b) => a.slips - b.slips)[0]?.name;
}

/** Such as `build`, `build-2` and `build-3`. */
function areOfOneSeries(a: string, b: string): boolean {
  const withoutDigits = (text: string): string => text.replace(/\d/g, '');
  const stem = (text: string): string => text.replace(/[-_]\d+$/, '');
  return withoutDigits(a) === withoutDigits(b) || stem(a) === b || stem(b) === a;
}

/** For where an unknown name may well be right: one slip away, and not a short name or one of a numbered series. */
export function likelySlipOf(written: string, known: readonly string[]): string | undefined {
  const close = known.filter((name) => Math.abs(name.length - written.length) <= 2 && !areOfOneSeries(name, written));
  return written.length < 5 || known.includes(written) ? undefined : nearMissOf(written, close, 1);
}

export const didYouMean = (meant: string | undefined): string | undefined => meant && ` Did you mean ${code(meant)}?`;
