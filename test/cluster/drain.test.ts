import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, beforeEach, describe, it, type TestContext } from 'vitest';
import { drain, type DrainResult, type DrainState } from '../../cluster/drain';
import { DISRUPTION_BUDGETS, nodeTarget, type Node } from '../../cluster/drain/objects';
import { planDrain, type DrainOptions } from '../../cluster/drain';
import type { PodReport } from '../../cluster/drain/pod-eviction';
import { WAITING_TAINT } from '../../cluster/drain/run-wait';
import { snapshotNodes } from '../../cluster/drain/snapshot';
import { cordon, uncordon } from '../../cluster/drain/update';
import {
  ClusterError,
  core,
  create,
  get,
  NODES,
  PODS,
  resourceOf,
  type Connection,
  type Resource,
} from '../../cluster/kube';
import { hasEnded, type Pod } from '../../core/base';
import type { Rule } from '../support/cluster';
import { startRelay } from '../support/cluster-relay';
import { describeCluster } from '../support/cluster-vitest';
import { apps, CRASHING, dependentPods, Fixture, intercept, SCRATCH, until, UNTIL_TOLD } from './fixture';

const timeout = 400_000;
const rule = (resource: string, ...verbs: string[]): Rule => ({ apiGroups: [''], resources: [resource], verbs });
const outcomes = ({ pods }: DrainResult) => Object.fromEntries(pods.map(({ name, outcome }) => [name, outcome]));

