import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { ARGUMENTS, readArguments } from '../../core/arguments';

it('has a row for each cluster command of the manifest', () => {
  const served = JSON.parse(readFileSync('package.json', 'utf8'))
    .contributes.commands.filter(({ enablement, bundle }) => bundle ?? enablement?.includes('isWorkspaceTrusted'))
    .map(({ command }) => command.replace('headroom.', ''));
  expect(Object.keys(ARGUMENTS).sort()).toEqual(served.sort());
});

it.each([
  [{ selector: 'a=b' }, 'no argument "selector". Use podSelector.'],
  [{ 'grace-period': 5 }, 'Use gracePeriodSeconds.'],
  [{ dryRun: true }, 'Use headroom.planDrain.'],
  [{ toString: 1 }, 'no argument "toString". It takes node,'],
  [{ force: 'false' }, '"force" must be true or false.'],
  [{ timeoutSeconds: '5m' }, '"timeoutSeconds" must be a number of seconds'],
  [{ pipelinePods: 'kill' }, 'one of wait, stop, evict'],
])('refuses %j', (given, message) => expect(() => readArguments('drain', given)).toThrow(message));

it('takes the result of run as the name of a run, and null as no value', () => {
  const started = { kind: 'Workflow', name: 'a', namespace: 'ci', differences: ['…'] };
  expect(readArguments('stop', { ...started, mode: null })).toEqual(started);
});
