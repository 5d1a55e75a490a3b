// The linter against what Tekton really did, and against the model-labelled cases.
import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { SEVERITIES } from '../../core';
import { parseGoDuration } from '../../core/base';
import { FILE, lint, loud, projectOf, settingsOf } from '../support/project';

const read = (path: string): string => readFileSync(`test/fixtures/${path}`, 'utf8');
const stock = settingsOf({ defaultTimeout: '60m' });

describe("Tekton's admission code", () => {
  const rows = read('tekton-admission.jsonl')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const hasError = (yaml: string): boolean => lint(yaml, stock).some(({ severity }) => severity === 'error');
  const hasPlaceholder = ({ yaml }): boolean => /\{\{|\$\{/.test(yaml);
  /** Admitted, and then failed by the controller. */
  const cannotRun = ({ id, yaml }): boolean =>
    /(timeout|retries): ["']?-0*[1-9]/.test(yaml) || id.endsWith('/unknown-task');

  it('refuses nothing that we let pass', () => {
    const refused = rows.filter((row) => !row.accepted && !hasPlaceholder(row));
    expect(refused.length).toBeGreaterThan(300);
    expect(refused.filter(({ yaml }) => !hasError(yaml)).map(({ id, error }) => `${id}: ${error}`)).toEqual([]);
  });

  it('admits nothing that we call an error, except what cannot run', () => {
    const admitted = rows.filter((row) => row.accepted);
    expect(admitted.filter(({ yaml }) => hasError(yaml)).map(({ id }) => id)).toEqual(
      admitted.filter(cannotRun).map(({ id }) => id),
    );
  });

  it('derives the same budgets', () => {
    for (const { id, yaml, budgets } of rows.filter((row) => row.budgets && !cannotRun(row))) {
      const { root } = projectOf({ 'run.yaml': yaml }, stock).analysesOf(FILE)[0].budgets[0];
      const ours = Object.fromEntries([
        ['pipeline', root.work.limit?.amount],
        ...root.parts.map(({ work }) => [work.name, work.limit?.amount]),
      ]);
      const theirs = Object.fromEntries(
        Object.entries<string>(budgets).map(([name, text]) => [name, parseGoDuration(text) || 'unlimited']),
      );
      expect(ours, id).toEqual(theirs);
    }
  });
});

describe('runs on a real controller', () => {
  const runs = readdirSync('test/fixtures/tekton-runs').map((name) => {
    const { items } = JSON.parse(read(`tekton-runs/${name}/final.json`));
    const statuses = items.filter(({ kind }) => kind !== 'Pod').map(({ status }) => status);
    const { defaultTimeout = '60m' } = name === 'default-cuts-task' ? { defaultTimeout: '1m' } : {};
    const settings = settingsOf({ defaultTimeout, tektonVersion: /v(\d.*)/.exec(name)?.[1] ?? '1.13' });
    return {
      name,
      findings: lint(read(`tekton-runs/${name}/input.yaml`), settings),
      succeeded: statuses[0].conditions[0].status === 'True',
      // A pod that is never scheduled runs out of time through nothing that the file says.
      ranOutOfTime:
        /Timeout|has timed out/.test(JSON.stringify(statuses.map(({ conditions, steps }) => [conditions, steps]))) &&
        !/pending-counts|exceeded-node-resources|late-node|no-node/.test(name),
    };
  });

  it.each(runs.filter(({ succeeded }) => succeeded))('$name succeeded, and has no error', ({ findings }) => {
    expect(findings.filter(({ severity }) => severity === 'error')).toEqual([]);
  });

  it.each(runs.filter(({ ranOutOfTime }) => ranOutOfTime))('$name ran out of time, and is reported', ({ findings }) => {
    expect(loud(findings).join()).toMatch(/cannot-finish|retries-overrun/);
  });

  it.each([
    [
      'issue-first',
      '`work` needs at least 10s (`sleep 10`), but `timeouts.tasks` is 5s: its 2 retries never start, because the first attempt is cut off, and the run cannot succeed.',
    ],
    [
      'issue-second',
      '`work` may need 3 × 10s = 30s, but `timeouts.tasks` is 19s: attempt 2 is cut off after 9s and attempt 3 never starts.',
    ],
    [
      'retries-overrun',
      '`hang` may need 4 × 15s = 1m, but `timeouts.tasks` is 38s: attempt 3 is cut off after 8s and attempt 4 never starts.',
    ],
  ])('%s is told as it happened', (name, message) => {
    expect(runs.find((run) => run.name === name)!.findings.map((found) => found.message)).toContain(message);
  });
});

it.each(readdirSync('test/fixtures/cases'))('the case %s', (name) => {
  const text = read(`cases/${name}`);
  const [, rules, severity] = /^# expect: (\S+) ?(\w*)/m.exec(text)!;
  const flags = [...(/^# flags:.*/m.exec(text)?.[0] ?? '').matchAll(/--(\w+)-(\w)(\w+) (\S+)/g)];
  const findings = lint(
    text,
    settingsOf(
      Object.fromEntries(flags.map(([, first, initial, rest, value]) => [first + initial.toUpperCase() + rest, value])),
    ),
  );
  const atLeast = SEVERITIES.slice(0, SEVERITIES.indexOf(severity as 'info') + 1);

  if (rules === 'quiet') expect(loud(findings)).toEqual([]);
  else
    expect(
      findings.filter((found) => rules.split('|').includes(found.rule) && atLeast.includes(found.severity)),
    ).not.toEqual([]);
});
