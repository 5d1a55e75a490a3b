// The judgements that need no cluster, on states that a test cluster is slow or unable to reach.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { foresee } from '../../cluster/drain/disruption-budgets';
import { evictionErrorOf } from '../../cluster/drain/eviction';
import { findingsFor, pressuresOf } from '../../cluster/drain/health';
import type { DisruptionBudget, Node } from '../../cluster/drain/objects';
import { awaitsResult, ifEvicted, timeLeft } from '../../cluster/drain/pipeline';
import { losesNoWork, planDrain, planDrains, type DrainOptions } from '../../cluster/drain';
import { selectorText, selects } from '../../cluster/drain/selector';
import type { NodeSnapshot } from '../../cluster/drain/snapshot';
import { parseChanges } from '../../cluster/drain/taints';
import { pacer } from '../../cluster/drain/waiting';
import { ClusterError, refusalError } from '../../cluster/kube';
import type { PodRun } from '../../cluster/runs/lookup';
import { Run } from '../../cluster/runs/run';
import type { Pod } from '../../core/base';
import { runOfPod } from '../../core/engines';
import { task, tekton as resource, workflow } from '../support/project';

const NOW = Date.now();
const ago = (minutes: number) => new Date(NOW - minutes * 60_000).toISOString();
const ready = (status: string) => [{ type: 'Ready', status }];
const ownedBy = (apiVersion: string, kind: string, name: string) => ({
  ownerReferences: [{ apiVersion, kind, name, uid: `${name}-uid`, controller: true }],
});

const pod = (name: string, metadata = {}, status = {}, spec = {}): Pod => ({
  metadata: {
    name,
    namespace: 'ci',
    uid: name,
    resourceVersion: '1',
    creationTimestamp: ago(1),
    ...ownedBy('apps/v1', 'ReplicaSet', 'web'),
    ...metadata,
  },
  spec: { containers: [], ...spec },
  status: { phase: 'Running', conditions: ready('True'), ...status },
});
const node = (labels = {}, spec = {}, conditions = ready('True')) =>
  ({ metadata: { name: 'n', labels }, spec, status: { conditions } }) as Node;

/** A PipelineRun that began 50 minutes ago, and its TaskRun `a`. Without `timeouts` the PipelineRun could not be read. */
function tekton(spec: object, status = {}, timeouts: object | null = { pipeline: '2h' }, memberOf = 'tasks'): PodRun {
  const conditions = [{ type: 'Succeeded', status: 'Unknown', reason: 'Running' }];
  const labels = { 'tekton.dev/pipelineTask': 'fit', 'tekton.dev/memberOf': memberOf };
  const taskRun = {
    ...resource('TaskRun', spec, { name: 'a', labels }),
    status: { conditions, startTime: ago(5), ...status },
  };
  if (!timeouts) return { run: new Run(taskRun), unavailable: new ClusterError('forbidden', 'You may not.') };
  const pipelineSpec = { tasks: [task('first')], finally: [task('last')], [memberOf]: [task('fit')] };
  const times = { startTime: ago(50), finallyStartTime: memberOf === 'finally' ? ago(1) : undefined };
  return {
    run: new Run({ ...resource('PipelineRun', { timeouts, pipelineSpec }), status: { conditions, ...times } }, [
      taskRun,
    ]),
  };
}

