// Asks the engines about each mistake that is planted in test/fixtures/mistakes, and saves their answers.
import { writeFileSync } from 'node:fs';
import { ownMistakes, VERDICTS } from '../support/mistakes';
import { verdictOf } from './oracles';

const brief = (_: string, value: unknown) =>
  typeof value === 'string'
    ? value
        .replace(/\s+/g, ' ')
        .replace(/^.*(denied the request|is invalid|cannot be handled as a \w+|in "[^"]*" \(\w+\)): /, '')
        .slice(0, 120)
    : value;

const lines: string[] = [];
for (const { id, text } of [...ownMistakes('tekton'), ...ownMistakes('argo')])
  lines.push(`${JSON.stringify(id)}: ${JSON.stringify(await verdictOf(text), brief)}`);
writeFileSync(VERDICTS, `{\n${lines.join(',\n')}\n}\n`);
