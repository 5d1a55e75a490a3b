// The judgements that need no cluster, on states that a test cluster is slow or unable to reach.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { foresee } from '../../cluster/drain/budgets';
import { setbackOf } from '../../cluster/drain/eviction';
import { findingsFor, pressuresOf } from '../../cluster/drain/health';
import type { Budget, Node, Pod } from '../../cluster/drain/objects';
import { awaitsResult, retryOutlook, runOf, timeLeft, type RunFacts } from '../../cluster/drain/pipeline';
import { planDrain, planDrains, type DrainOptions } from '../../cluster/drain/plan';
import { selectorText, selects } from '../../cluster/drain/selector';
import type { Survey } from '../../cluster/drain/survey';
import { parseChanges } from '../../cluster/drain/taints';
import { pacer } from '../../cluster/drain/waiting';
import { refusalError } from '../../cluster/kube/errors';
import type { Allowance } from '../../core/protocol';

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
  spec,
  status: { phase: 'Running', conditions: ready('True'), ...status },
});
const node = (labels = {}, spec = {}, conditions = ready('True')) =>
  ({ metadata: { name: 'n', labels }, spec, status: { conditions } }) as Node;

describe('a plan', () => {
  const surveyOf = (pods: Pod[], survey: Partial<Survey> = {}, facts = {}): Survey => ({
    ...{ node: node(), pods, unselected: [], elsewhere: [node()], now: NOW, ...survey },
    facts: {
      daemonSets: new Map(),
      runs: new Map(),
      denied: new Set(),
      budgets: { budgets: [], members: new Map(), unreadable: [] },
      ...facts,
    },
  });
  const defaults = { force: false, deleteEmptyDirData: false, pipelinePods: 'wait', timeoutSeconds: 60 } as const;
  const plan = (pods: Pod[], options: Partial<DrainOptions> = {}, survey: Partial<Survey> = {}, facts = {}) =>
    planDrain(surveyOf(pods, survey, facts), { ...defaults, ...options });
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
    const surveys = ['a', 'b'].map((name) => {
      const budget = {
        metadata: { name: 'web', namespace: 'ci', uid: 'w' },
        spec: { selector: {} },
        status: { disruptionsAllowed: 1 },
      };
      return surveyOf([pod(name)], {}, { budgets: { budgets: [budget], members: new Map(), unreadable: [] } });
    });
    expect(planDrain(surveys[0]!, defaults).pods[0]!.refusal).toBeUndefined();
    expect(planDrains(surveys, defaults).map(({ pods }) => pods[0]!.refusal?.outlook)).toEqual(['opens', 'opens']);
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
      const status = { conditions: [{ type: 'Succeeded', status: 'True' }] };
      const runs = new Map([
        ['p', { run: { kind: 'PipelineRun' }, taskRun: { kind: 'TaskRun', spec: { retries: 1 }, status } }],
      ]);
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
    expect(pods[1]!.reasons[0]).toContain('A cordon alone');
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
  } as Budget;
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
  const allowance = (run: Allowance['run'], phases = {}, attempt: Allowance['run'] = 'unlimited'): Allowance => ({
    run,
    phases,
    work: { fit: { attempt, floor: 0, retries: 0, waits: [] } },
  });
  const tekton = (spec: object, status = {}, budgets: Allowance | null = null) =>
    ({
      run: { kind: 'PipelineRun', status: { startTime: ago(50), finallyStartTime: ago(1) } },
      taskRun: { kind: 'TaskRun', spec, status: { startTime: ago(5), ...status } },
      allowance: budgets,
    }) as RunFacts;
  const argo = (template: object, spec = {}, name = 'train.fit', budgets: Allowance | null = null) =>
    ({
      run: {
        kind: 'Workflow',
        spec: { templates: [{ name: 'fit', ...template }], ...spec },
        status: { startedAt: ago(50), nodes: { n1: { id: 'n1', name, templateName: 'fit', phase: 'Running' } } },
      },
      allowance: budgets,
    }) as unknown as RunFacts;
  const worker = (labels = {}) =>
    pod('p', { labels, annotations: { 'workflows.argoproj.io/node-id': 'n1' } }, { startTime: ago(5) });

  it('belongs to its outermost run, and to no later run of that name', () => {
    const labels = { 'tekton.dev/pipelineRun': 'ci', 'tekton.dev/pipelineRunUID': 'u1', 'tekton.dev/taskRun': 'ci-a' };
    expect(runOf(pod('p', { labels, ...ownedBy('tekton.dev/v1', 'TaskRun', 'ci-a') }))).toEqual({
      kind: 'PipelineRun',
      namespace: 'ci',
      name: 'ci',
      uid: 'u1',
    });
    expect(runOf(pod('p', ownedBy('example.com/v1', 'Workflow', 'other')))).toBeUndefined();
  });

  it.each([
    ['its own timeout', worker(), tekton({ timeout: '10m' }, {}, allowance(7200)), 300],
    ['the tasks budget', worker(), tekton({ timeout: '1h' }, {}, allowance(7200, { tasks: 3120 })), 120],
    [
      'the finally budget',
      worker({ 'tekton.dev/memberOf': 'finally' }),
      tekton({ timeout: '1h' }, {}, allowance(7200, { tasks: 60, finally: 600 })),
      540,
    ],
    ['nothing', worker(), tekton({ timeout: '0s' }, {}, allowance('unlimited')), 'unlimited'],
    ['what is not known', worker(), tekton({ timeout: '0s' }), 'unknown'],
    ["its template's limit", worker(), argo({}, {}, 'a', allowance(7200, {}, 600)), 300],
    ["the workflow's deadline", worker(), argo({}, {}, 'a', allowance(3060)), 60],
    [
      'no deadline, as an exit handler',
      worker({ 'workflows.argoproj.io/on-exit': 'true' }),
      argo({}, {}, 'a', allowance(3060)),
      'unlimited',
    ],
  ])('is limited by %s', (_, subject, facts, left) => {
    expect(timeLeft(subject, facts, NOW)).toBe(left);
  });

  const always = { limit: '2', retryPolicy: 'Always' };
  it.each([
    [tekton({}), /^is not retried, because the task has no retries/],
    [tekton({ retries: 2 }, { retriesStatus: [{}] }), /^is retried .*1 more attempt /],
    [tekton({ retries: 1 }, { retriesStatus: [{}] }), /last attempt/],
    [tekton({ retries: 1, status: 'TaskRunCancelled' }), /run is stopping/],
    [argo({}), /no retryStrategy/],
    [argo({ retryStrategy: {} }), /^may not be retried.* OnFailure \(no limit\)/],
    [argo({ retryStrategy: always }, {}, 'train.fit(1)'), /^is retried \(1 more attempt /],
    [argo({ retryStrategy: always }, {}, 'train.fit(2)'), /last attempt/],
    [argo({}, { retryStrategy: always }), /^is retried \(2 more/],
    [argo({ retryStrategy: { limit: 5 } }, { templateDefaults: { retryStrategy: always } }), /^is retried \(5 more/],
    [argo({ retryStrategy: { expression: 'true' } }), /only if its retry expression/],
    [argo({ retryStrategy: { limit: '{{inputs.parameters.n}}' } }), /^may or may not/],
    [argo({ retryStrategy: always }, { shutdown: 'Stop' }), /run is stopping/],
    [{}, /^may or may not/],
  ])('says whether it would be retried (%#)', (facts, outlook) => {
    expect(retryOutlook(worker(), facts)).toMatch(outlook);
  });

  it('awaits its result only while the engine still takes it to be working', () => {
    const facts = [tekton({}, { podName: 'p' }), tekton({}, { podName: 'p-retry1' }), argo({}), {}];
    expect(facts.map((one) => awaitsResult(worker(), one))).toEqual([true, false, true, false]);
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
  expect(setbackOf(refusalError({ context: 'c', verb: 'create', target: '/', status, text })).kind).toBe(kind);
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
