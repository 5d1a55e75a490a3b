// Whether a pod waits as long as we worked out, with the values that its engine really gives it.
import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { placeAll } from '../../core/budget';
import { isFinished } from '../../core/engines';
import { IMAGE } from '../support/cluster';
import { argo, FILE, lint, projectOf, tekton, verdicts } from '../support/project';
import { createNamespace, deleteNamespace, kubectl } from './cluster';

const namespace = `headroom-${randomBytes(3).toString('hex')}`;
beforeAll(() => createNamespace(namespace), 120_000);
afterAll(() => deleteNamespace(namespace), 120_000);

const image = { image: IMAGE, imagePullPolicy: 'IfNotPresent' };
const env = (value: string) => ({ env: [{ name: 'T', value }] });
const named = (values: object) => Object.entries(values).map(([name, value]) => ({ name, value }));
const sleeps = (value: string) => `S=${value}; sleep $S; echo slept $S`;
const step = (script: string, more = {}) => ({ ...image, script, ...more });
const script = (source: string, more = {}) => ({ script: { ...image, command: ['sh'], source, ...more } });
const taskRun = (taskSpec: object, spec = {}) => tekton('TaskRun', { taskSpec, ...spec });
const workflow = (main: object, spec = {}, ...others: object[]) =>
  argo('Workflow', { entrypoint: 'main', templates: [{ name: 'main', ...main }, ...others], ...spec });

const matrix = (matrix: object) => {
  const params = ['a', 'b'].map((name) => ({ name, default: '1' }));
  const taskSpec = { params, steps: [step(sleeps('$(($(params.a) + $(params.b)))'))] };
  return tekton('PipelineRun', { pipelineSpec: { tasks: [{ name: 'each', matrix, taskSpec }] } });
};

function sequence(withSequence: object) {
  const call = { name: 'each', template: 'one', withSequence, arguments: { parameters: named({ s: '{{item}}' }) } };
  const one = { name: 'one', inputs: { parameters: [{ name: 's' }] }, ...script(sleeps('{{inputs.parameters.s}}')) };
  return workflow({ steps: [[call]] }, {}, one);
}

const VALUES: Record<string, object> = {
  "a step's env over stepTemplate": taskRun({ stepTemplate: env('3'), steps: [step(sleeps('${T:-4}'), env('2'))] }),
  "podTemplate over a step's env": taskRun({ steps: [step(sleeps('$T'), env('3'))] }, { podTemplate: env('2') }),
  'a parameter through env and $(T) in args': taskRun(
    { steps: [{ ...image, ...env('$(params.t)'), command: ['sh', '-c', sleeps('$1'), 'sh'], args: ['$(T)'] }] },
    { params: named({ t: '2' }) },
  ),
  'a matrix with an include': matrix({
    params: named({ a: ['1', '3'] }),
    include: [{ name: 'more', params: named({ a: '1', b: '4' }) }],
  }),
  "podSpecPatch over a script's env": workflow(script(sleeps('$T'), env('3')), {
    podSpecPatch: JSON.stringify({ containers: [{ name: 'main', ...env('2') }] }),
  }),
  'env from templateDefaults': workflow(script(sleeps('${T:-3}')), { templateDefaults: { script: env('2') } }),
  'a falling sequence': sequence({ start: '3', end: '2' }),
  'a sequence with a format': sequence({ count: '2', format: '%d1' }),
};

let count = 0;

/** All that its pods have printed, once it has ended. */
async function logOf(content: object): Promise<string> {
  const name = `waits-${count++}`;
  const { kind } = content as { kind: string };
  const label = `${kind === 'Workflow' ? 'workflows.argoproj.io/workflow' : `tekton.dev/${kind[0].toLowerCase()}${kind.slice(1)}`}=${name}`;
  await kubectl(['create', '-n', namespace, '-f', '-'], { ...content, metadata: { name } });
  const read = async () => JSON.parse(await kubectl(['get', kind, name, '-n', namespace, '-o', 'json']));
  // Tekton deletes the pod of a run that times out.
  let log = '';
  await vi.waitUntil(
    async () => {
      const hasEnded = isFinished(await read());
      log += await kubectl(['logs', '-n', namespace, '-l', label, '--all-containers', '--tail=-1']).catch(() => '');
      return hasEnded;
    },
    { timeout: 280_000, interval: 3000 },
  );
  return log;
}

it.concurrent.each(Object.entries(VALUES))('%s', async (_, content) => {
  const { root } = projectOf({ 'run.yaml': content }).analysesOf(FILE)[0].budgets[0];
  const ours = Math.max(...placeAll(root).map(({ node }) => Number(node.work.wait ?? 0) / 1e9));
  const slept = [...(await logOf(content)).matchAll(/^slept (\d+)/gm)].map(([, seconds]) => Number(seconds));
  expect(Math.max(...slept)).toBe(ours);
});

const poll = (rounds: number) =>
  `for n in $(seq ${rounds}); do test -e /ready && exit 0; echo polling; sleep 2; done; echo gave up; exit 1`;

it.concurrent.each([
  ['Tekton', (rounds: number) => taskRun({ steps: [step(poll(rounds))] }, { timeout: '90s' })],
  ['Argo', (rounds: number) => workflow({ activeDeadlineSeconds: 90, ...script(poll(rounds)) })],
])('%s lets a polling loop give up by itself only if we find nothing', async (_, runOf) => {
  const [short, long] = [runOf(2), runOf(90)];
  expect([short, long].map((content) => verdicts(lint(content)))).toEqual([[], ['warning unreachable-timeout']]);
  const [ended, cutOff] = await Promise.all([short, long].map(logOf));
  expect(ended).toContain('gave up');
  expect(cutOff).toContain('polling');
  expect(cutOff).not.toContain('gave up');
});
