/** Findings that a team has accepted for now. docs/cli.md gives the file's format. */
import { brief, groupBy, isObject, messageOf, toSeconds, type Json } from '../base';
import { isKnownLimit } from '../budget';
import { bySeverity, SEVERITIES, type Severity } from '../model';
import type { Claim, Project } from '../project';
import { encloses, type Span } from '../yaml';

const VERSION = 1;

/** A finding by what it is about. It holds no line and none of our words, since those change. */
export interface Known {
  file: string;
  rule: string;
  /** The kind and name of the resource that it is in. */
  resource: string;
  /** The work, or for a finding that is about no limit, the text that it marks. */
  about: string;
  severity: Severity;
  /** In seconds: the limit that it is about, and by how much that is passed. */
  limit?: number;
  excess?: number;
  /** The inputs that a call does not give. */
  missing?: string[];
}

export function knownOf(project: Project, found: Claim, file: string): Known {
  const { rule, severity, span, limit, excess, work, related, cause } = found;
  const holder = project.documentOf(span.file)?.resources.findLast((resource) => encloses(resource.span, span));
  const textOf = ({ file: path, start, end }: Span): string => project.documentOf(path)?.text.slice(start, end) ?? '';
  const marked = [span, ...related.map((other) => other.span)].map((place) => brief(textOf(place), 40));
  // The copy in a run's file stands for whichever work is the tightest today.
  const name = cause ? '' : (found.about ?? work?.name ?? '');
  const missing = rule === 'missing-input' ? marked.splice(1) : undefined;
  return {
    file,
    rule,
    resource: holder ? `${holder.kind} ${holder.title}` : '',
    about: limit ? name : [name, ...marked.slice(0, 2)].filter(Boolean).join(' '),
    severity,
    limit: isKnownLimit(limit) ? toSeconds(limit.amount) : undefined,
    excess: limit && excess !== undefined ? toSeconds(excess) : undefined,
    missing,
  };
}

export const identityOf = ({ file, rule, resource, about }: Known): string => [file, rule, resource, about].join('\n');

const byGravity = (a: Known, b: Known): number =>
  bySeverity(a.severity, b.severity) || (b.excess ?? 0) - (a.excess ?? 0) || (a.limit ?? 0) - (b.limit ?? 0);

function isWorse(now: Known, then: Known): boolean {
  const growth = (now.excess ?? 0) - (then.excess ?? 0);
  const isCut = (now.limit ?? Infinity) < (then.limit ?? Infinity);
  const lacksMore = now.missing?.some((name) => !then.missing?.includes(name)) ?? false;
  return bySeverity(now.severity, then.severity) < 0 || lacksMore || growth > 0 || (growth === 0 && isCut);
}

export type Standing = 'known' | 'worse' | 'new';

/** Each entry of the baseline covers one finding. */
export function standingsOf(findings: Known[], baseline: Known[]): Standing[] {
  const unused = groupBy(baseline.toSorted(byGravity), identityOf);
  const standings = new Map<Known, Standing>();
  const gravest = findings.toSorted(byGravity);
  for (const now of gravest) {
    const entries = unused.get(identityOf(now)) ?? [];
    const index = entries.findLastIndex((then) => !isWorse(now, then));
    if (index < 0) continue;
    entries.splice(index, 1);
    standings.set(now, 'known');
  }
  for (const now of gravest) if (!standings.has(now) && unused.get(identityOf(now))?.pop()) standings.set(now, 'worse');
  return findings.map((now) => standings.get(now) ?? 'new');
}

export function formatBaseline(entries: Known[]): string {
  const lines = entries.map((entry) => `\n    ${JSON.stringify(entry)}`).sort();
  return `{\n  "version": ${VERSION},\n  "findings": [${lines.join()}\n  ]\n}\n`;
}

const isEntry = (entry: Json): boolean =>
  isObject(entry) &&
  [entry.file, entry.rule, entry.resource, entry.about].every((value) => typeof value === 'string') &&
  SEVERITIES.includes(entry.severity as Severity) &&
  (entry.missing === undefined || Array.isArray(entry.missing)) &&
  [entry.limit, entry.excess].every((value) => value === undefined || typeof value === 'number');

/** Its entries, or else why it cannot be used. */
export function readBaseline(text: string): Known[] | string {
  if (!text.trim()) return [];
  let parsed: Json;
  try {
    parsed = JSON.parse(text) as Json;
  } catch (error) {
    return `it is not valid JSON (${messageOf(error)})`;
  }
  const { version, findings } = isObject(parsed) ? parsed : { version: undefined, findings: undefined };
  if (typeof version === 'number' && version > VERSION)
    return `it has format version ${version}, and this Headroom reads version ${VERSION}`;
  if (version !== VERSION || !Array.isArray(findings)) return 'it is not a baseline';
  const damaged = findings.findIndex((entry) => !isEntry(entry));
  return damaged < 0 ? (findings as unknown as Known[]) : `\`findings[${damaged}]\` is not an entry of a baseline`;
}
