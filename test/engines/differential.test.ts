// Each case is run twice: by Headroom from the files, and by reference after applying them. Both must do the same.
import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { connect, create, get, list, PODS, podTarget, resourceOf, type Connection } from '../../cluster/kube';
import { draftRun, formatDifferences, planRun, submit } from '../../cluster/submit';
import { without } from '../../core/base';
import { engineOf, isFinished, readRun, RUN_KINDS, runKindOf } from '../../core/engines';
import { allTasks } from '../../core/run';
import { IMAGE } from '../support/cluster';
import { runnableOf, tekton } from '../support/project';
import { createNamespace, deleteNamespace, enginesKubeconfig, kubectl } from './cluster';
import { ARGO, TEKTON } from './differential-cases';

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- It reads every corner of the engines' objects.
type Any = any;

const stem = `headroom-${randomBytes(3).toString('hex')}`;
const [ours, theirs] = [`${stem}-a`, `${stem}-b`];
let connection: Connection;

beforeAll(async () => {
  connection = connect(undefined, { KUBECONFIG: enginesKubeconfig() });
  await Promise.all([ours, theirs].map(createNamespace));
}, 120_000);

afterAll(async () => {
  connection.close();
  await Promise.all([ours, theirs].map(deleteNamespace));
  await kubectl(['delete', 'clusterworkflowtemplates', '-l', `test=${stem}`]);
}, 120_000);

function add(namespace: string, object: Any): Promise<Any> {
  const resource = resourceOf(object.kind, object.apiVersion);
  if (!object.kind.startsWith('Cluster')) return create(connection, { resource, namespace }, object);
  return create(connection, { resource }, { ...object, metadata: { ...object.metadata, labels: { test: stem } } });
}

/** What `tkn start` and `argo submit --from` create. */
function runOf({ apiVersion, kind, metadata: { name }, spec }: Any): Any {
  const metadata = { generateName: `${name}-` };
  if (kind === 'Pipeline' || kind === 'Task')
    return { apiVersion, kind: `${kind}Run`, metadata, spec: { [`${kind.toLowerCase()}Ref`]: { name } } };
  const workflow = { apiVersion, kind: 'Workflow', metadata };
  if (kind !== 'CronWorkflow')
    return { ...workflow, spec: { workflowTemplateRef: { name, clusterScope: kind.startsWith('Cluster') } } };
  const labels = { ...spec.workflowMetadata.labels, 'workflows.argoproj.io/cron-workflow': name };
  return { ...workflow, metadata: { ...metadata, labels }, spec: spec.workflowSpec };
}

/** Headroom's own marks, and those that differ between any two runs. */
const INCIDENTAL =
  /headroom|UID$|SpanContext$|\/(node|span|trace)-id$|\/scheduled-time$|^tekton\.dev\/ready$|\/completed$/;
const marksOf = ({ metadata }: Any) => [metadata.labels, metadata.annotations].map((all) => without(all, INCIDENTAL));

async function describePod(pod: Any) {
  const own = pod.spec.containers.filter(({ name }) => name === 'main' || name.startsWith('step-'));
  const logs = own.map(async ({ name }) => {
    const chunks: Buffer[] = [];
    const target = { ...podTarget(pod), subresource: 'log' };
    for await (const chunk of await connection.stream(target, { query: { container: name } })) chunks.push(chunk);
    return Buffer.concat(chunks)
      .toString()
      .split('\n')
      .filter((line) => line && !line.startsWith('time='));
  });
  const containers = own.map(({ env = [], volumeMounts, ...container }) => ({
    ...container,
    env: env.filter(({ name }) => !/^(ARGO_|TRACEPARENT$)/.test(name)),
    mounts: volumeMounts.map(({ mountPath, subPath, readOnly }) => [mountPath, subPath, readOnly]),
  }));
  const volumes = pod.spec.volumes.filter(({ name }) => !/^(kube-api-access|ws)-/.test(name));
  const spec = { ...without(pod.spec, /^(nodeName|initContainers|activeDeadlineSeconds)$/), containers, volumes };
  return { marks: marksOf(pod), spec, lines: (await Promise.all(logs)).flat() };
}

