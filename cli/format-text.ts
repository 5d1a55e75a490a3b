import colors from 'picocolors';
import { plural, SEVERITIES } from '../core';
import { compact, groupBy, number } from '../core/base';
import type { Location, Report, Reported } from './report';
import { inert } from './terminal';

const PAINT = { error: colors.red, warning: colors.yellow, info: colors.blue };
const WIDEST_EXCERPT = 140;
const MOST_ECHOES = 5;

const where = ({ file, line, column }: Location): string => inert(`${file}:${line}:${column}`);

export function formatText(report: Report): string {
  const { files, failures, baselined, belowMinimum, findings } = report;
  const counts = SEVERITIES.flatMap((severity) => {
    const count = findings.filter((found) => found.severity === severity).length;
    return count ? PAINT[severity](plural(count, severity)) : [];
  });
  const summary = files
    ? `${counts.join(', ') || 'No findings'} in ${plural(files - failures, 'file')}${failures ? `; ${failures} more could not be checked` : ''}.`
    : 'No Tekton or Argo Workflows files were found.';
  const hidden = compact(
    baselined && `${number(baselined)} more ${baselined > 1 ? 'are' : 'is'} in the baseline.`,
    belowMinimum && `${number(belowMinimum)} more ${belowMinimum > 1 ? 'are' : 'is'} below --min-severity.`,
  );
  const listed = report.listsUnchecked
    ? report.unchecked.map(({ file, line, reason }) => `${inert(`${file}:${line}: not checked: ${reason}`)}\n`)
    : [];
  const last = compact(summary, ...hidden, formatCoverage(report)).join(' ');
  return [...formatFindings(report), ...compact(listed.join('')), `${last}\n`].join('\n');
}

function formatCoverage({ references, unchecked, listsUnchecked }: Report): string | undefined {
  const unknown = unchecked.filter(({ of }) => of === 'reference').length;
  const partial = unchecked.length - unknown;
  const parts = compact(
    unknown && `${number(unknown)} of ${plural(references, 'reference')} to definitions`,
    partial && `all or part of ${plural(partial, 'file')}`,
  );
  return parts.length
    ? `Not checked: ${parts.join(', and ')}${listsUnchecked ? '' : ' (see --list-unchecked)'}.`
    : undefined;
}

/** A cause that several runs' files repeat is told once, at its own line if that was asked for. */
function formatFindings({ findings, sourceOf, causeOf, isCopy }: Report): string[] {
  const causeAt = (index: number): string => `${findings[index]!.rule} ${findings[index]!.severity} ${causeOf(index)}`;
  const echoes = new Map<number, Reported[]>();
  const folded = new Set<number>();
  for (const group of groupBy(findings.keys(), causeAt).values()) {
    if (group.filter(isCopy).length < 2) continue;
    const first = group.find((index) => !isCopy(index)) ?? group[0]!;
    const others = group.filter((index) => index !== first);
    echoes.set(
      first,
      others.map((index) => findings[index]!),
    );
    for (const index of others) folded.add(index);
  }
  return findings.flatMap((found, index) =>
    folded.has(index) ? [] : formatFinding(found, sourceOf(index)) + formatEchoes(echoes.get(index)),
  );
}

function formatEchoes(echoes: Reported[] = []): string {
  const rest = echoes.length - MOST_ECHOES;
  const lines = compact(
    echoes.length && `The same cause gives ${plural(echoes.length, `more ${echoes[0]!.severity}`)}:`,
    ...echoes.slice(0, MOST_ECHOES).map((echo) => `  ${where(echo)}`),
    rest > 0 && `  and ${number(rest)} more, which --format json lists`,
  );
  return lines.map((line) => `  ${line}\n`).join('');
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
