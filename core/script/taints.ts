import { code, TAINT_EFFECTS } from '../base';
import { finding, type Finding, type Fix } from '../model/finding';
import type { BadTaint } from './commands';
import type { Script } from './read';

export const taintFindings = ({ badTaints }: Script): Finding[] =>
  badTaints.map((bad) => {
    const what = bad.taint === undefined ? 'this command' : code(bad.taint);
    const message = `kubectl refuses ${what}: ${bad.reason}. The node's taints stay as they were.`;
    return finding('invalid-taint', bad.span, message, { fixes: () => effectFixes(bad) });
  });

function effectFixes({ taint, span }: BadTaint): Fix[] {
  // A quoted or escaped word is not the same text in the file.
  if (taint === undefined || taint.length !== span.end - span.start) return [];
  const [, pair = '', written = '', removal = ''] = /^([^:]*?)(?::([^:]*?))?(-?)$/.exec(taint) ?? [];
  const meant = TAINT_EFFECTS.filter((effect) => effect.toLowerCase() === written.toLowerCase());
  return (meant.length ? meant : TAINT_EFFECTS).map((effect) => {
    const text = `${pair}:${effect}${removal}`;
    return { title: `Use the effect ${effect}`, edits: [{ op: 'replace', span, text }] };
  });
}
