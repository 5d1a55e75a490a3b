/** `# headroom: ignore RULE` and `# headroom: ignore-file RULE`. */
import { code, didYouMean, finding, isRuleId, nearMissOf, RULES, type Finding, type Fix, type RuleId } from '../model';
import type { Lines, Span } from '../yaml';

const COMMENT = /(?<=^|\s)#\s*headroom:\s*ignore(-file)?(?=\s|$)(.*)/gm;
const WHOLE_FILE = -1;

/** By line. An empty list stands for every rule. */
export type Suppressions = Map<number, string[][]>;

export function readSuppressions(text: string, lines: () => Lines): Suppressions {
  const found: Suppressions = new Map();
  for (const { 1: isFile, 2: rest = '', index } of text.includes('headroom:') ? text.matchAll(COMMENT) : []) {
    const { line, character } = lines().positionAt(index);
    const isTrailing = lines().textOf(line).slice(0, character).trim() !== '';
    // Only a line of its own can silence a whole file: the same words may stand in a string.
    if (isFile && isTrailing) continue;
    const target = isFile ? WHOLE_FILE : isTrailing ? line : nextCodeLine(lines(), line);
    const rules = namesIn(rest).map(([name]) => name);
    found.set(target, [...(found.get(target) ?? []), rules]);
  }
  return found;
}

/** Up to the reason. */
const namesIn = (rest: string): RegExpExecArray[] => [...rest.replace(/(^|\s)(--|#).*/, '').matchAll(/[^\s,]+/g)];

/** A comment that names no real rule silences nothing. */
export function misspeltRules(file: string, text: string): Finding[] {
  return [...(text.includes('headroom:') ? text.matchAll(COMMENT) : [])].flatMap(
    ({ 0: whole, 2: rest = '', index }) => {
      const names = namesIn(rest);
      return names.flatMap(({ 0: name, index: offset }, position) => {
        const meant = isRuleId(name) ? undefined : nearMissOf(name, Object.keys(RULES));
        // Other words after a rule are a reason without its dashes.
        if (isRuleId(name) || (!meant && position > 0)) return [];
        const start = index + whole.length - rest.length + offset;
        const span = { file, start, end: start + name.length };
        const message = `${code(name)} is not a rule, so it silences nothing.${didYouMean(meant) ?? ' `headroom rules` lists them.'}`;
        const fixes = (): Fix[] =>
          meant ? [{ title: `Change to ${meant}`, edits: [{ op: 'replace', span, text: meant }] }] : [];
        return finding('ineffective-setting', span, message, { fixes });
      });
    },
  );
}

function nextCodeLine(lines: Lines, from: number): number {
  let line = from + 1;
  while (line < lines.count && /^\s*(#|$)/.test(lines.textOf(line))) line++;
  return line;
}

/** The first line of the shell command that `line` continues. */
function startOfCommand(lines: Lines, line: number): number {
  let start = line;
  while (start > 0 && lines.textOf(start - 1).endsWith('\\')) start--;
  return start;
}

/** A comment on a script's own line covers the whole script, since not every string can hold one. */
export function isSuppressed(suppressions: Suppressions, lines: () => Lines, rule: RuleId, span: Span): boolean {
  if (!suppressions.size) return false;
  const lineOf = (offset: number): number => lines().positionAt(offset).line;
  const inScript = span.within === undefined ? [] : [startOfCommand(lines(), lineOf(span.start)), lineOf(span.within)];
  return [WHOLE_FILE, lineOf(span.start), ...inScript].some((line) =>
    suppressions.get(line)?.some((rules) => !rules.length || rules.includes(rule)),
  );
}
