// Plans from what real controllers had made of runs in mid-course. test/engines/drain.test.ts recorded it.
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { losesNoWork, planDrains, runsIn, shownIn, snapshotNodes, type DrainOptions } from '../../cluster/drain';
import { ClusterError, type Call, type Connection, type Target } from '../../cluster/kube';
import { ASIDES, RECORDED, SCENES, tiesIn } from '../support/drain-cases';

const recorded = (name: string) =>
  readFileSync(`${RECORDED}/${name}.jsonl`, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

type Objects = ReturnType<typeof recorded>;

const one = (objects: Objects, kind: string, name: string) =>
  objects.find((object) => object.kind === kind && object.metadata.name.endsWith(name));

function matches({ metadata: { labels = {} }, spec }, { labelSelector = '', fieldSelector = '' }): boolean {
  const [, not, key, operator, value] = /^(!?)([^!=]*)(!?=)?(.*)/.exec(labelSelector)!;
  const isLabelled = !key || (not ? !(key in labels) : (labels[key] === value) === (operator === '='));
  return isLabelled && (!fieldSelector || fieldSelector === `spec.nodeName=${spec.nodeName}`);
}

/** Answers reads. `denied` holds such as `list nodes`. */
function serving(objects: Objects, denied: RegExp): Connection {
  const json = async ({ resource: { plural }, namespace, name }: Target, { method, query }: Call = {}) => {
    if (method) return {};
    if (denied.test(`${name ? 'get' : 'list'} ${plural}`)) throw new ClusterError('forbidden', 'You may not.', 403);
    const items = objects.filter(
      ({ kind, metadata }) => `${kind.toLowerCase()}s` === plural && (!namespace || metadata.namespace === namespace),
    );
    if (!name) return { kind: 'List', metadata: {}, items: items.filter((item) => matches(item, query ?? {})) };
    return (
      items.find(({ metadata }) => metadata.name === name) ??
      Promise.reject(new ClusterError('not-found', 'None.', 404))
    );
  };
  return { json } as unknown as Connection;
}

async function plan(objects: Objects, chosen: Partial<DrainOptions> = {}, { nodes = ['node-1'], denied = /^$/ } = {}) {
  const operation = { connection: serving(objects, denied), signal: new AbortController().signal };
  const now = Math.max(...objects.map(({ metadata }) => Date.parse(metadata.creationTimestamp) || 0));
  const snapshots = (await snapshotNodes(operation, nodes, chosen.podSelector)).map((snapshot) => ({
    ...snapshot,
    now,
  }));
  const defaults = { force: false, deleteEmptyDirData: false, pipelinePods: 'wait', timeoutSeconds: 900 } as const;
  const plans = planDrains(snapshots, { ...defaults, ...chosen });
  const runs = runsIn(plans);
  return {
    ...{ plans, runs, ties: tiesIn(runs), pods: plans.flatMap(({ pods }) => pods), warnings: plans[0].warnings },
    of: (name: string) => runs.find((run) => run.name === name)!,
  };
}

it.each([
  ...Object.entries(SCENES).map(([name, { ties }]) => [name, ties] as const),
  ['argo-no-pods', { paused: ['host-path'], backoff: ['selector'] }] as const,
])('waits for the tied runs of %s, and for no others', async (name, expected) => {
  const { plans, runs, ties, warnings } = await plan(recorded(name));
  expect(ties).toEqual(expected);
  expect(new Set(runs.map(({ action }) => action))).toEqual(new Set(['wait']));
  // Only a preference, or luck, brings a pod back to a hostPath.
  expect([losesNoWork(plans), warnings]).toEqual([!Object.values(expected).flat().includes('host-path'), []]);
});

it('ties nothing to the node that those runs no longer need', async () => {
  for (const name of ['tekton', 'argo'])
    expect((await plan(recorded(name), {}, { nodes: ['node-2'] })).ties).toEqual({});
});

describe('a tied run', () => {
  const assistants = (pods: { name: string; action: string }[]) =>
    pods.flatMap(({ name, action }) => (name.startsWith('affinity-assistant') ? action : [])).sort();

  it('is named with its tie and the time that it has left', async () => {
    const { of, pods, warnings } = await plan(recorded('tekton'), { timeoutSeconds: 60 });
    expect(of('pinned').reasons).toEqual([
      expect.stringMatching(/^Its affinity assistant affinity-assistant-\w+-0 keeps its tasks on node-1.$/),
      'The data of its claim "pinned" is in a folder on node-1.',
      expect.stringMatching(/^The cordon waits until it no longer needs the node. It has at most (9m\d+s|10m) left.$/),
    ]);
    expect(assistants(pods)).toEqual(['wait', 'wait']);
    expect(warnings).toContain('3 runs may outlast the time limit of 1m, and then nothing is cordoned.');
  });

  it.each([{ pipelinePods: 'evict' }, { waitForRuns: false }] as const)(
    'is said to be at risk with %j',
    async (chosen) => {
      const { plans, of, pods } = await plan(recorded('tekton'), chosen);
      expect(of('pinned')).toMatchObject({ action: 'risk' });
      expect(of('pinned').reasons.at(-1)).toContain('expect the run to fail');
      expect(of('templated').reasons.at(-1)).toContain('stay Pending');
      expect([losesNoWork(plans), assistants(pods)]).toEqual([false, ['evict', 'evict']]);
    },
  );

  it('is stopped only if the user saw it', async () => {
    const objects = recorded('tekton');
    const shown = shownIn((await plan(objects.filter(({ metadata }) => metadata.name !== 'pinned'))).plans);
    const { of } = await plan(objects, { pipelinePods: 'stop', shown });
    expect([of('pinned').action, of('templated').action]).toEqual(['wait', 'stop']);
  });

  it('is not stopped for the lack of another node alone, unless it is working on this one', async () => {
    const objects = recorded('coschedule-disabled');
    one(objects, 'Node', 'node-2').spec.unschedulable = true;
    expect((await plan(objects, { pipelinePods: 'stop' })).of('free').action).toBe('stop');
    one(objects, 'Pod', 'free-first-pod').spec.nodeName = 'node-2';
    expect((await plan(objects, { pipelinePods: 'stop' })).of('free').action).toBe('wait');
    one(objects, 'Node', 'node-1').spec.taints = [{ key: 'gpu', effect: 'NoSchedule' }];
    expect((await plan(objects)).of('free')).toBeUndefined();
  });

  it('is not waited for on a cordoned node, where only an assistant that guards data stays', async () => {
    const objects = recorded('tekton');
    one(objects, 'Node', 'node-1').spec.unschedulable = true;
    const { plans, of, pods } = await plan(objects);
    expect(of('pinned').reasons).toContainEqual(expect.stringContaining('node-1 is already cordoned'));
    expect([of('pinned').action, losesNoWork(plans), assistants(pods)]).toEqual(['risk', false, ['evict', 'wait']]);
  });

  it('is not said to end by a deadline that spares its exit handler', async () => {
    const objects = recorded('argo');
    one(objects, 'Workflow', 'claimed').spec.onExit = 'tidy';
    expect((await plan(objects)).of('claimed').reasons[1]).toMatch(/at most \S+ left, and then its cleanup.$/);
  });

  it('is given no end by that deadline once the exit handler has started', async () => {
    const { reasons, secondsLeft } = (await plan(recorded('cleanup'))).of('exiting');
    expect([reasons.at(-1), secondsLeft]).toEqual(['The cordon waits until it no longer needs the node.', undefined]);
  });

  it('cannot end by waiting while it is suspended', async () => {
    const objects = recorded('argo');
    one(objects, 'Workflow', 'claimed').spec.suspend = true;
    expect((await plan(objects)).of('claimed').stuck).toContain('suspended');
  });
});

describe('a stop', () => {
  const SKIPS = 'Stopping skips some cleanup: unlock of Workflow "dag" and destroy of PipelineRun "env".';
  const stop = (objects: Objects, denied?: RegExp) => plan(objects, { pipelinePods: 'stop' }, { denied });
  const said = (pods: { name: string; reasons: string[] }[], run: string) =>
    pods.find(({ name }) => name.startsWith(`${run}-first`))!.reasons.join(' ');

  it('names the cleanup that it skips, and promises only the rest', async () => {
    const { pods, warnings } = await stop(recorded('cleanup'));
    expect(said(pods, 'env')).toContain(
      'destroy will be skipped: it lacks the result id of make. Runs the finally task notify.',
    );
    expect(said(pods, 'dag')).toMatch(/unlock will be skipped: a stop ends a DAG.* Runs the exit handler tidy\./);
    expect(warnings).toContain(SKIPS);
    expect((await plan(recorded('cleanup'))).warnings).not.toContain(SKIPS);
  });

  it('names it for a tied run too', async () => {
    const objects = recorded('cleanup');
    one(objects, 'Node', 'node-2').spec.unschedulable = true;
    const { of, warnings } = await stop(objects);
    expect(of('env').reasons.at(-1)).toContain('destroy will be skipped');
    expect(of('dag').reasons.at(-1)).toContain('unlock will be skipped');
    expect(warnings.filter((text) => text.startsWith('Stopping skips'))).toHaveLength(1);
  });

  it('promises nothing of a run that may not be read', async () => {
    const { pods } = await stop(recorded('cleanup'), /pipelineruns/);
    expect(said(pods, 'env')).toContain('What cleanup it will then run is not known.');
  });
});

describe('what ties a run', () => {
  it.each([
    [['ReadWriteOnce'], ['read-write-once']],
    [['ReadWriteMany'], undefined],
  ])('is a network volume only as %j', async (accessModes, expected) => {
    const objects = recorded('argo');
    Object.assign(one(objects, 'PersistentVolume', 'claimed').spec, { hostPath: undefined, nodeAffinity: undefined });
    one(objects, 'PersistentVolumeClaim', 'claimed-src').spec.accessModes = accessModes;
    expect((await plan(objects)).ties.claimed).toEqual(expected);
  });

  it('is a zone, once all of its nodes are drained together', async () => {
    const objects = recorded('coschedule-disabled');
    const volume = one(objects, 'PersistentVolume', 'templated').spec;
    const zone = { key: 'zone', operator: 'In', values: ['a'] };
    Object.assign(volume, {
      hostPath: undefined,
      nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [zone] }] } },
    });
    objects.find(({ kind }) => kind === 'PersistentVolumeClaim').spec.accessModes = ['ReadWriteMany'];
    objects.push({ ...one(objects, 'Node', 'node-2'), metadata: { name: 'node-3', labels: { zone: 'b' } } });
    for (const name of ['node-1', 'node-2']) one(objects, 'Node', name).metadata.labels.zone = 'a';
    expect((await plan(objects)).ties).toEqual({});
    const { runs } = await plan(objects, {}, { nodes: ['node-1', 'node-2'] });
    expect(runs.map(({ reasons }) => reasons[0])).toEqual([
      expect.stringContaining('only node-1 and node-2 can mount'),
    ]);
  });

  it('is the lack of any other node', async () => {
    const objects = recorded('coschedule-disabled');
    one(objects, 'Node', 'node-2').spec.taints = [{ key: 'gpu', effect: 'NoSchedule' }];
    expect((await plan(objects)).ties.free).toEqual(['no-room']);
    expect((await plan(objects, { podSelector: 'app=web' })).ties).toEqual({ templated: ['volume'] });
  });

  it('is a selector that only its pods show', async () => {
    const objects = recorded('coschedule-disabled');
    one(objects, 'Pod', 'free-first-pod').spec.nodeSelector = { pool: 'ci' };
    one(objects, 'Node', 'node-1').metadata.labels.pool = 'ci';
    expect((await plan(objects)).ties.free).toEqual(['selector']);
  });

  it('is a required affinity to a pod', async () => {
    const objects = recorded('argo');
    const term = {
      topologyKey: 'kubernetes.io/hostname',
      labelSelector: { matchLabels: { 'workflows.argoproj.io/workflow': 'free' } },
    };
    one(objects, 'Workflow', 'free').spec.affinity = {
      podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] },
    };
    expect((await plan(objects)).ties.free).toEqual(['pod-affinity']);
  });

  it('is a template only while it can still be called', async () => {
    const objects = recorded('argo');
    const [main, first, , tidy] = one(objects, 'Workflow', 'free').spec.templates;
    tidy.nodeSelector = first.nodeSelector;
    expect((await plan(objects)).ties.free).toBeUndefined();
    main.steps.push([{ name: 'again', template: 'first' }]);
    expect((await plan(objects)).ties.free).toEqual(['selector']);
  });

  it.each([
    ['"mountPath":"/src"', '"mountPath":"/src","readOnly":true'],
    ['/host-path"', '/docker.sock"'],
  ])('is no hostPath with %s as %s', async (from, to) => {
    const objects = JSON.parse(JSON.stringify(recorded('argo')).replaceAll(from, to));
    expect((await plan(objects)).ties['host-path']).toBeUndefined();
  });

  it('is read from its pods when the run is malformed', async () => {
    const objects = recorded('argo');
    one(objects, 'Workflow', 'claimed').spec.tolerations = 7;
    one(
      objects,
      'Workflow',
      'away-affinity',
    ).spec.templates[2].affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution = {};
    expect(Object.keys((await plan(objects)).ties)).toEqual(['away-node-name', 'claimed', 'host-path']);
  });
});

it.each([
  [/list persistentvolumes/, ['assistant', 'unknown-claim'], true, 'persistentvolumes could not be listed'],
  [/list pipelineruns/, ['assistant', 'claim-data'], false, 'pipelineruns could not be listed'],
  [/runs|persistent/, ['assistant', 'unknown-claim'], false, 'may have been missed'],
  [/list nodes/, ['assistant', 'claim-data'], true, 'you may not list nodes'],
])('without the right to %s it still waits, and promises nothing', async (denied, pinned, seesAway, warning) => {
  const { plans, ties, warnings } = await plan(recorded('tekton'), {}, { denied });
  expect([ties.pinned, 'away-selector' in ties, losesNoWork(plans)]).toEqual([pinned, seesAway, false]);
  expect(warnings).toContainEqual(expect.stringContaining(warning));
});

it.each(Object.entries(ASIDES))('says whether the first pod of %s is retried', async (name, { says }) => {
  const { pods } = await plan(recorded('argo-asides'));
  expect(pods.find((pod) => pod.name.startsWith(`${name}-first-`))!.reasons[1]).toMatch(says);
});
