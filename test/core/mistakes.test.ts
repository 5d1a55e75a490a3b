// Mistakes planted at random in our own objects, held against what the engines were recorded to say.
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { ownMistakes, VERDICTS } from '../support/mistakes';
import { lint } from '../support/project';

const verdicts = JSON.parse(readFileSync(VERDICTS, 'utf8'));

describe.each(['tekton', 'argo'] as const)('%s', (engine) => {
  const cases = ownMistakes(engine).map(({ id, text }) => {
    const found = lint(text).filter(({ severity }) => severity !== 'info');
    return { id, found, errors: found.filter(({ severity }) => severity === 'error'), ...verdicts[id] };
  });
  const idsOf = (some: typeof cases) => some.map(({ id }) => id);

  it('has a verdict on each case, and most are refused', () => {
    expect(idsOf(cases).filter((id) => !verdicts[id])).toEqual([]);
    expect(cases.filter(({ refused }) => refused).length).toBeGreaterThan(cases.length / 2);
  });

  it('is quiet on the objects as they are', () => {
    const untouched = cases.filter(({ id }) => id.includes('as it is'));
    expect(untouched.flatMap(({ found, refused, refusedByCrd }) => refused ?? refusedByCrd ?? found)).toEqual([]);
  });

  it('gives an error for all that is refused, and at least a warning for what only a CRD refuses', () => {
    expect(idsOf(cases.filter(({ refused, errors }) => refused && !errors.length))).toEqual([]);
    expect(idsOf(cases.filter(({ refusedByCrd, found }) => refusedByCrd && !found.length))).toEqual([]);
  });

  it('never says that a file is refused when it is taken', () => {
    const taken = cases.filter(({ refused, refusedByCrd }) => !refused && !refusedByCrd);
    const saysRefused = ({ message }) => /file is refused|(Tekton|Argo) refuses/.test(message);
    expect(idsOf(taken.filter(({ errors }) => errors.some(saysRefused)))).toEqual([]);
  });
});
