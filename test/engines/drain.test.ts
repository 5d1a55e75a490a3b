// Drains a node under real runs. It needs two nodes, and puts the cordons, settings and controllers back as they were.
// With HEADROOM_RECORD=1 it also saves what each plan was made from.
import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, beforeEach, expect, it, onTestFinished, vi } from 'vitest';
import { drain, isReady, losesNoWork, planDrains, runsIn, snapshotNodes, WAITING_TAINT } from '../../cluster/drain';
import type { DrainOptions, DrainState } from '../../cluster/drain';
import { connect, type Connection } from '../../cluster/kube';
import { hasEnded } from '../../core/base';
import { runOfPod, serviceOf } from '../../core/engines';
import { until } from '../cluster/fixture';
import {
  aside,
  ASIDES,
  claimed,
  GO,
  owingCleanup,
  pinned,
  pipelineRun,
  RECORDED,
  SCENES,
  tiesIn,
  workflow,
} from '../support/drain-cases';
import type { Place } from '../support/drain-cases';
import { createNamespace, enginesKubeconfig, kubectl, watchPath } from './cluster';

vi.setConfig({ hookTimeout: 240_000 });

let connection: Connection;
let open: string[];
let place: Place;

const items = async (...args: string[]) => JSON.parse(await kubectl(['get', ...args, '-o', 'json'])).items;
const inPlace = (kinds: string) => items(kinds, '-n', place.namespace);
const specOfNode = async () => (await items('nodes')).find(({ metadata }) => metadata.name === place.node).spec;
const services = async () => (await items('pods', '-A')).filter((pod) => serviceOf(pod) && !hasEnded(pod));

beforeAll(async () => {
  connection = connect(undefined, { KUBECONFIG: enginesKubeconfig() });
  open = (await items('nodes')).flatMap((node) =>
    isReady(node) && !node.spec.unschedulable ? node.metadata.name : [],
  );
  expect(open.length, 'schedulable nodes').toBeGreaterThan(1);
});
afterAll(() => connection.close());

beforeEach(async () => {
  place = { namespace: `headroom-${randomBytes(4).toString('hex')}`, node: open[0], other: open[1] };
  await createNamespace(place.namespace);
});

afterEach(async () => {
  await kubectl(['uncordon', ...open]);
  await kubectl(['delete', 'pipelineruns,workflows', '--all', '-n', place.namespace]);
  await kubectl(['delete', 'namespace', place.namespace, '--wait=false']);
  await kubectl(['delete', 'persistentvolumes', '-l', `test=${place.namespace}`, '--wait=false']);
  await until('its pods to go', async () => !(await inPlace('pods')).length);
});

/** Whatever `work` creates without a selector of its own lands on `node`. */
async function onlyOn(node: string, work: () => Promise<unknown>): Promise<void> {
  const others = open.filter((name) => name !== node);
  await kubectl(['uncordon', node]);
  await kubectl(['cordon', ...others]);
  await work().finally(() => kubectl(['uncordon', ...others]));
}

const atWork = async (task = 'first') =>
  (await inPlace('pods')).filter(
    ({ metadata, status }) =>
      metadata.name.includes(`-${task}-`) &&
      !metadata.deletionTimestamp &&
      status.containerStatuses?.some(({ name, state }) => /^(main|step-)/.test(name) && state.running),
  );

/** Resolves once the first task of each run is at work, and its run says so. */
async function launch(objects): Promise<void> {
  const runs = objects.filter(({ kind }) => !kind.startsWith('Persistent'));
  const count = (await atWork()).length + runs.length;
  await onlyOn(place.node, async () => {
    await kubectl(['create', '-n', place.namespace, '-f', '-'], { apiVersion: 'v1', kind: 'List', items: objects });
    const near = count - runs.filter(({ metadata }) => metadata.name.startsWith('away-')).length;
    await until('the first tasks', async () => (await atWork()).length >= near);
  });
  await until('the other first tasks', async () => (await atWork()).length >= count);
  await until('the runs to catch up', async () =>
    (await inPlace('taskruns,workflows')).every(({ status }) =>
      status.nodes
        ? Object.values<{ phase: string }>(status.nodes).every(({ phase }) => phase !== 'Pending')
        : status.conditions[0].reason !== 'Pending',
    ),
  );
}

async function release(run = '', task?: string): Promise<void> {
  for (const { metadata, spec } of await atWork(task)) {
    const { name } = spec.containers.find((one) => /^(main|step-)/.test(one.name));
    if (metadata.name.startsWith(run))
      await kubectl(['exec', '-n', place.namespace, metadata.name, '-c', name, '--', 'touch', GO]).catch((error) => {
        if (error.code !== 137) throw error;
      });
  }
}

