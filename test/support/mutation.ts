import fc from 'fast-check';
import * as core from '../../core';
import { FILE, findingsIn } from './project';

const VALUES = [
  '[]',
  '{}',
  '[[1]]',
  '{a: b}',
  'null',
  'true',
  '-1',
  '1e99',
  '999999999999',
  '2562047h',
  '""',
  '*x',
  '&x',
  '"{{a}}"',
  '{{ a }}',
  '|',
  '0s',
  '1ns',
  'main',
  '__proto__',
];

/** The same damaged copies of `text` each time: cut short, lines swapped or repeated, values of the wrong type. */
export function mutations(text: string, count: number): string[] {
  return fc
    .sample(fc.tuple(fc.nat(5), fc.nat(), fc.nat()), { seed: text.length, numRuns: count, unbiased: true })
    .map(([kind, a, b]) => {
      const lines = text.split('\n');
      const [first, second] = [a % lines.length, b % lines.length];
      if (kind === 0)
        return Buffer.from(text)
          .subarray(0, a % text.length)
          .toString();
      if (kind === 1) [lines[first], lines[second]] = [lines[second], lines[first]];
      else if (kind === 2) lines.splice(first, b % 2, ...(b % 2 ? [] : [lines[first]]));
      else lines[first] = lines[first].replace(/: .*|:$/, `: ${VALUES[b % VALUES.length]}`);
      return lines.join('\n');
    });
}

/** Runs every feature on the project's one file, and returns the number of findings. */
export function exercise(project: core.Project): number {
  const findings = findingsIn(project);
  core.hintsOf(project, FILE);
  core.lensesOf(project, FILE);
  core.runnablesOf(project, FILE, () => undefined as never);
  for (const choice of core.choicesOf(project, FILE)) core.timelineOf(choice, '', () => undefined);
  for (const found of findings.slice(0, 3)) {
    core.hoverAt(project, FILE, found.span.start);
    core.completionsAt(project, FILE, found.span.end);
    core.remediesOf(project, found);
    core.thingAt(project, FILE, found.span.start);
  }
  return findings.length;
}
