import colors from 'picocolors';
import { plural, SEVERITIES } from '../core';
import type { Location, Report, Reported } from './report';
import { inert } from './terminal';

const PAINT = { error: colors.red, warning: colors.yellow, info: colors.blue };
const WIDEST_EXCERPT = 140;

const where = ({ file, line, column }: Location): string => inert(`${file}:${line}:${column}`);

export function formatText({ files, unchecked, findings, sourceOf }: Report): string {
  const counts = SEVERITIES.flatMap((severity) => {
    const count = findings.filter((found) => found.severity === severity).length;
    return count ? PAINT[severity](plural(count, severity)) : [];
  });
  const summary = files
    ? `${counts.join(', ') || 'No findings'} in ${plural(files - unchecked, 'file')}${unchecked ? `; ${unchecked} more could not be checked` : ''}.`
    : 'No Tekton or Argo Workflows files were found.';
  return [...findings.map((found, index) => formatFinding(found, sourceOf(index))), `${summary}\n`].join('\n');
}

function formatFinding(found: Reported, source: string): string {
  const { line, column, endLine, endColumn, severity, rule, message, related } = found;
  const paint = PAINT[severity];
  const from = column > WIDEST_EXCERPT - 20 ? column - 40 : 0;
  const excerpt = source.slice(from, from + WIDEST_EXCERPT);
  const before = excerpt.slice(0, column - 1 - from);
  const marked = excerpt.slice(before.length, endLine === line ? endColumn - 1 - from : undefined);
  const gutter = ' '.repeat(String(line).length);
  return [
    `${colors.bold(where(found))}: ${paint(severity)} ${colors.dim(`[${rule}]`)} ${inert(message)}`,
    `  ${colors.dim(`${line} |`)} ${inert(excerpt)}`,
    `  ${colors.dim(`${gutter} |`)} ${' '.repeat([...before].length)}${paint('^'.repeat([...marked].length || 1))}`,
    ...related.map((other) => colors.dim(`  ${gutter} = ${where(other)}: ${inert(other.message)}`)),
    '',
  ].join('\n');
}