const optionsWith = (chosen: Partial<DrainOptions>): DrainOptions => ({
  ...{ force: false, deleteEmptyDirData: false, pipelinePods: 'wait', timeoutSeconds: 200 },
  podSelector: `test=${place.namespace}`,
  ...chosen,
});

async function plan(chosen: Partial<DrainOptions> = {}) {
  const options = optionsWith(chosen);
  const operation = { connection, signal: new AbortController().signal };
  return planDrains(await snapshotNodes(operation, [place.node], options.podSelector), options);
}

function start(chosen: Partial<DrainOptions> = {}, nodes = [place.node]) {
  const stop = new AbortController();
  let state: DrainState | undefined;
  const done = drain(connection, nodes, optionsWith(chosen), {
    signal: stop.signal,
    onProgress: (now) => (state = now),
  });
  onTestFinished(() => stop.abort());
  const sees = (run: string, stage: string) =>
    until(`${run} to be ${stage}`, () => state?.runs.find((one) => one.name === run && one.stage === stage));
  return { done, sees, state: () => state, cancel: () => (stop.abort(), done) };
}

/** By name, once they have all ended. */
async function endings(kinds = 'pipelineruns,workflows'): Promise<Record<string, string>> {
  const runs = await until('the runs to end', async () => {
    const all = await inPlace(kinds);
    return all.every(({ status }) => status.completionTime ?? status.finishedAt) ? all : undefined;
  });
  return Object.fromEntries(
    runs.map(({ metadata, status }) => [metadata.name, status.phase ?? status.conditions[0].reason]),
  );
}

async function record(name: string): Promise<void> {
  if (!process.env.HEADROOM_RECORD) return;
  const nodes = (await items('nodes')).map(({ kind, metadata: { name, labels }, spec, status }) => ({
    ...{ kind, metadata: { name, labels }, spec },
    status: { conditions: status.conditions.filter(({ type }) => type === 'Ready') },
  }));
  const all = [
    ...nodes,
    ...(await items('persistentvolumes', '-l', `test=${place.namespace}`)),
    ...(await inPlace('persistentvolumeclaims,pipelineruns,taskruns,workflows,pods')),
  ];
  mkdirSync(RECORDED, { recursive: true });
  writeFileSync(`${RECORDED}/${name}.jsonl`, all.map((item) => `${JSON.stringify(item)}\n`).join(''));
}

async function useCoschedule(coschedule: string): Promise<void> {
  const [{ metadata, data }] = await items(
    'configmaps',
    '-A',
    '-l',
    'app.kubernetes.io/part-of=tekton-pipelines',
    '--field-selector=metadata.name=feature-flags',
  );
  const set = (value: string | null) =>
    kubectl([
      'patch',
      'configmap',
      metadata.name,
      '-n',
      metadata.namespace,
      '--type=merge',
      '-p',
      JSON.stringify({ data: { coschedule: value } }),
    ]);
  onTestFinished(() => set(data.coschedule ?? null).then(() => sleep(2000)));
  await set(coschedule);
  await sleep(2000);
}

it.each(Object.keys(SCENES))('every run succeeds through a drain that waits: %s', async (name) => {
  const { coschedule, objects, ties } = SCENES[name];
  if (coschedule) await useCoschedule(coschedule);
  await launch(objects(place));
  await record(name);
  const plans = await plan();
  expect(tiesIn(runsIn(plans))).toEqual(ties);
  expect(losesNoWork(plans)).toBe(!('host-path' in ties));

  const { done, sees } = start();
  await sees(Object.keys(ties)[0], 'waiting');
  await sleep(2000);
  expect((await specOfNode()).unschedulable).toBeUndefined();
  await release();
  expect(await done).toMatchObject({ drained: true, cordoned: [place.node] });
  expect(new Set(Object.values(await endings()))).toEqual(new Set(['Succeeded']));
  expect((await specOfNode()).taints.map(({ key }) => key)).not.toContain(WAITING_TAINT.key);
});