describeCluster('a drain', { nodes: 'exclusive' }, (cluster) => {
  let admin: Connection;
  beforeAll(() => void (admin = cluster().connect()));
  const release = () => Promise.all(['node-1', 'node-2'].map((node) => uncordon(admin, node)));
  const isCordoned = async (node: string) => !!(await get<Node>(admin, nodeTarget(node))).spec.unschedulable;

  async function open({ onTestFinished }: TestContext, node?: string): Promise<Fixture> {
    const fixture = await Fixture.open(cluster(), admin, node);
    onTestFinished(() => fixture.close());
    return fixture;
  }

  function start(fixture: Fixture, options: Partial<DrainOptions> = {}, connection = admin, nodes = ['node-1']) {
    const stop = new AbortController();
    let state: DrainState | undefined;
    const done = drain(connection, nodes, fixture.options(options), {
      signal: stop.signal,
      onProgress: (now) => (state = now),
    });
    const sees = (name: string, blocker: RegExp): Promise<PodReport> =>
      until(`${name} to show ${blocker}`, () =>
        state?.pods.find((pod) => pod.name.startsWith(name) && blocker.test(pod.blocker ?? '')),
      ).catch((error) => Promise.reject(new Error(`${error.message} Last seen: ${JSON.stringify(state)}`)));
    return { done, sees, state: () => state, cancel: () => (stop.abort(), done) };
  }

  async function plan(fixture: Fixture, options: Partial<DrainOptions> = {}, nodes = ['node-1']) {
    const [snapshot] = await snapshotNodes(
      { connection: admin, signal: new AbortController().signal },
      nodes,
      fixture.selector,
    );
    const { pods, warnings } = planDrain(snapshot!, fixture.options(options));
    return { pods, warnings, of: (name: string) => pods.find((pod) => pod.name.startsWith(name))! };
  }

  /** A user who may neither cordon nor read runs. */
  async function mereEvictor(fixture: Fixture): Promise<Connection> {
    const rights = [rule('nodes', 'get'), rule('pods', 'get', 'list'), rule('pods/eviction', 'create')];
    return cluster().connect(await cluster().user(fixture.namespace, [], rights));
  }

  /** One Ready pod, `held`, that its budget never lets go. */
  async function heldPod(fixture: Fixture): Promise<Pod> {
    const pod = await fixture.pod('held');
    await until('held', async () => (await fixture.started(1)).some(({ metadata }) => metadata.name === 'held'));
    await fixture.budget('guard', 'held', { minAvailable: 1 });
    return pod;
  }

  describe('that changes which nodes are cordoned', { timeout }, () => {
    afterEach(release);

    it('is planned as kubectl plans it, under each pair of flags', async (context) => {
      const { expect } = context;
      const fixture = await open(context);
      const once = { script: 'true', spec: { ...SCRATCH, restartPolicy: 'Never' } };
      const slow = { owner: null, script: 'sleep 9999', spec: { terminationGracePeriodSeconds: 999 } };
      await Promise.all([
        fixture.workload('daemonsets', 'daemon', undefined, { spec: SCRATCH }),
        fixture.workload('deployments', 'web', 1, { node: 'node-1' }),
        fixture.workload('statefulsets', 'cache', 1, { node: 'node-1', spec: SCRATCH }),
        fixture.pod('bare', { owner: null }),
        fixture.pod('bare-scratch', { owner: null, spec: SCRATCH }),
        fixture.pod('in-memory', { spec: { volumes: [{ name: 'ram', emptyDir: { medium: 'Memory' } }] } }),
        fixture.pod('host-path', { spec: { volumes: [{ name: 'logs', hostPath: { path: '/var/log' } }] } }),
        fixture.pod('succeeded', { ...once, owner: null }),
        fixture.pod('failed', { ...once, script: 'false' }),
        fixture.pod('pending', {
          owner: null,
          spec: { containers: [{ name: 'main', image: 'absent', imagePullPolicy: 'Never' }] },
        }),
        fixture.pod('terminating', slow),
        fixture.pod('orphan', slow),
        // The kubelet deletes a mirror that has no static pod, so this one is held.
        fixture.pod('mirror', {
          owner: null,
          metadata: { annotations: { 'kubernetes.io/config.mirror': 'x' }, finalizers: ['example.com/hold'] },
        }),
      ]);
      await fixture.started(12);
      // A pod that finished between our plan and kubectl's would be judged in two states.
      await until('two pods to finish', async () => {
        const ended = (await fixture.pods()).filter(hasEnded).map(({ metadata }) => metadata.name);
        return ended.includes('succeeded') && ended.includes('failed');
      });
      await fixture.remove(PODS, 'terminating');
      const ghost = { apiVersion: 'apps/v1', kind: 'DaemonSet', name: 'ghost', uid: 'gone', controller: true };
      await fixture.change(PODS, 'orphan', { metadata: { ownerReferences: [ghost] } });
      await until('the orphan to be collected', async () => !(await fixture.names()).includes('orphan'));

      const snapshot = await fixture.names();
      for (const [force, deleteEmptyDirData] of [
        [false, false],
        [true, false],
        [false, true],
        [true, true],
      ] as const) {
        const flags = [`--force=${force}`, `--delete-emptydir-data=${deleteEmptyDirData}`, '--ignore-daemonsets'];
        const { pods } = await plan(fixture, { force, deleteEmptyDirData });
        const ours = (action: string) => pods.flatMap((pod) => (pod.action === action ? pod.name : [])).sort();
        const dryRun = (selector: string) =>
          cluster().kubectl(['drain', 'node-1', '--dry-run=client', `--pod-selector=${selector}`, ...flags]);
        const namedIn = (lines: string[]) =>
          lines.flatMap((line) => line.match(/(?<=drain-\w+\/)[\w-]+/g) ?? []).sort();

        const refusal = await dryRun(fixture.selector).then(
          () => '',
          (error) => error.stderr as string,
        );
        const blocked = [...new Set(namedIn(refusal.split('\n').filter((line) => line.startsWith('cannot delete'))))];
        expect(ours('block'), flags.join(' ')).toEqual(blocked);
        // kubectl names what it would evict only when nothing blocks.
        const passed = await dryRun(
          `${fixture.selector},app notin (${[...blocked, 'none'].map((name) => name.replace(/-0$/, ''))})`,
        );
        expect(ours('evict'), flags.join(' ')).toEqual(
          namedIn(passed.split('\n').filter((line) => line.startsWith('evicting'))),
        );
        expect(ours('skip')).toEqual([expect.stringMatching(/^daemon-/), 'mirror']);
        expect(pods.every(({ reasons }) => reasons.length > 0)).toBe(true);
      }

      const { of } = await plan(fixture);
      expect(of('bare-scratch').reasons).toEqual([
        expect.stringContaining('emptyDir "scratch"'),
        expect.stringContaining('no controller'),
      ]);
      expect(of('orphan')).toMatchObject({ action: 'block', needs: ['force'] });

      const result = await start(fixture).done;
      expect(result).toMatchObject({ drained: false, ending: 'blocked', cordoned: [] });
      expect(await isCordoned('node-1')).toBe(false);
      expect(await fixture.names()).toEqual(snapshot);
    });

    it('moves a Deployment under its budget, and touches no pod on another node', async (context) => {
      const { expect } = context;
      const fixture = await open(context);
      await fixture.workload('deployments', 'web', 3);
      await fixture.workload('daemonsets', 'daemon');
      await fixture.pod('bystander', { node: 'node-2' });
      const before = await fixture.started(6);
      await fixture.budget('web', 'web', { maxUnavailable: 1 });
      expect((await plan(fixture)).of('web').refusal).toEqual({
        outlook: 'opens',
        reason: expect.stringContaining('lets 1 of these 3'),
      });

      const both = await plan(fixture, {}, ['node-1', 'node-2']);
      expect(both.warnings).toContainEqual(expect.stringContaining('No other node is schedulable'));
      expect(both.of('web').refusal).toEqual({
        outlook: 'stuck',
        reason: expect.stringContaining('Uncordon or add a node'),
      });

      const result = await start(fixture).done;
      expect(result.summary).toMatch(/^Drained node-1: 3 pods evicted, 1 skipped. .*node-1 is still cordoned.$/);
      const after = await fixture.pods();
      const on = (pods: Pod[], node: string) =>
        pods.flatMap(({ spec, metadata }) => (spec.nodeName === node ? metadata.name : []));
      expect(on(after, 'node-1')).toEqual([expect.stringMatching(/^daemon-/)]);
      expect(await fixture.names()).toEqual(expect.arrayContaining(on(before, 'node-2')));
    });

    it('cordons several nodes first, stops at one that does not empty, and can be run again', async (context) => {
      const { expect } = context;
      const fixture = await open(context);
      await fixture.pod('second', { node: 'node-2' });
      await heldPod(fixture);
      const nodes = ['node-1', 'node-2'];
      const first = start(fixture, {}, admin, nodes);
      await first.sees('held', /will not open/);
      expect(await isCordoned('node-2')).toBe(true);

      await uncordon(admin, 'node-1');
      expect(await first.done).toMatchObject({ drained: false, ending: 'uncordoned', cordoned: ['node-2'] });
      expect(await fixture.names()).toEqual(['held', 'second']);

      await fixture.remove(DISRUPTION_BUDGETS, 'guard');
      expect(await start(fixture, {}, admin, nodes).done).toMatchObject({ drained: true, emptied: nodes });
      expect(await fixture.pods()).toEqual([]);
    });

    /** A run with no working pod, that its assistant ties to node-1. */
    async function tiedRun(fixture: Fixture, name: string): Promise<void> {
      await fixture.run('PipelineRun', name, {}, { conditions: [{ type: 'Succeeded', status: 'Unknown' }] });
      await fixture.assistant(name);
      await until('its assistant', async () => (await fixture.names()).includes(`assistant-${name}-0`));
    }
    async function end(fixture: Fixture, name: string): Promise<void> {
      await fixture.setStatus('PipelineRun', name, {
        conditions: [{ type: 'Succeeded', status: 'True', reason: 'Succeeded' }],
      });
      await fixture.remove(apps('statefulsets'), `assistant-${name}`);
    }
    const nodeSpec = async () => (await get<Node>(admin, nodeTarget('node-1'))).spec;
    const isSteering = async () => !!(await nodeSpec()).taints?.some(({ key }) => key === WAITING_TAINT.key);

    it('leaves the node as it was when the wait for a tied run is cancelled, out of time or not allowed', async (context) => {
      const { expect } = context;
      const fixture = await open(context);
      await Promise.all([tiedRun(fixture, 'release'), fixture.pod('other')]);
      const { cancel } = start(fixture);
      await until('the taint', isSteering);
      expect((await cancel()).summary).toBe(
        'The drain of node-1 was cancelled while it waited for PipelineRun "release". Nothing was cordoned or evicted.',
      );
      expect(await start(fixture, { timeoutSeconds: 2 }).done).toMatchObject({ ending: 'timeout', cordoned: [] });
      await expect(start(fixture, {}, await mereEvictor(fixture)).done).rejects.toThrow(/You may not patch nodes/);
      const cordoner = await cluster().user(
        fixture.namespace,
        [],
        [rule('nodes', 'get', 'patch'), rule('pods', 'list')],
      );
      expect((await start(fixture, { pipelinePods: 'stop' }, cluster().connect(cordoner)).done).summary).toContain(
        'because PipelineRun "release" could not be stopped. Nothing was cordoned or evicted.',
      );
      expect([await isSteering(), await isCordoned('node-1')]).toEqual([false, false]);
      expect(await fixture.names()).toEqual(['assistant-release-0', 'other']);
    });

    it('stops a tied run before the cordon, and lifts the cordon again for one that came just before it', async (context) => {
      const { expect } = context;
      const fixture = await open(context);
      await tiedRun(fixture, 'early');
      const shown = new Set([`PipelineRun/${fixture.namespace}/early`]);
      let hasCome = false;
      const connection = intercept(admin, async (_target, { body }, send) => {
        if (!hasCome && JSON.stringify(body ?? '').includes('"unschedulable":true')) {
          await tiedRun(fixture, 'late');
          hasCome = true;
        }
        return send();
      });
      const { done, state } = start(fixture, { pipelinePods: 'stop', shown }, connection);
      await until('the stop', () => state()?.runs[0]?.stage === 'stopping');
      expect(await isCordoned('node-1')).toBe(false);
      await end(fixture, 'early');
      await until('the late run', async () => state()?.runs[1]?.stage === 'waiting' && !(await isCordoned('node-1')));
      await end(fixture, 'late');
      expect(await done).toMatchObject({
        drained: true,
        runs: [
          { name: 'early', stopped: true, reasons: ['It has ended: Succeeded.'] },
          { name: 'late', stopped: false, stage: 'released' },
        ],
      });
      expect([await isSteering(), await isCordoned('node-1')]).toEqual([false, true]);
    });

    it('evicts nothing if it may not cordon', async (context) => {
      const fixture = await open(context);
      await fixture.pod('stays');
      const connection = await mereEvictor(fixture);
      await context
        .expect(start(fixture, {}, connection).done)
        .rejects.toThrow(/nothing was evicted. You may not patch nodes/);
      context.expect(await fixture.names()).toEqual(['stays']);
    });

    it('says that a node may be cordoned when the answer is lost', async (context) => {
      const fixture = await open(context);
      await fixture.pod('stays');
      const relay = await startRelay(cluster().port);
      context.onTestFinished(relay.close);
      const connection = intercept(cluster().connect(cluster().through(relay.server)), (_target, { method }, send) => {
        if (method === 'PATCH') relay.cut();
        return send();
      });
      const { ending, summary } = await start(fixture, {}, connection).done;
      context.expect(ending).toBe('failed');
      context.expect(summary).toMatch(/nothing was evicted. Cannot reach .* node-1 may be cordoned.$/);
      context.expect(await fixture.names()).toEqual(['stays']);
    });
  });

  // These share one cordoned node, and each drains only its own pods.
  describe.concurrent('of a cordoned node', { timeout }, () => {
    beforeAll(() => cordon(admin, 'node-1').then(() => undefined));
    afterAll(release);

    // First and on the other node, so that the tests which mostly wait run beside it.
    it('frees 100 refused pods by evicting the ones listed after them', async (context) => {
      const { expect } = context;
      const fixture = await open(context, 'node-2');
      const operator = await dependentPods(fixture, 100, 2);
      const { done, state } = start(fixture, { timeoutSeconds: 300 }, admin, ['node-2']);
      await until('every refusal', () => state()?.pods.filter(({ stage }) => stage === 'refused').length === 100);
      await operator();
      const result = await done;
      expect(result.drained).toBe(true);
      expect(result.pods.map(({ name }) => name[0]).join('')).toBe(`${'a'.repeat(100)}zz`);
      expect(await fixture.pods()).toEqual([]);
    });

    it('waits for a pipeline pod and for its result, while the rest leave', async (context) => {
      const { expect } = context;
      const fixture = await open(context);
      await Promise.all([fixture.pipeline('release'), fixture.pod('other')]);
      await fixture.started(2);
      expect((await plan(fixture)).of('release')).toMatchObject({
        action: 'wait',
        reasons: [
          expect.stringMatching(/PipelineRun "release", and has at most (2\d|30)m left/),
          'If evicted, it is retried from its start (1 more attempt allowed).',
          expect.anything(),
        ],
      });

      const { done, sees } = start(fixture);
      await sees('release', /still working for PipelineRun "release", for at most/);
      await until('the other pod to go', async () => (await fixture.pods()).length === 1);
      await fixture.finish('release-build-pod');
      await sees('release', /has yet to record its result/);
      expect(await fixture.names()).toEqual(['release-build-pod']);

      await fixture.setStatus('TaskRun', 'release-build', { conditions: [{ type: 'Succeeded', status: 'True' }] });
      expect(outcomes(await done)).toEqual({ other: 'evicted', 'release-build-pod': 'evicted' });
    });

    it('gives the engine time when it may not read the run, and does not evict a pod whose run it may not stop', async (context) => {
      const { expect } = context;
      const fixture = await open(context);
      await fixture.pipeline('secret');
      await fixture.started(1);
      const connection = await mereEvictor(fixture);
      const { pods } = await start(fixture, { pipelinePods: 'stop' }, connection).done;
      expect(pods).toMatchObject([
        { outcome: 'remaining', blocker: expect.stringMatching(/could not be stopped. You may not/) },
      ]);

      const { done, sees } = start(fixture, {}, connection);
      await sees('secret', /still working/);
      await fixture.finish('secret-build-pod');
      await sees('secret', /has yet to record/);
      expect(outcomes(await done)).toEqual({ 'secret-build-pod': 'evicted' });
    });

    it('leaves a finished pod whose result is never recorded', async (context) => {
      const fixture = await open(context);
      await fixture.pipeline('orphaned', { script: 'true' });
      await until('the pod to finish', async () => (await fixture.pods())[0]?.status?.phase === 'Succeeded');
      const result = await start(fixture).done;
      context.expect(result).toMatchObject({ drained: true, pods: [{ outcome: 'skipped' }] });
      context.expect(result.pods[0]!.blocker).toContain('has not recorded its result');
      context.expect(await fixture.names()).toEqual(['orphaned-build-pod']);
    });

    it('stops runs with cleanup, and lets cleanup that is under way finish', async (context) => {
      const { expect } = context;
      const fixture = await open(context);
      const owner = await fixture.run('Workflow', 'train', {}, { phase: 'Running' });
      const labels = { 'workflows.argoproj.io/workflow': 'train' };
      await fixture.pod('train-step', {
        owner,
        labels,
        script: UNTIL_TOLD,
        spec: { ...SCRATCH, restartPolicy: 'Never' },
      });
      await fixture.pipeline('deploy');
      await fixture.pipeline('tidy', { labels: { 'tekton.dev/memberOf': 'finally' } });
      await fixture.started(3);

      const { done, sees } = start(fixture, { pipelinePods: 'stop' });
      await Promise.all([
        sees('deploy', /was asked to stop/),
        sees('train', /was asked to stop/),
        sees('tidy', /still working/),
      ]);
      const specOf = async (resource: Resource, name: string) =>
        (await admin.json<{ spec: object }>({ resource, namespace: fixture.namespace, name })).spec;
      expect(await specOf(resourceOf('PipelineRun'), 'deploy')).toHaveProperty('status', 'CancelledRunFinally');
      expect(await specOf(resourceOf('Workflow'), 'train')).toHaveProperty('shutdown', 'Stop');
      expect(await specOf(resourceOf('PipelineRun'), 'tidy')).not.toHaveProperty('status');
      expect(await fixture.names()).toHaveLength(3);

      await Promise.all([
        fixture.remove(PODS, 'deploy-build-pod'),
        fixture.remove(PODS, 'tidy-build-pod'),
        fixture.finish('train-step'),
      ]);
      expect((await done).summary).toMatch(
        /^Drained .* It asked \w+ "(deploy|train)" and \w+ "(deploy|train)" to stop/,
      );
    });

    it('evicts pipeline pods when told to, with no other yes', async (context) => {
      const fixture = await open(context);
      await fixture.pipeline('nightly');
      await fixture.started(1);
      context
        .expect(outcomes(await start(fixture, { pipelinePods: 'evict' }).done))
        .toEqual({ 'nightly-build-pod': 'evicted' });
    });

    it('names each budget that waiting will not open, as the server then confirms', async (context) => {
      const { expect } = context;
      const fixture = await open(context);
      const workflow = await fixture.run('Workflow', 'flow', {}, { phase: 'Running' });
      const cases: Record<string, [object, RegExp]> = {
        lone: [{ minAvailable: 1 }, /needs 1 healthy pod and covers only 1. Scale/],
        total: [{ minAvailable: '100%' }, /minAvailable is 100%/],
        none: [{ maxUnavailable: 0 }, /maxUnavailable is 0/],
        unowned: [{ maxUnavailable: 1 }, /counts only pods that have a controller/],
        unscalable: [{ maxUnavailable: 1 }, /cannot compute it .* whole number as minAvailable/],
        blank: [{}, /sets neither/],
        twice: [{ minAvailable: 0 }, /"again" and "twice" .* more than one budget/],
        crashing: [{ minAvailable: 0 }, /protects unready pods too.* AlwaysAllow/],
      };
      for (const app of [...Object.keys(cases), 'lenient', 'slack']) {
        await fixture.pod(app, {
          ...(/crashing|lenient/.test(app) && CRASHING),
          owner: app === 'unscalable' ? workflow : null,
        });
      }
      await until('the pods to start or to crash', async () =>
        (await fixture.pods()).every(({ metadata, status }) => {
          const { ready, restartCount } = (status?.containerStatuses?.[0] ?? {}) as {
            ready?: boolean;
            restartCount?: number;
          };
          return /crashing|lenient/.test(metadata.name) ? !ready && restartCount! > 0 : ready;
        }),
      );
      await Promise.all([
        ...Object.entries(cases).map(([app, [spec]]) => fixture.budget(app, app, spec)),
        fixture.budget('again', 'twice', { minAvailable: 0 }),
        fixture.budget('lenient', 'lenient', { minAvailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow' }),
        fixture.budget('slack', 'slack', { minAvailable: 0 }),
      ]);

      const options = { force: true, pipelinePods: 'evict' } as const;
      // While it is starting up again, a crashing pod cannot be told from one that is about to be Ready.
      let { of } = await plan(fixture, options);
      await until('the crashing pod to be between starts', async () => {
        ({ of } = await plan(fixture, options));
        return of('crashing').refusal?.outlook === 'stuck';
      });
      for (const [app, [, reason]] of Object.entries(cases)) {
        expect(of(app), app).toMatchObject({
          action: 'evict',
          refusal: { outlook: 'stuck', reason: expect.stringMatching(reason) },
        });
      }
      expect([of('lenient').refusal, of('slack').refusal]).toEqual([undefined, undefined]);

      const { sees, cancel } = start(fixture, options);
      await Promise.all(Object.entries(cases).map(([app, [, reason]]) => sees(app, reason)));
      await until('the free pods to go', async () => (await fixture.pods()).length === 8);
      await fixture.remove(DISRUPTION_BUDGETS, 'again');
      await until('the pod with one budget left to go', async () => (await fixture.pods()).length === 7);
      const { summary } = await cancel();
      expect(summary).toMatch(
        /^The drain of node-1 was cancelled. \d pods remain: \S+\/blank, .* node-1 is still cordoned.$/,
      );
      expect(await fixture.names()).toEqual(['blank', 'crashing', 'lone', 'none', 'total', 'unowned', 'unscalable']);
    });

    it('sends nothing after Cancel', async (context) => {
      const fixture = await open(context);
      await heldPod(fixture);
      let calls = 0;
      const { sees, cancel } = start(
        fixture,
        {},
        intercept(admin, (_target, _call, send) => (calls++, send())),
      );
      await sees('held', /will not open/);
      context.expect(await cancel()).toMatchObject({ drained: false, ending: 'cancelled' });
      const sent = calls;
      await fixture.remove(DISRUPTION_BUDGETS, 'guard');
      await sleep(3000);
      context.expect(calls).toBe(sent);
      context.expect(await fixture.names()).toEqual(['held']);
    });

    it('spares a replacement of the same name on another node', async (context) => {
      const { expect } = context;
      const fixture = await open(context);
      await fixture.pod('db-0');
      let replacement: Pod | undefined;
      let answer: unknown;
      // The swap happens while the eviction is on its way, where only the server's check of the uid can help.
      const connection = intercept(admin, async (target, call, send) => {
        if (target.subresource !== 'eviction') return send();
        await fixture.remove(PODS, 'db-0', { gracePeriodSeconds: 0 });
        replacement = await fixture.pod('db-0', { node: 'node-2' });
        answer = await admin.json(target, { ...call, signal: undefined }).catch((error) => error.status);
        return send();
      });
      expect(outcomes(await start(fixture, {}, connection).done)).toEqual({ 'db-0': 'evicted' });
      expect(await until('the answer', () => answer)).toBe(409);
      expect((await fixture.pods()).map(({ metadata }) => [metadata.uid, metadata.deletionTimestamp])).toEqual([
        [replacement!.metadata.uid, undefined],
      ]);
    });

    it('waits for a finalizer, and evicts a pod that arrives meanwhile but not one that needs a yes', async (context) => {
      const { expect } = context;
      const fixture = await open(context);
      const { metadata } = await fixture.pod('clingy', { metadata: { finalizers: ['example.com/hold'] } });
      const { done, sees } = start(fixture, { force: true, shown: new Set([metadata.uid]) });
      await sees('clingy', /finalizer example.com\/hold/);
      await Promise.all([fixture.pod('late'), fixture.pod('late-bare', { owner: null })]);
      await fixture.change(PODS, 'clingy', { metadata: { finalizers: null } });
      const result = await done;
      expect(outcomes(result)).toEqual({ clingy: 'evicted', late: 'evicted', 'late-bare': 'remaining' });
      expect(result).toMatchObject({ drained: false, ending: 'held' });
      expect(await fixture.names()).toEqual(['late-bare']);
    });

    it('can leave behind a pod that is long overdue, and can shorten a grace period', async (context) => {
      const fixture = await open(context);
      const deaf = { script: 'sleep 9999', spec: { terminationGracePeriodSeconds: 999 } };
      await Promise.all([
        fixture.pod('clingy', { metadata: { finalizers: ['example.com/hold'] } }),
        fixture.pod('deaf', deaf),
      ]);
      await fixture.started(2);
      const result = await start(fixture, { gracePeriodSeconds: 1, skipWaitForDeleteSeconds: 10 }).done;
      context.expect(result.drained).toBe(true);
      context.expect(outcomes(result).clingy).toBe('skipped');
      await until('the deaf pod to go', async () => (await fixture.pods()).length === 1);
    });

    it('gives up on a workload that keeps coming back', async (context) => {
      const fixture = await open(context);
      await fixture.workload('deployments', 'pinned', 1, { node: 'node-1' });
      await fixture.started(1);
      const { ending, pods } = await start(fixture).done;
      context.expect(ending).toBe('held');
      context.expect(pods.map(({ outcome }) => outcome)).toEqual(['evicted', 'evicted', 'remaining']);
      context.expect(pods[2]!.blocker).toContain('despite the cordon');
    });

    it('waits out a namespace that is being deleted', async (context) => {
      const fixture = await open(context);
      await fixture.pod('doomed');
      let cause: string | undefined;
      const connection = intercept(admin, async (target, call, send) => {
        if (target.subresource === 'eviction' && !cause) {
          await admin.json({ resource: core('namespaces'), name: fixture.namespace }, { method: 'DELETE' });
          const probe = () => admin.json(target, { ...call, signal: undefined, query: { dryRun: 'All' } });
          cause = await until('a refusal', () =>
            probe().then(
              () => '',
              (error) => error.body.details.causes[0].reason,
            ),
          );
        }
        return send();
      });
      context.expect((await start(fixture, {}, connection).done).drained).toBe(true);
      context.expect(cause).toBe('NamespaceTerminating');
      context.expect(await fixture.pods()).toEqual([]);
    });

    it("needs no more rights than kubectl's, and names a right that it lacks", async (context) => {
      const { expect } = context;
      const fixture = await open(context);
      await heldPod(fixture);
      const reads = [rule('nodes', 'get', 'patch'), rule('pods', 'list')];
      const as = async (...rules: Rule[]) => cluster().connect(await cluster().user(fixture.namespace, rules, reads));

      const refused = await start(fixture, {}, await as()).done;
      expect(refused).toMatchObject({ drained: false, ending: 'held' });
      expect(refused.pods[0]!.blocker).toContain(
        `You may not create pods/eviction in namespace "${fixture.namespace}"`,
      );

      const { done, sees } = start(fixture, {}, await as(rule('pods/eviction', 'create')));
      await sees('held', /^The disruption budget guard needs 1 healthy pods/);
      await fixture.remove(DISRUPTION_BUDGETS, 'guard');
      expect(outcomes(await done)).toEqual({ held: 'evicted' });
    });

    it('says that it is stale while the connection is cut, then carries on', async (context) => {
      const fixture = await open(context);
      await heldPod(fixture);
      const relay = await startRelay(cluster().port);
      context.onTestFinished(relay.close);
      const { done, sees, state } = start(fixture, {}, cluster().connect(cluster().through(relay.server)));
      await sees('held', /will not open/);
      relay.cut();
      context.expect(await until('the drain to notice', () => state()?.stale)).toContain('Cannot reach context');
      await Promise.all([fixture.remove(DISRUPTION_BUDGETS, 'guard'), fixture.pod('unheard')]);
      await sees('held', /Cannot reach context/);
      relay.restore();
      context.expect(outcomes(await done)).toEqual({ held: 'evicted', unheard: 'evicted' });
    });
  });

  describe('of a node with no kubelet', () => {
    const spare = ['spare'];
    const finished = (ago: number) => {
      const state = { terminated: { exitCode: 0, finishedAt: new Date(Date.now() - ago).toISOString() } };
      return { phase: 'Succeeded', containerStatuses: [{ name: 'main', state }] };
    };
    beforeEach(() => create(admin, { resource: NODES }, { metadata: { name: 'spare' } }).then(() => undefined));
    afterEach(() => admin.json(nodeTarget('spare'), { method: 'DELETE' }));

    it('is cancelled at once while a pod stays Terminating, and finishes with no grace period', async (context) => {
      const { expect } = context;
      const fixture = await open(context, 'spare');
      await fixture.pod('stays');
      const first = start(fixture, {}, admin, spare);
      await first.sees('stays', /terminating, but the node is not Ready/);
      const cancelledAt = Date.now();
      expect(outcomes(await first.cancel())).toEqual({ stays: 'remaining' });
      expect(Date.now() - cancelledAt).toBeLessThan(1000);
      expect(outcomes(await start(fixture, { gracePeriodSeconds: 0 }, admin, spare).done)).toEqual({
        stays: 'evicted',
      });
    });

    it('honours Retry-After, and is not kept past its time limit by it', async (context) => {
      const { expect } = context;
      const fixture = await open(context, 'spare');
      await fixture.pod('held');
      await fixture.setPodStatus('held', { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] });
      // A ConfigMap has no scale, so this budget is never computed, and each refusal asks for ten seconds.
      await fixture.budget('guard', 'held', { maxUnavailable: 1 });
      const asked: unknown[] = [];
      const connection = intercept(admin, (target, _call, send) =>
        send().catch((error) => {
          if (target.subresource === 'eviction') asked.push(error.retryAfterSeconds);
          throw error;
        }),
      );
      const due = Date.now() + 5000;
      const result = await start(fixture, { timeoutSeconds: 5 }, connection, spare).done;
      expect(Date.now() - due).toBeLessThan(1000);
      expect(asked).toEqual([10]);
      expect(result).toMatchObject({ drained: false, ending: 'timeout', cordoned: spare });
      expect(result.summary).toContain('time limit of 5s. 1 pod remains');
      expect(result.pods[0]).toMatchObject({
        outcome: 'remaining',
        stuck: true,
        blocker: expect.stringContaining('"guard"'),
      });
    });

    const READY = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
    const ENDED = { conditions: [{ type: 'Succeeded', status: 'False', reason: 'Failed' }] };

    it("evicts an engine's controller after every node, once the run has recorded the pod that went", async (context) => {
      const { expect } = context;
      const fixture = await open(context, 'spare');
      await create(admin, { resource: NODES }, { metadata: { name: 'spare-2' } });
      context.onTestFinished(() => admin.json<void>(nodeTarget('spare-2'), { method: 'DELETE' }));
      const labels = { 'app.kubernetes.io/part-of': 'tekton-pipelines', 'app.kubernetes.io/component': 'controller' };
      await fixture.pod('controller', { labels });
      await fixture.setPodStatus('controller', READY);
      await fixture.pipeline('nightly', { node: 'spare-2' });
      const [options, nodes] = [{ pipelinePods: 'evict', gracePeriodSeconds: 0 } as const, ['spare', 'spare-2']];
      expect((await plan(fixture, options, nodes)).of('controller').reasons[0]).toContain('It leaves last');

      const { done, sees } = start(fixture, options, admin, nodes);
      await sees('controller', /stays until the end of nightly-build-pod in PipelineRun "nightly" has been recorded/);
      expect(await fixture.names()).toEqual(['controller']);
      await fixture.setStatus('TaskRun', 'nightly-build', ENDED);
      expect(await done).toMatchObject({ drained: true, emptied: ['spare-2', 'spare'] });
      expect(await fixture.names()).toEqual([]);
    });

    it('says what its selector has left', async (context) => {
      const fixture = await open(context, 'spare');
      await fixture.pod('stays');
      const { summary } = await start(fixture, { podSelector: 'app=typo' }, admin, spare).done;
      context.expect(summary).toContain('0 pods evicted, 0 skipped. The selector left 1 other pod in place.');
    });

    it('holds back a pod that has only just finished, when it may not read the run', async (context) => {
      const fixture = await open(context, 'spare');
      await Promise.all([fixture.pipeline('old'), fixture.pipeline('new')]);
      const connection = await mereEvictor(fixture);
      await fixture.setPodStatus('old-build-pod', finished(60_000));
      await fixture.setPodStatus('new-build-pod', finished(0));
      await cordon(admin, 'spare');
      const { sees, state, cancel } = start(fixture, {}, connection, spare);
      await sees('new', /has yet to record/);
      await until('the old pod to go', () => state()?.pods.some(({ stage }) => stage === 'gone'));
      context.expect(outcomes(await cancel())).toEqual({ 'new-build-pod': 'remaining', 'old-build-pod': 'evicted' });
    });

    it('says that the node may be cordoned when the server fails after the write', async (context) => {
      const connection = intercept(admin, async (_target, { method }, send) => {
        const answer = await send();
        if (method === 'PATCH') throw new ClusterError('refused', 'The request timed out.', 504);
        return answer;
      });
      const result = await start(await open(context, 'spare'), {}, connection, spare).done;
      context.expect(result).toMatchObject({ ending: 'failed', cordoned: spare });
    });
  });
});
