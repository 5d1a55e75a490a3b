import { describe, expect, it } from 'vitest';
import { parseTaint } from '../../core/base';
import { lint, loud, run, task, tekton } from '../support/project';

const inTenMinutes = (script: string) => lint(run({ pipeline: '1h' }, [task('a', script, { timeout: '10m' })]));

describe('a sleep', () => {
  it.each([
    'sleep 900',
    'sleep 15m',
    'sleep 0.25h',
    'sleep 5m 6m',
    'sleep "900"',
    '/bin/sleep 900',
    'sleep $((15 * 60))',
    'echo a; sleep 400; sleep 400',
    '#!/usr/bin/env bash\nset -euo pipefail\nmake\nsleep 900',
    '{ make; sleep 900; }',
    '(sleep 900)',
    'sleep 900 && make',
    'test -f x || exit 1\nsleep 900',
    'echo a && sleep 900',
  ])('is a floor in %j', (script) => {
    expect(loud(inTenMinutes(script))).toEqual(['error cannot-finish']);
  });

  it.each([
    'if test -f x; then sleep 900; fi',
    'test -f x && sleep 900',
    'test -f x || sleep 900',
    'sleep 900 &',
    '(sleep 900; make) &',
    '# sleep 900',
    'echo "sleep 900"',
    "ssh host 'sleep 900'",
    'cat <<EOF\nsleep 900\nEOF',
    'later() { sleep 900; }',
    'while test -f x; do sleep 900; done',
    'case $x in a) sleep 900;; esac',
    'sleep $WAIT',
    'test -f x && exit 0\nsleep 900',
    'if test -f x; then exit; fi\nsleep 900',
    'exec make\nsleep 900',
    '#!/usr/bin/env python3\nsleep 900',
    'timeout 5 sleep 900',
    'sleep() { :; }\nsleep 900',
  ])('is no floor in %j', (script) => {
    expect(loud(inTenMinutes(script))).toEqual([]);
  });

  it('is no floor in a script that does not parse', () =>
    expect(loud(inTenMinutes('if then fi (\nsleep 900'))).toEqual(['warning script-syntax']));

  it('takes its length from the parameters of a StepAction', () => {
    const action = tekton('StepAction', { params: [{ name: 'wait' }], command: ['sleep', '$(params.wait)'] });
    const steps = [{ ref: { name: 'sample' }, params: [{ name: 'wait', value: '90' }] }];
    expect(loud(lint([tekton('TaskRun', { timeout: '1m', taskSpec: { steps } }), action]))).toContain(
      'error cannot-finish',
    );
  });

  it('or a timeout inside a substitution is shown at its own place', () => {
    expect(inTenMinutes('make\nout="$(timeout 30m make)"')).toMatchObject([{ text: 'timeout 30m' }]);
  });

  it('is not read from a script that is too deep to walk', () => {
    expect(inTenMinutes(`sleep $((${'1+'.repeat(100_000)}1))`)).toEqual([]);
  });

  it('is found in command and args, at its own place', () => {
    const withStep = (step: object) =>
      lint(tekton('TaskRun', { timeout: '1m', taskSpec: { steps: [{ image: 'busybox', ...step }] } }));
    expect(withStep({ command: ['bash', '-ec'], args: ['echo é😀; sleep 90'] })).toMatchObject([
      { rule: 'cannot-finish', text: 'sleep 90' },
    ]);
    expect(withStep({ command: ['sleep', '90'] })).toHaveLength(1);
    expect(withStep({ args: ['sleep', '90'] })).toEqual([]);
  });
});

describe("a command's timeout", () => {
  it.each([
    'timeout 30m make',
    'out=$(timeout 30m make)',
    'sudo -E timeout 30m make',
    'build() { timeout 30m make; }\nbuild',
    'timeout -s KILL -k 5 1800 make',
    'kubectl wait --for=condition=Ready pod/x --timeout=30m',
    'oc rollout status dc/x \\\n  --timeout 30m',
    'helm upgrade x y --wait --timeout 30m',
    'go test -timeout 30m ./...',
    'if x; then timeout 30m make; fi',
  ])('is a ceiling in %j', (script) => expect(loud(inTenMinutes(script))).toEqual(['warning unreachable-timeout']));

  it.each([
    'timeout 5m make',
    'unused() { timeout 30m make; }',
    'timeout $T make',
    'kubectl wait --timeout=0 x',
    'curl --timeout 30m x',
    'echo timeout 30m make',
    'kubectl exec x -- tool --timeout=30m',
    'timeout 30m make &',
  ])('is not reported in %j', (script) => {
    expect(loud(inTenMinutes(script))).toEqual([]);
  });
});

describe('a taint', () => {
  it.each([
    'a=b',
    'a=b:noschedule',
    'a=b:NoSchedule:x',
    '=b:NoSchedule',
    'a=b_:NoExecute',
    'UP.per/a:NoSchedule',
    `${'k'.repeat(64)}:NoSchedule`,
  ])('%s is refused', (taint) => {
    expect(parseTaint(taint)).toHaveProperty('error');
    expect(inTenMinutes(`kubectl taint nodes one ${taint}`)).toMatchObject([{ rule: 'invalid-taint', text: taint }]);
  });

  it.each([
    'a=b:NoSchedule',
    'a:NoExecute',
    'example.com/a=:PreferNoSchedule',
    'a-',
    'a:NoSchedule-',
    '"$KEY=b:$EFFECT"',
    '$(context.taskRun.name)',
  ])('%s passes', (taint) => {
    expect(inTenMinutes(`kubectl taint nodes -l pool=ci --overwrite ${taint}`)).toEqual([]);
  });
});