it('waits for a workflow that has no pod at all, between two steps or two attempts', async () => {
  const paused = workflow(place, 'paused', {
    podGC: { strategy: 'OnPodCompletion', deleteDelayDuration: '0s' },
    volumes: [
      { name: 'src', hostPath: { path: `/var/lib/headroom-test/${place.namespace}`, type: 'DirectoryOrCreate' } },
    ],
  });
  const templates: { name: string; steps?: object[][] }[] = paused.spec.templates;
  templates[0].steps!.splice(1, 0, [{ name: 'pause', inline: { suspend: {} } }]);
  const backoff = workflow(
    place,
    'backoff',
    { podGC: paused.spec['podGC'] },
    {
      nodeSelector: { 'kubernetes.io/hostname': place.node },
      retryStrategy: { limit: 1, retryPolicy: 'Always', backoff: { duration: '5m' } },
    },
  );
  await launch([paused, backoff]);
  await release('paused');
  await kubectl(['delete', 'pod', '-n', place.namespace, '-l', 'workflows.argoproj.io/workflow=backoff']);
  await until('no pod to be left', async () => !(await inPlace('pods')).length);
  await until('the backoff', async () => JSON.stringify(await inPlace('workflows')).includes('Backoff for'));
  await record('argo-no-pods');
  expect(tiesIn(runsIn(await plan()))).toEqual({ paused: ['host-path'], backoff: ['selector'] });

  const result = await start({ timeoutSeconds: 5 }).done;
  expect(result).toMatchObject({ ending: 'timeout', cordoned: [] });
  expect(await specOfNode()).not.toHaveProperty('unschedulable');
});

it('steers new runs away while it waits, waits for one that comes anyway, and leaves nothing after Cancel', async () => {
  await launch(pinned(place, 'early'));
  const first = start();
  await first.sees('early', 'waiting');
  await until('the taint', async () => (await specOfNode()).taints);
  expect(await first.cancel()).toMatchObject({ ending: 'cancelled', cordoned: [] });
  expect((await specOfNode()).taints).toBeUndefined();

  const { done, sees, state } = start();
  await until('the taint', async () => (await specOfNode()).taints);
  await kubectl(['create', '-n', place.namespace, '-f', '-'], {
    apiVersion: 'v1',
    kind: 'List',
    items: pinned(place, 'steered'),
  });
  await until('its first task', async () => (await atWork()).length === 2);
  await kubectl(['create', '-n', place.namespace, '-f', '-'], {
    apiVersion: 'v1',
    kind: 'List',
    items: claimed(place, 'late'),
  });
  await sees('late', 'waiting');
  await release('early');
  await sees('early', 'released');
  expect((await specOfNode()).unschedulable).toBeUndefined();
  expect(state()!.runs.map(({ name }) => name)).toEqual(['early', 'late']);
  await until('the late task', async () => (await atWork()).length === 2);
  await release();
  expect((await done).drained).toBe(true);
  expect(await endings()).toEqual({ early: 'Succeeded', steered: 'Succeeded', late: 'Succeeded' });
});

it('stops tied runs before the cordon, so that their cleanup finds its data', async () => {
  await launch([...pinned(place, 'pinned', true), ...claimed(place, 'claimed', { onExit: 'tidy' })]);
  const result = await start({ pipelinePods: 'stop' }).done;
  expect(result).toMatchObject({ drained: true, runs: [{ stopped: true }, { stopped: true }] });
  expect(await endings()).toEqual({ pinned: 'Cancelled', claimed: 'Failed' });
  expect(await endings('taskruns')).toEqual({ 'pinned-first': 'TaskRunCancelled', 'pinned-tidy': 'Succeeded' });
  const [{ status }] = await inPlace('workflows');
  expect(Object.values(status.nodes)).toContainEqual(
    expect.objectContaining({ templateName: 'tidy', phase: 'Succeeded' }),
  );
});

it('says beforehand which cleanup a stop skips, and it does', async () => {
  await launch(owingCleanup(place));
  await until('the task on the other node', async () => (await atWork('make')).length);
  await record('cleanup');
  const [{ warnings }] = await plan({ pipelinePods: 'stop' });
  expect(warnings).toContain('Stopping skips some cleanup: unlock of Workflow "dag" and destroy of PipelineRun "env".');
  await release('exiting');
  expect((await start({ pipelinePods: 'stop' }).done).drained).toBe(true);
  expect(await endings()).toEqual({ env: 'Cancelled', dag: 'Failed', exiting: 'Succeeded' });
  expect(Object.keys(await endings('taskruns'))).toEqual(['env-first', 'env-make', 'env-notify']);
  const [{ status }] = await inPlace('workflows');
  const ran = Object.values<{ templateName: string }>(status.nodes).map(({ templateName }) => templateName);
  expect(ran.sort()).toEqual(['first', 'main', 'tidy']);
});

it('says beforehand that a run will fail if it is not waited for, and it does', async () => {
  await launch(pinned(place, 'pinned'));
  const plans = await plan({ waitForRuns: false });
  expect(runsIn(plans)[0].reasons.at(-1)).toContain('expect the run to fail');
  expect(losesNoWork(plans)).toBe(false);
  const { done, state } = start({ waitForRuns: false });
  await until('the assistant to go', () => state()?.pods.some(({ stage }) => stage === 'gone'));
  await release();
  expect((await done).summary).toContain('It did not wait for PipelineRun "pinned"');
  expect(await endings()).toEqual({ pinned: 'Failed' });
});

