// A view as Markdown. It has only what the panel shows, and so no environment, command, annotation or log.
import type { ContainerView, Fact, VerdictView, View } from './page/messages';

/** Keeps names between backticks as code, and everything else from being read as a link, an image or a mention. */
export const inert = (text: string): string =>
  text
    .replace(/\s+/g, ' ')
    .split(/(`[^`|]+`)/)
    .map((part, index) =>
      index % 2 ? part : part.replace(/[\\`*_[\]<>|~#&!$]/g, '\\$&').replace(/:(?=\/\/)|@|\bwww(?=\.)/gi, '$&\u200b'),
    )
    .join('');

const bullets = (lines: string[]): string => lines.map((line) => `- ${inert(line)}`).join('\n');
const factList = (facts: Fact[]): string => bullets(facts.map(({ label, value }) => `${label}: ${value}`));

export const verdictDetails = ({ evidence, remedy }: Pick<VerdictView, 'evidence' | 'remedy'>): string[] =>
  [bullets(evidence), `**What to do:** ${inert(remedy)}`].filter(Boolean);

export const figureLine = ({ gauges, source }: ContainerView): string =>
  [
    ...gauges.filter(({ available }) => available).map(({ label, value }) => `${label} **${inert(value)}**`),
    inert(source),
  ].join(' · ');

const figureTable = ({ gauges, source }: ContainerView): string =>
  [
    `| Figure | Value | ${inert(source)} |`,
    '| :-- | :-- | :-- |',
    ...gauges.map(({ label, value, detail = '' }) => `| ${[label, value, detail].map(inert).join(' | ')} |`),
  ].join('\n');

export function reportOf({ title, banner, verdicts, quiet, facts, notes, containers }: View): string {
  const blocks = [
    `## Headroom: ${inert(title)}`,
    banner && `> ${inert(banner)}`,
    '### Verdicts',
    ...verdicts.flatMap((verdict) => [
      `**${verdict.severity}** \`${verdict.id}\`: ${inert(verdict.message)}`,
      ...verdictDetails(verdict),
    ]),
    !verdicts.length && inert(quiet),
    '### Evidence',
    factList(facts),
    ...containers.flatMap((container) => [
      `#### ${inert(`${container.name}: ${container.state}`)}`,
      figureTable(container),
      factList(container.facts),
    ]),
    notes.length > 0 && '### Notes',
    bullets(notes),
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}