describe('a plan', () => {
  const snapshotOf = (pods: Pod[], snapshot: Partial<NodeSnapshot> = {}, facts = {}): NodeSnapshot => ({
    ...{ node: node(), pods, unselected: [], elsewhere: [node()], now: NOW, ...snapshot },
    facts: {
      daemonSets: new Map(),
      runs: new Map(),
      denied: new Set(),
      budgets: { budgets: [], members: new Map(), unreadable: [] },
      ...facts,
    },
  });
  const defaults = { force: false, deleteEmptyDirData: false, pipelinePods: 'wait', timeoutSeconds: 60 } as const;
  const plan = (pods: Pod[], options: Partial<DrainOptions> = {}, snapshot: Partial<NodeSnapshot> = {}, facts = {}) =>
    planDrain(snapshotOf(pods, snapshot, facts), { ...defaults, ...options });
  const step = pod(
    'step',
    ownedBy('argoproj.io/v1alpha1', 'Workflow', 'train'),
    {},
    { volumes: [{ name: 'v', emptyDir: {} }] },
  );

  it('holds a yes and a choice only for the pods that were shown', () => {
    const pods = [pod('bare', { ownerReferences: [] }), step];
    const actions = (shown: string[]) =>
      plan(pods, { force: true, pipelinePods: 'stop', shown: new Set(shown) }).pods.map(({ action }) => action);
    expect(actions(['bare', 'step'])).toEqual(['evict', 'stop']);
    expect(actions([])).toEqual(['block', 'wait']);
  });

  it('shares a budget between the nodes of one drain', () => {
    const snapshots = ['a', 'b'].map((name) => {
      const budget = {
        metadata: { name: 'web', namespace: 'ci', uid: 'w' },
        spec: { selector: {} },
        status: { disruptionsAllowed: 1 },
      };
      return snapshotOf([pod(name)], {}, { budgets: { budgets: [budget], members: new Map(), unreadable: [] } });
    });
    expect(planDrain(snapshots[0]!, defaults).pods[0]!.refusal).toBeUndefined();
    expect(planDrains(snapshots, defaults).map(({ pods }) => pods[0]!.refusal?.outlook)).toEqual(['opens', 'opens']);
  });

  it('does not promise that a budget opens when a pod that nothing replaces can use it up', () => {
    const pods = [pod('bare', { ownerReferences: [] }), pod('a'), pod('b')];
    const refusalWith = (disruptionsAllowed: number) => {
      const metadata = { name: 'web', namespace: 'ci', uid: 'w' };
      const budgets = [{ metadata, spec: { selector: {} }, status: { disruptionsAllowed } }];
      return plan(pods, {}, {}, { budgets: { budgets, members: new Map(), unreadable: [] } }).pods[1]!.refusal;
    };
    expect(refusalWith(1)).toEqual({
      outlook: 'stuck',
      reason: expect.stringContaining('no controller replaces 1 of them'),
    });
    expect(refusalWith(2)?.outlook).toBe('opens');
  });

  it.each([
    ['wait', 'wait'],
    ['stop', 'evict'],
    ['evict', 'evict'],
  ] as const)(
    'neither stops the run of a pod whose task is over, nor promises a retry (%s)',
    (pipelinePods, action) => {
      const sidecar = pod('p', {
        labels: { 'tekton.dev/pipelineRun': 'ci' },
        ...ownedBy('tekton.dev/v1', 'TaskRun', 'a'),
      });
      const runs = new Map([['p', tekton({ retries: 1 }, { conditions: [{ type: 'Succeeded', status: 'True' }] })]]);
      expect(plan([sidecar], { pipelinePods }, {}, { runs }).pods[0]).toMatchObject({
        action,
        reasons: [
          'Its work for PipelineRun "ci" is over, but the pod has not ended.',
          expect.not.stringMatching(/retried/),
        ],
      });
    },
  );

  it('blocks on a DaemonSet that it may not read, whatever was agreed', () => {
    const facts = { daemonSets: new Map([['ci/logs', 'You may not get daemonsets.']]) };
    const [planned] = plan([pod('a', ownedBy('apps/v1', 'DaemonSet', 'logs'))], { force: true }, {}, facts).pods;
    expect(planned).toMatchObject({
      action: 'block',
      reasons: [expect.stringContaining('You may not get daemonsets.')],
    });
  });

  it("evicts the pod of another group's DaemonSet, and an affinity assistant", () => {
    const labels = { 'tekton.dev/pipelineRun': 'ci', 'app.kubernetes.io/component': 'affinity-assistant' };
    const { pods } = plan([
      pod('a', ownedBy('apps.kruise.io/v1alpha1', 'DaemonSet', 'logs')),
      pod('b', { labels, ...ownedBy('apps/v1', 'StatefulSet', 'assistant') }),
    ]);
    expect(pods.map(({ action }) => action)).toEqual(['evict', 'evict']);
    expect(pods[1]!.reasons[0]).toBe('It keeps the tasks of PipelineRun "ci" on its node, so they move with it.');
  });

  it("evicts an engine's own pods last, unless they are not Ready", () => {
    const part = (name: string) => ({
      labels: { 'app.kubernetes.io/part-of': 'tekton-pipelines', 'app.kubernetes.io/component': name },
    });
    const pods = [
      pod('a', part('webhook')),
      pod('b', {}, {}, { containers: [{ command: ['/bin/workflow-controller'] }] }),
      pod('c', part('controller'), { conditions: ready('False') }),
      pod('d', part('events')),
    ];
    expect(plan(pods).pods.map(({ last }) => last?.split('.')[0])).toEqual([
      'It is the webhook of Tekton Pipelines',
      'It is the controller of Argo Workflows',
      undefined,
      undefined,
    ]);
    const alone = plan(pods, {}, { elsewhere: [] });
    expect(alone.warnings[1]).toMatch(/^Nothing can replace the webhook .* runs on every node will stall/);
    expect([losesNoWork([plan(pods)]), losesNoWork([alone])]).toEqual([true, false]);
  });

  it.each([
    ['cordoned', node({}, { unschedulable: true })],
    ['not Ready', node({}, {}, ready('Unknown'))],
    ['tainted', node({}, { taints: [{ key: 'gpu', effect: 'NoSchedule' }] })],
  ])('warns when the only other node is %s', (_, other) => {
    expect(plan([pod('a')], {}, { elsewhere: [other] }).warnings).toEqual([expect.stringContaining('No other node')]);
  });

  it('says what it could not learn, and what will not fit elsewhere or in the time', () => {
    const picky = pod('a', {}, {}, { nodeSelector: { disk: 'ssd' } });
    expect(plan([picky]).pods[0]!.reasons[0]).toContain('no other node suits');
    expect(plan([picky, step], {}, { elsewhere: undefined, node: node({}, {}, ready('False')) }).warnings).toEqual([
      expect.stringContaining('not Ready'),
      '1 pipeline pod may outlast the time limit of 1m.',
      expect.stringContaining('you may not list nodes'),
    ]);
    expect(plan([step]).pods[0]!.reasons[0]).toContain('its time left is not known');
  });
});