it('keeps a run on a node that was already cordoned, where an uncordon saves it', async () => {
  await launch(pinned(place, 'pinned'));
  await kubectl(['cordon', place.node]);
  expect(runsIn(await plan())[0].reasons.join(' ')).toContain('is already cordoned');
  const { done } = start();
  await release();
  await until('the second task to be Pending', async () =>
    (await inPlace('pods')).some(({ status }) => status.conditions?.[0].reason === 'Unschedulable'),
  );
  await kubectl(['uncordon', place.node]);
  expect((await done).ending).toBe('uncordoned');
  expect(await endings()).toEqual({ pinned: 'Succeeded' });
});

it('says whether the pod of a daemon or a hook is retried, as Argo then does', async () => {
  const names = Object.keys(ASIDES);
  await launch(names.map((name) => aside(place, name)));
  await until('the second steps', async () => (await atWork('second')).length === names.length);
  await record('argo-asides');
  const [{ pods }] = await plan();
  const firsts = await atWork();
  for (const { metadata } of firsts) {
    const path = `/api/v1/namespaces/${place.namespace}/pods/${metadata.name}/eviction`;
    await kubectl(['create', '--raw', path, '-f', '-'], {
      apiVersion: 'policy/v1',
      kind: 'Eviction',
      metadata: { name: metadata.name },
    });
  }
  await sleep(25_000);
  await release('', 'second');
  await sleep(25_000);

  const runs = await inPlace('workflows');
  for (const name of names) {
    const said = pods.find((pod) => pod.name.startsWith(`${name}-first-`))!.reasons[1];
    const nodes = Object.values<Record<string, string>>(
      runs.find(({ metadata }) => metadata.name === name).status.nodes,
    );
    const attempts = nodes.filter(({ type, templateName }) => type === 'Pod' && templateName === 'first').length;
    expect.soft(said, name).toMatch(ASIDES[name].says);
    expect.soft(attempts, name).toBe(said.includes('is retried') ? 2 : 1);
  }
});

async function moveServices(nodeFor: (pod) => string): Promise<void> {
  const ready = async () => (await services()).every((pod) => isReady(pod) && !pod.metadata.deletionTimestamp);
  await until('the engines', ready);
  for (const node of open) {
    const strays = (await services()).filter((pod) => nodeFor(pod) === node && pod.spec.nodeName !== node);
    if (!strays.length) continue;
    await onlyOn(node, async () => {
      await Promise.all(
        strays.map(({ metadata }) => kubectl(['delete', 'pod', '-n', metadata.namespace, metadata.name])),
      );
      await until('the engines', ready);
    });
  }
}

it.each(['evict', 'stop', 'wait'] as const)(
  'evicts the engines last, and runs no task twice: %s',
  { timeout: 600_000 },
  async (pipelinePods) => {
    const homes = new Map((await services()).map((pod) => [pod.metadata.generateName, pod.spec.nodeName]));
    onTestFinished(() => moveServices(({ metadata }) => homes.get(metadata.generateName)));
    await moveServices(() => place.node);
    await launch([pipelineRun(place, 'pipeline'), workflow(place, 'flow')]);
    const everything = { pipelinePods, podSelector: undefined, deleteEmptyDirData: true };
    const last = (await plan(everything))[0].pods.filter((pod) => pod.last);
    expect(last).toHaveLength(homes.size);

    const made = new Set<string>();
    onTestFinished(
      watchPath(`/api/v1/namespaces/${place.namespace}/pods`, ({ object }) => {
        if (runOfPod(object) && object.metadata.name.includes('-first-')) made.add(object.metadata.uid);
      }),
    );
    const { done, state } = start(everything);
    if (pipelinePods === 'wait') {
      await until('the wait', () => state()?.pods.some(({ stage }) => stage === 'waiting'));
      await sleep(3000);
      expect((await services()).filter(({ metadata }) => metadata.deletionTimestamp)).toEqual([]);
      await release();
    }
    expect((await done).drained).toBe(true);
    expect(await endings()).toEqual(
      {
        evict: { pipeline: 'Failed', flow: expect.stringMatching(/Failed|Error/) },
        stop: { pipeline: 'Cancelled', flow: 'Failed' },
        wait: { pipeline: 'Succeeded', flow: 'Succeeded' },
      }[pipelinePods],
    );
    expect(made.size).toBe(2);
    expect((await services()).filter(({ spec }) => spec.nodeName === place.node)).toEqual([]);
  },
);
