/** The manual's page on rules, with no network. */
import colors from 'picocolors';
import { RULES } from '../core';
import page from '../docs/rules.md';
import { UsageError } from './exit';

export function formatRules(id?: string): string {
  const rules = Object.entries(RULES);
  if (id === undefined) {
    const width = Math.max(...rules.map(([name]) => name.length));
    const rows = rules.map(
      ([name, { severity, summary }]) => `${name.padEnd(width)}  ${severity.padEnd(7)}  ${summary}`,
    );
    return `${rows.join('\n')}\n\n\`headroom rules ID\` explains one, with an example.\n`;
  }
  const [, rule] = rules.find(([name]) => name === id) ?? [];
  if (!rule) throw new UsageError(`"${id}" is not a rule. \`headroom rules\` lists them.`);
  const section = page.split(/^##+ /m).find((one) => one.split(/\r?\n/, 1)[0] === id)!;
  const text = section.slice(id.length).replace(/\[([^\]]+)\]\([\w#.-]+\)/g, '$1');
  return `${colors.bold(id)} (usually ${rule.severity}): ${rule.summary}.\n\n${text.trim()}\n`;
}