/** All that a run did, once it has ended, with its own name and namespace taken out. */
async function outcomeOf({ kind, metadata: { name, namespace } }: Any) {
  const run: Any = await vi.waitUntil(
    async () => {
      const now = await get<Any>(connection, { resource: resourceOf(kind), namespace, name });
      return isFinished(now) && now;
    },
    { timeout: 280_000, interval: 1500 },
  );
  const labelSelector = `${runKindOf(kind).podLabel}=${name}`;
  const listed = async (resource) => (await list<Any>(connection, { resource, namespace, labelSelector })).items;
  const children = kind === 'PipelineRun' ? await listed(resourceOf('TaskRun')) : [];
  const { phase, message, tasks } = readRun(run, children);
  const { results, outputs, nodes = {}, storedWorkflowTemplateSpec: spec = run.spec } = run.status;
  const unordered = (items: unknown[]) =>
    items
      .map((item) => JSON.stringify(item).replaceAll(name, 'RUN').replaceAll(namespace, 'NAMESPACE'))
      .map((text) => text.replace(/(script-\d+)-\w{5}/g, '$1'))
      .sort()
      .map((text) => JSON.parse(text));
  return {
    ending: phase === 'succeeded' ? phase : `${phase}: ${message?.replaceAll(name, 'RUN').replace(/RUN-\d+/, 'NODE')}`,
    marks: unordered([marksOf(run)]),
    results: [results, outputs, spec.arguments?.parameters?.map(({ name, value }) => `${name}=${value}`)],
    parts: unordered([
      ...children.map(({ status }) => [
        status.results,
        status.steps.map((step) => [step.terminated.exitCode, step.results]),
      ]),
      ...(run.status.childReferences ?? []).map(({ name, displayName }) => [name, displayName]),
      ...Object.values<Any>(nodes).map((node) => [node.name, node.phase, node.inputs, node.outputs?.parameters]),
    ]),
    pods: unordered(await Promise.all((await listed(PODS)).map(describePod))),
    // What the Runs view, the timeline and history make of it.
    historyKeys: unordered(engineOf(kind).runs.historyKeys(run)).filter((key, index, all) => key !== all[index - 1]),
    work: unordered(allTasks(tasks).map(({ work, historyKey }) => [work, historyKey])),
  };
}

const cases = Object.entries({ ...TEKTON, ...ARGO }).map(([title, written], index) => {
  const text = JSON.stringify(written).replaceAll('@', `c${index}${stem.slice(-6)}`);
  return [title, JSON.parse(text.replaceAll(IMAGE, process.env.HEADROOM_ENGINES_IMAGE ?? IMAGE))] as const;
});

it.concurrent.each(cases)('%s', async (_, { resources, prints, applied = [], fails }) => {
  const definitions = resources.filter(({ kind }) => !RUN_KINDS.includes(kind));
  for (const one of definitions) if (applied.includes(one.metadata.name)) await add(ours, one);
  const at = { connection, namespace: ours };
  const draft = await draftRun(at, runnableOf(...resources));
  expect(formatDifferences(planRun(draft))).toEqual([]);
  expect(planRun(draft).embedded).not.toEqual([]);
  const embedded = await submit(at, draft.run);

  for (const one of definitions) await add(theirs, one);
  const referenced = await add(theirs, definitions.includes(resources[0]) ? runOf(resources[0]) : resources[0]);
  const [got, wanted] = await Promise.all([embedded, referenced].map(outcomeOf));
  expect(wanted.ending).toMatch(fails ? /^failed/ : /^succeeded$/);
  expect(wanted.pods.flatMap(({ lines }) => lines)).toEqual(expect.arrayContaining(prints));
  expect(got).toEqual(wanted);

  // Where the files have been applied, nothing is embedded.
  const again = planRun(await draftRun({ connection, namespace: theirs }, runnableOf(...resources)));
  expect([again.embedded, again.differences]).toEqual([[], []]);
});

describe('before the start', () => {
  const steps = [{ name: 's', image: IMAGE, script: 'true' }];
  const planned = async (...resources: object[]) =>
    planRun(await draftRun({ connection, namespace: ours }, runnableOf(...resources)));

  it('says that the files could not be applied', async () => {
    const params = [{ name: 'p', value: '$(params.missing)' }];
    const plan = await planned(tekton('Pipeline', { tasks: [{ name: 'a', params, taskSpec: { steps } }] }));
    expect(formatDifferences(plan)).toEqual([expect.stringMatching(/refuse to apply Pipeline sample: .*missing/)]);
  });

  it("leaves another namespace's Task to the cluster resolver", async () => {
    const says = (word: string) =>
      tekton('Task', { steps: [{ ...steps[0], script: `echo ${word}` }] }, { name: 'deploy' });
    await add(theirs, says('shared'));
    const params = Object.entries({ kind: 'task', name: 'deploy', namespace: theirs }).map(([name, value]) => ({
      name,
      value,
    }));
    const tasks = [
      { name: 'far', taskRef: { resolver: 'cluster', params } },
      { name: 'near', taskRef: { name: 'deploy' } },
    ];
    const at = { connection, namespace: ours };
    const { run } = await draftRun(at, runnableOf(tekton('Pipeline', { tasks }), says('local')));
    const { pods } = await outcomeOf(await submit(at, run));
    expect(Object.fromEntries(pods.map(({ marks, lines }) => [marks[0]['tekton.dev/pipelineTask'], lines]))).toEqual({
      far: ['shared'],
      near: ['local'],
    });
  });
});
