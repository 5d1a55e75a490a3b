import { expect, test } from 'vitest';
import { lint } from '../support/project';
import { checks, objectsOf } from '../support/tekton-checks';

test.each(checks())('$name', (check) => {
  // The cluster that gave the verdicts had no default workspace.
  const found = lint(objectsOf(check)).filter(({ severity }) => severity !== 'info');
  const marked = found.map(({ severity, text }) => [severity, text.replace(/^"|"$/g, '')]);
  expect(marked.slice(0, 1)).toEqual(check.at ? [['error', check.at]] : check.warns ? [['warning', check.warns]] : []);
  expect(check.at !== undefined).toBe(/^(refused|failed)/.test(check.verdict));
});