describe('a budget that is short of healthy pods', () => {
  const status = {
    observedGeneration: 1,
    disruptionsAllowed: 0,
    currentHealthy: 1,
    desiredHealthy: 1,
    expectedPods: 2,
  };
  const budget = {
    metadata: { name: 'web', namespace: 'ci', uid: 'b', generation: 1 },
    spec: { selector: {}, minAvailable: 1 },
    status,
  } as DisruptionBudget;
  const refusalOf = (leaving: Pod, other: Pod) =>
    foresee(
      { budgets: [budget], members: new Map([['b', [leaving, other]]]) },
      { pods: [leaving], hasRoom: () => true },
    ).get(leaving.metadata.uid);
  const unready = (more = {}, metadata = {}) => pod('peer', metadata, { conditions: ready('False'), ...more });
  const unschedulable = {
    type: 'PodScheduled',
    status: 'False',
    reason: 'Unschedulable',
    message: '0/2 nodes are available: full. preemption: no',
  };

  it.each([
    ['starting', unready(), 'opens', 'needs 2 Ready pods to let one go, and has 1'],
    [
      'unschedulable',
      unready({ conditions: [unschedulable] }),
      'stuck',
      'peer cannot be scheduled (0/2 nodes are available: full)',
    ],
    [
      'without an image',
      unready({ containerStatuses: [{ state: { waiting: { reason: 'ErrImagePull' } } }] }),
      'stuck',
      'peer is in ErrImagePull',
    ],
    ['long unready', unready({}, { creationTimestamp: ago(30) }), 'stuck', 'for over 10m'],
  ])('with a peer that is %s', (_, peer, outlook, words) => {
    expect(refusalOf(pod('a'), peer)).toEqual({ outlook, reason: expect.stringContaining(words) });
  });

  it('does not refuse a pod that is unready, Pending, finished, terminating or in another namespace', () => {
    const pods = [
      unready(),
      pod('a', {}, { phase: 'Pending' }),
      pod('a', {}, { phase: 'Failed' }),
      pod('a', { deletionTimestamp: ago(0) }),
      pod('a', { namespace: 'other' }),
    ];
    expect(pods.map((one) => refusalOf(one, pod('b')))).toEqual(pods.map(() => undefined));
  });
});

describe('a label selector', () => {
  const matchExpressions = [
    { key: 'tier', operator: 'NotIn', values: ['db', 'cache'] },
    { key: 'constructor', operator: 'DoesNotExist' },
    { key: 'team', operator: 'Exists' },
  ];
  const selector = { matchLabels: { app: 'web' }, matchExpressions };

  it('needs every requirement', () => {
    const labels: Record<string, string>[] = [
      { app: 'web', team: '' },
      { app: 'web', team: 'a', tier: 'db' },
      { app: 'web' },
      { team: 'a' },
    ];
    expect(labels.map((one) => selects(selector, one))).toEqual([true, false, false, false]);
    expect([selects({}, undefined), selects(undefined, {})]).toEqual([true, false]);
    expect(selectorText(selector)).toBe('app in (web),tier notin (db,cache),!constructor,team');
  });
});

