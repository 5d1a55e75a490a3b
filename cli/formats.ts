import { version } from '../package.json';
import { RULES } from '../core';
import { formatText } from './format-text';
import type { Location, Report } from './report';
import { formatJson, inert } from './terminal';

const SARIF_LEVELS = { error: 'error', warning: 'warning', info: 'note' };

function formatSarif({ findings, identityOf }: Report): string {
  // It takes long to load, and only this format needs it.
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  const { createHash } = require('node:crypto') as typeof import('node:crypto');
  const seen = new Map<string, number>();
  const fingerprint = (identity: string): string => {
    seen.set(identity, (seen.get(identity) ?? 0) + 1);
    return `${createHash('sha256').update(identity).digest('hex').slice(0, 16)}:${seen.get(identity)}`;
  };
  const ids = Object.keys(RULES);
  const physicalLocation = ({ file, line, column, endLine, endColumn }: Location): object => ({
    artifactLocation: { uri: file.split('/').map(encodeURIComponent).join('/'), uriBaseId: '%SRCROOT%' },
    region: { startLine: line, startColumn: column, endLine, endColumn },
  });
  // In a message, square brackets make a link and braces a placeholder.
  const message = (text: string): object => ({ text: text.replace(/[\\[\]]/g, '\\$&').replace(/[{}]/g, '$&$&') });
  const rules = Object.entries(RULES).map(([id, { summary, severity }]) => ({
    id,
    shortDescription: { text: summary },
    defaultConfiguration: { level: SARIF_LEVELS[severity] },
  }));
  const results = findings.map((found, index) => ({
    ruleId: found.rule,
    ruleIndex: ids.indexOf(found.rule),
    level: SARIF_LEVELS[found.severity],
    message: message(found.message),
    locations: [{ physicalLocation: physicalLocation(found) }],
    partialFingerprints: { 'headroom/v1': fingerprint(identityOf(index)) },
    relatedLocations: found.related.map((other, id) => ({
      id,
      physicalLocation: physicalLocation(other),
      message: message(other.message),
    })),
  }));
  return formatJson({
    $schema: 'https://json.schemastore.org/sarif-2.1.0.json',
    version: '2.1.0',
    runs: [{ tool: { driver: { name: 'headroom', version, rules } }, columnKind: 'utf16CodeUnits', results }],
  });
}

const GITHUB_COMMANDS = { error: 'error', warning: 'warning', info: 'notice' };

function formatGithub({ findings }: Report): string {
  const escape = (text: string, special: RegExp): string => inert(text.replace(special, encodeURIComponent));
  return findings
    .map(({ file, line, column, endLine, endColumn, rule, severity, message }) => {
      // GitHub takes columns only for a finding on one line.
      const columns = line === endLine ? `,col=${column},endColumn=${endColumn}` : '';
      return `::${GITHUB_COMMANDS[severity]} file=${escape(file, /[%\r\n:,]/g)},line=${line},endLine=${endLine}${columns},title=${rule}::${escape(message, /[%\r\n]/g)}\n`;
    })
    .join('');
}

export const FORMATS = {
  text: formatText,
  json: ({ files, findings, unchecked, baselined, belowMinimum }: Report): string =>
    formatJson({ version: 1, files, findings, unchecked, baselined, belowMinimum }),
  sarif: formatSarif,
  github: formatGithub,
};
