import { applySafeFixes, bySeverity, identityOf, knownOf, spanKey, withAdvice } from '../core';
import type { Claim, Project, Severity } from '../core';
import { standingsIn, writeBaseline } from './baseline';
import { EXIT, UsageError } from './exit';
import { FORMATS } from './formats';
import { load, locate, reportFailures, shown, type LoadOptions } from './load';
import type { Report } from './report';
import { rewriterOf } from './rewrite';
import { inert } from './terminal';

export interface LintOptions extends LoadOptions {
  format: keyof typeof FORMATS;
  failOn: Severity;
  minSeverity?: Severity;
  baseline?: string;
  writeBaseline?: string;
  listUnchecked?: boolean;
  fix?: boolean;
}

const WORSE = 'The baseline has this finding, but it has got worse.';

export async function lint(paths: string[], options: LintOptions): Promise<number> {
  if (options.fix && paths.includes('-'))
    throw new UsageError('--fix changes files, so it cannot be used with standard input.');
  const loaded = await load(paths, options);
  const { project, files } = loaded;
  const isUnwritten = options.fix && files.map((path) => fixFile(project, path)).includes(false);

  const all = files.flatMap((path) => project.findingsOf(path));
  if (options.writeBaseline) writeBaseline(options.writeBaseline, project, files, all);
  const baseline = options.writeBaseline ?? options.baseline;
  const standings = baseline === undefined ? [] : standingsIn(baseline, project, all);
  const counted = all.flatMap((found, index): Claim[] => {
    if (standings[index] === 'known') return [];
    return [{ ...found, message: withAdvice(found) + (standings[index] === 'worse' ? ` ${WORSE}` : '') }];
  });
  const findings = counted.filter(({ severity }) => bySeverity(severity, options.minSeverity ?? 'info') <= 0);
  const failed = files.filter((path) => project.failureOf(path));
  const coverages = files.map((path) => project.coverageOf(path));
  const report: Report = {
    files: files.length,
    failures: failed.length,
    references: coverages.reduce((sum, { references }) => sum + references, 0),
    unchecked: [
      ...failed.map((path) => ({ file: shown(path), line: 1, of: 'file' as const, reason: 'An internal error.' })),
      ...coverages
        .flatMap(({ unchecked }) => unchecked)
        .map(({ span, of, reason }) => ({ file: shown(span.file), line: locate(project, span).line, of, reason })),
    ],
    listsUnchecked: options.listUnchecked ?? false,
    baselined: all.length - counted.length,
    belowMinimum: counted.length - findings.length,
    findings: findings.map(({ span, rule, severity, message, related }) => ({
      ...locate(project, span),
      rule,
      severity,
      message,
      related: related.map((other) => ({ ...locate(project, other.span), message: other.message })),
    })),
    causeOf: (index) => spanKey(findings[index]!.cause ?? findings[index]!.span),
    isCopy: (index) => findings[index]!.cause !== undefined,
    identityOf: (index) => identityOf(knownOf(project, findings[index]!, report.findings[index]!.file)),
    sourceOf: (index) =>
      project
        .documentOf(findings[index]!.span.file)!
        .lines()
        .textOf(report.findings[index]!.line - 1),
  };
  process.stdout.write(FORMATS[options.format](report));

  if (reportFailures(loaded)) return EXIT.failure;
  if (loaded.isIncomplete || isUnwritten) return EXIT.usage;
  return counted.some(({ severity }) => bySeverity(severity, options.failOn) <= 0) ? EXIT.findings : EXIT.clean;
}

/** Returns false if the file has fixes that could not be written. It is then left as it was. */
function fixFile(project: Project, path: string): boolean {
  const before = project.documentOf(path)?.text;
  const titles = applySafeFixes(project, path);
  if (!titles.length) return true;
  try {
    rewriterOf(path)(project.documentOf(path)!.text);
  } catch (error) {
    project.setFile(path, before);
    console.error(inert(`headroom: cannot fix ${shown(path)}: ${(error as Error).message}`));
    return false;
  }
  for (const title of titles) console.error(inert(`Fixed ${shown(path)}: ${title}`));
  return true;
}