describe('a pipeline pod', () => {
  const worker = (labels = {}, spec = {}) =>
    pod(
      'p',
      { labels, annotations: { 'workflows.argoproj.io/node-id': 'n1' }, ...ownedBy('tekton.dev/v1', 'TaskRun', 'a') },
      { startTime: ago(5) },
      spec,
    );
  const argo = (template: object, spec = {}, attempt = 0, name = 'train') => {
    const tried = Array.from({ length: attempt + 1 }, (_, n) => [
      n === attempt ? 'n1' : `failed-${n}`,
      {
        name: `${name}(${n})`,
        type: 'Pod',
        templateName: 'fit',
        phase: n === attempt ? 'Running' : 'Failed',
        startedAt: ago(5),
      },
    ]);
    const retry = { name, type: 'Retry', templateName: 'fit', phase: 'Running', children: tried.map(([id]) => id) };
    const templates = [{ name: 'fit', container: { image: 'busybox' }, ...template }];
    const status = { phase: 'Running', startedAt: ago(50), nodes: { [name]: retry, ...Object.fromEntries(tried) } };
    return {
      run: new Run({ ...workflow({ entrypoint: 'fit', ...spec }, ...templates), metadata: { name: 'train' }, status }),
    };
  };

  it('belongs to its outermost run, and to no later run of that name', () => {
    const labels = { 'tekton.dev/pipelineRun': 'ci', 'tekton.dev/pipelineRunUID': 'u1', 'tekton.dev/taskRun': 'ci-a' };
    expect(runOfPod(pod('p', { labels, ...ownedBy('tekton.dev/v1', 'TaskRun', 'ci-a') }))).toEqual({
      kind: 'PipelineRun',
      namespace: 'ci',
      name: 'ci',
      uid: 'u1',
    });
    expect(runOfPod(pod('p', ownedBy('example.com/v1', 'Workflow', 'other')))).toBeUndefined();
  });

  it.each([
    ['its own timeout', worker(), tekton({ timeout: '10m' }), 300],
    ['the tasks budget', worker(), tekton({ timeout: '1h' }, {}, { pipeline: '2h', tasks: '52m' }), 120],
    [
      'the finally budget',
      worker({ 'tekton.dev/memberOf': 'finally' }),
      tekton({ timeout: '1h' }, {}, { pipeline: '2h', tasks: '1m', finally: '10m' }, 'finally'),
      540,
    ],
    ['nothing', worker(), tekton({ timeout: '0s' }, {}, { pipeline: '0s' }), 'unlimited'],
    ['what is not known', worker(), tekton({ timeout: '0s' }, {}, null), 'unknown'],
    [
      "its template's limit",
      worker({}, { activeDeadlineSeconds: 600 }),
      argo({ activeDeadlineSeconds: 600 }, { activeDeadlineSeconds: 7200 }),
      300,
    ],
    ["the workflow's deadline", worker(), argo({}, { activeDeadlineSeconds: 3060 }), 60],
    [
      'no deadline, as an exit handler',
      worker({ 'workflows.argoproj.io/on-exit': 'true' }),
      argo({}, { activeDeadlineSeconds: 3060, onExit: 'fit' }, 0, 'train.onExit'),
      'unlimited',
    ],
  ])('is limited by %s', (_, subject, facts, left) => {
    expect(timeLeft(subject, facts, NOW)).toBe(left);
  });

  const always = { limit: '2', retryPolicy: 'Always' };
  it.each([
    [tekton({}), /^is not retried, because it has no retries/],
    [tekton({ retries: 2 }, { retriesStatus: [{}] }), /^is retried .*1 more attempt /],
    [tekton({ retries: 1 }, { retriesStatus: [{}] }), /last attempt/],
    [tekton({ retries: 1, status: 'TaskRunCancelled' }), /run is stopping/],
    [argo({}), /it has no retries/],
    [argo({ retryStrategy: {} }), /^may not be retried.* OnFailure \(no limit\)/],
    [argo({ retryStrategy: always }, {}, 1), /^is retried from its start \(1 more attempt /],
    [argo({ retryStrategy: always }, {}, 2), /last attempt/],
    [argo({}, { retryStrategy: always }), /^is retried from its start \(2 more/],
    [
      argo({ retryStrategy: { limit: 5 } }, { templateDefaults: { retryStrategy: always } }),
      /^is retried from its start \(5 more/,
    ],
    [argo({ retryStrategy: { expression: 'lastRetry.exitCode != "1"' } }), /only if the retry expression/],
    [argo({ retryStrategy: { limit: '{{inputs.parameters.n}}' } }), /^may or may not/],
    [argo({ retryStrategy: always }, { shutdown: 'Stop' }), /run is stopping/],
    [{}, /^may or may not/],
  ])('says whether it would be retried (%#)', (facts, outlook) => {
    expect(ifEvicted(worker(), facts, NOW)).toMatch(outlook);
  });

  it('awaits its result only while the engine still takes it to be working', () => {
    const facts = [tekton({}, { podName: 'p' }), tekton({}, { podName: 'p-retry1' }), argo({}), {}];
    const ended = worker({ 'workflows.argoproj.io/completed': 'false' });
    expect(facts.map((one) => awaitsResult(ended, one))).toEqual([true, false, true, false]);
  });
});

describe('the findings for a node', () => {
  const ids = (subject: Node, nodes = 2, pods: Pod[] = []) =>
    findingsFor(subject, nodes, pods, NOW).map(({ id }) => id);
  const controlPlane = (...taints: object[]) => node({ 'node-role.kubernetes.io/control-plane': '' }, { taints });

  it('include a control plane with no taint of its own that repels, unless it is the only node', () => {
    const weak = [
      { key: 'a', effect: 'PreferNoSchedule' },
      { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' },
    ];
    expect(ids(controlPlane(...weak))).toEqual(['control-plane-takes-pods']);
    expect([ids(controlPlane(), 1), ids(controlPlane({ key: 'a', effect: 'NoSchedule' })), ids(node())]).toEqual([
      [],
      [],
      [],
    ]);
  });

  it('include recent restarts, but not old ones or an init container that succeeded', () => {
    const restarted = (minutes: number, state = {}) => [
      pod(
        'a',
        {},
        {
          containerStatuses: [
            { name: 'c', restartCount: 5, state, lastState: { terminated: { exitCode: 1, finishedAt: ago(minutes) } } },
          ],
        },
      ),
    ];
    expect(ids(node(), 2, restarted(1))).toEqual(['restart-loop']);
    expect([ids(node(), 2, restarted(60)), ids(node(), 2, restarted(1, { terminated: { exitCode: 0 } }))]).toEqual([
      [],
      [],
    ]);
  });

  it('name the crash that has only just happened', () => {
    const state = { terminated: { exitCode: 137, reason: 'OOMKilled' } };
    const crashed = pod('a', {}, { containerStatuses: [{ name: 'c', restartCount: 1, state }] });
    expect(findingsFor(node(), 2, [crashed])[0]?.message).toContain('last with OOMKilled and exit code 137');
  });

  it('include a pile of 20 failed or 100 finished pods', () => {
    const piled = (length: number, phase: string) => ids(node(), 2, Array(length).fill(pod('a', {}, { phase }))).length;
    expect([piled(19, 'Failed'), piled(20, 'Failed'), piled(99, 'Succeeded'), piled(100, 'Succeeded')]).toEqual([
      0, 1, 0, 1,
    ]);
  });

  it('come with its pressures', () => {
    const conditions = [
      ...ready('True'),
      { type: 'DiskPressure', status: 'True' },
      { type: 'PIDPressure', status: 'False' },
    ];
    expect(pressuresOf(node({}, {}, conditions))).toEqual(['DiskPressure']);
  });
});

it.each([
  ['', /Write a taint/],
  ['role=master', /"role=master" is not a taint: a taint needs an effect/],
  ['a:NoSchedule b:noschedule', /"b:noschedule" is not a taint/],
  ['a:NoSchedule a-', /changed twice/],
  ['a=1:NoSchedule a=2:NoSchedule', /changed twice/],
])('refuses the taints "%s"', (text, error) => {
  expect(parseChanges(text)).toEqual({ error: expect.stringMatching(error) });
});

it.each([
  [429, 'Too many requests', 'passing'],
  [400, 'admission webhook "guard" denied the request', 'passing'],
  [403, 'admission webhook "guard" denied the request', 'passing'],
  [409, 'the object has been modified', 'missing'],
  [401, 'Unauthorized', 'fatal'],
])('takes a %i "%s" on an eviction as %s', (status, message, kind) => {
  const text = JSON.stringify({ kind: 'Status', message });
  expect(evictionErrorOf(refusalError({ context: 'c', verb: 'create', target: '/', status, text })).kind).toBe(kind);
});

it('paces requests, but lets none wait for one that hangs', async () => {
  const pace = pacer(2, 60_000);
  let [open, most] = [0, 0];
  const request = async () => void ((most = Math.max(most, ++open)), await sleep(1), open--);
  await Promise.all(Array.from({ length: 10 }, () => pace(request)));
  expect(most).toBe(2);

  const single = pacer(1, 10);
  void single(() => new Promise(() => undefined));
  expect(await single(async () => 'through')).toBe('through');
});
