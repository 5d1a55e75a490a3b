// Every timing field with every spelling, through the real `argo lint` and through us.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { temporaryFolder } from '../support/folder';
import { argo, call, lint, pod, toYaml, workflow } from '../support/project';
import { findArgo, toolsFor } from '../support/tools';

const prefix = toolsFor('the comparison with argo lint', findArgo);

const VALUES = [
  '30',
  '"30"',
  '30s',
  '1h30m',
  '1.5',
  '"1.5"',
  '0',
  '"0"',
  '-5',
  '"-5"',
  '-5s',
  '1d',
  'banana',
  '""',
  'true',
  '[1]',
  '{a: 1}',
  '3000000000',
  '1e2',
  'Always',
  'always',
  '"{{workflow.parameters.num}}"',
  '"{{workflow.parameters.d}}"',
];
const X = 'VALUE';
const spec = {
  arguments: {
    parameters: [
      { name: 'num', value: '30' },
      { name: 'd', value: '30s' },
    ],
  },
};
const strategy = (fields: object) => ({ retryStrategy: { limit: 1, ...fields } });
const backoff = (fields: object) => strategy({ backoff: { duration: '1s', ...fields } });

const BODIES = {
  container: pod('main'),
  steps: { name: 'main', steps: [[call('leaf')]] },
  dag: { name: 'main', dag: { tasks: [call('leaf')] } },
  suspend: { name: 'main', suspend: {} },
  http: { name: 'main', http: { url: 'http://example.com' } },
};
const onTemplate = (fields: object, body: object = BODIES.container, more = {}) =>
  workflow({ ...spec, ...more }, { ...body, ...fields }, pod('leaf'));
const TEMPLATE_FIELDS = [{ timeout: X }, { activeDeadlineSeconds: X }, { parallelism: X }];
const RETRY_FIELDS = [
  { retryStrategy: X },
  ...['limit', 'retryPolicy', 'expression', 'backoff', 'retries'].map((key) => strategy({ [key]: X })),
  ...['duration', 'factor', 'cap', 'maxDuration', 'max'].map((key) => backoff({ [key]: X })),
];
const inSet = (retryStrategy: object) => ({
  name: 'main',
  containerSet: { retryStrategy, containers: [{ name: 'main', image: 'busybox' }] },
});

const SHAPES = [
  ...Object.values(BODIES).flatMap((body) => TEMPLATE_FIELDS.map((fields) => onTemplate(fields, body))),
  ...RETRY_FIELDS.map((fields) => onTemplate(fields)),
  ...[...TEMPLATE_FIELDS, ...RETRY_FIELDS.slice(0, 3)].map((fields) => onTemplate({}, undefined, fields)),
  ...TEMPLATE_FIELDS.slice(0, 2).map((templateDefaults) => onTemplate({}, undefined, { templateDefaults })),
  onTemplate({ suspend: { duration: X } }, BODIES.suspend),
  onTemplate({ http: { ...BODIES.http.http, timeoutSeconds: X } }, BODIES.http),
  onTemplate({ steps: [[call('leaf', 'leaf', { timeout: X })]] }, BODIES.steps),
  onTemplate({}, inSet({ retries: X })),
  onTemplate({}, inSet({ retries: 1, duration: X })),
  argo('CronWorkflow', { schedules: ['0 * * * *'], startingDeadlineSeconds: X, workflowSpec: onTemplate({}).spec }),
];

const cases = SHAPES.flatMap((shape) =>
  VALUES.map((value) => {
    const text = toYaml(shape).replace(X, value);
    return { text, errors: lint(text).filter(({ severity }) => severity === 'error') };
  }),
);

function argoLint(texts: string[]): { status: number | null; output: string } {
  const folder = temporaryFolder(Object.fromEntries(texts.map((text, index) => [`${index}.yaml`, text])));
  const args = ['lint', '--offline', '--output', 'simple', '--no-color', '.'];
  const { status, stdout, stderr } = spawnSync(join(prefix!, 'bin/argo'), args, {
    cwd: folder,
    encoding: 'utf8',
    env: { KUBECONFIG: join(folder, 'none') },
  });
  return { status, output: (stdout + stderr).replace(/(\d+)\.yaml/g, (_, index) => `\n${texts[index]}\n`) };
}

describe.skipIf(!prefix)('argo lint', () => {
  it('refuses nothing that we let pass', () => {
    const passed = cases.filter(({ errors }) => !errors.length);
    expect(passed.length).toBeGreaterThan(100);
    expect(argoLint(passed.map(({ text }) => text))).toEqual({
      status: 0,
      output: expect.stringContaining('no linting errors'),
    });
  });

  // A file that it cannot decode ends its whole run, so these need a process each. HEADROOM_EVERY=1 tries them all.
  it('refuses what we say that it refuses', { timeout: 300_000 }, () => {
    // `argo lint` does not look into `templateDefaults`; the controller refuses those values.
    const claimed = cases.filter(
      ({ text, errors }) =>
        !text.includes('templateDefaults') && errors.some(({ message }) => message.includes('Argo refuses')),
    );
    const tried = claimed.filter((_, index) => index % Number(process.env.HEADROOM_EVERY ?? 7) === 0);
    expect(tried.length).toBeGreaterThan(50);
    expect(
      tried
        .filter(({ text }) => argoLint([text]).status === 0)
        .map(({ text, errors }) => `${text.split('\n')[errors[0].line - 1]}: ${errors[0].message}`),
    ).toEqual([]);
  });
});
