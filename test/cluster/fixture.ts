// Puts pods on the test cluster's nodes for the drain tests and the benchmark. Everything in a fixture has its label, and
// a drain selects by that, so that it leaves the pods of other tests alone.
import { setTimeout as sleep } from 'node:timers/promises';
import { DISRUPTION_BUDGETS, isReady, type DisruptionBudget } from '../../cluster/drain/objects';
import type { DrainOptions } from '../../cluster/drain';
import {
  core,
  create,
  find,
  list,
  patch,
  PODS,
  resourceOf,
  type Call,
  type Connection,
  type Resource,
  type Target,
} from '../../cluster/kube';
import { hasEnded, type KubeObject, type Pod } from '../../core/base';
import { IMAGE, type TestCluster } from '../support/cluster';

export const apps = (plural: string): Resource => ({ group: 'apps', version: 'v1', plural });

export interface PodShape {
  /** null leaves it to the scheduler. */
  node?: string | null;
  labels?: Record<string, string>;
  /** By default a ConfigMap, which makes the pod managed without ever replacing it. */
  owner?: KubeObject | null;
  script?: string;
  metadata?: object;
  spec?: object;
}

export const SCRATCH = { volumes: [{ name: 'scratch', emptyDir: {} }] };
/** Never Ready, not even in the moment for which it runs. */
export const CRASHING: PodShape = {
  spec: {
    containers: [{ name: 'main', image: IMAGE, command: ['false'], readinessProbe: { tcpSocket: { port: 1 } } }],
  },
};
/** Ends when `Fixture.finish` says so. */
export const UNTIL_TOLD = 'trap exit TERM; until [ -e /tmp/done ]; do sleep 0.3; done';

/** Asks until the answer is truthy, and returns it. */
export async function until<T>(what: string, ask: () => T | Promise<T>, seconds = 120): Promise<NonNullable<T>> {
  for (const end = Date.now() + seconds * 1000; Date.now() < end; await sleep(200)) {
    const answer = await ask();
    if (answer) return answer;
  }
  throw new Error(`Timed out waiting for ${what}.`);
}

/** The same connection, with `around` wrapped about each JSON call. */
export function intercept(
  connection: Connection,
  around: (target: Target, call: Call, send: () => Promise<unknown>) => unknown,
) {
  const json = (target: Target, call: Call = {}) => around(target, call, () => connection.json(target, call));
  return Object.assign(Object.create(connection) as Connection, { json });
}

export class Fixture {
  private anchor!: KubeObject;

  private constructor(
    private readonly cluster: TestCluster,
    private readonly connection: Connection,
    readonly namespace: string,
    private readonly node: string,
  ) {}

  static async open(cluster: TestCluster, connection: Connection, node = 'node-1', prefix = 'drain'): Promise<Fixture> {
    const { metadata } = await create<KubeObject>(
      connection,
      { resource: core('namespaces') },
      { metadata: { generateName: `${prefix}-` } },
    );
    const fixture = new Fixture(cluster, connection, metadata.name, node);
    const account = { resource: core('serviceaccounts'), namespace: fixture.namespace, name: 'default' };
    await until('the service account', () => find(connection, account));
    fixture.anchor = await fixture.add(core('configmaps'), { metadata: { name: 'anchor' } });
    return fixture;
  }

  get selector(): string {
    return `fixture=${this.namespace}`;
  }

  options(chosen: Partial<DrainOptions> = {}): DrainOptions {
    const defaults = { force: false, deleteEmptyDirData: false, pipelinePods: 'wait', timeoutSeconds: 100 } as const;
    return { ...defaults, podSelector: this.selector, ...chosen };
  }

  add<T extends KubeObject>(resource: Resource, body: object): Promise<T> {
    return create<T>(this.connection, { resource, namespace: this.namespace }, body);
  }

  template({ node = this.node, labels, script, metadata, spec }: PodShape = {}): { metadata: object; spec: object } {
    const command = ['sh', '-c', script ?? 'trap exit TERM; sleep 9999 & wait'];
    return {
      metadata: { labels: { fixture: this.namespace, ...labels }, ...metadata },
      spec: {
        nodeName: node ?? undefined,
        // Without a network or a token of its own, a pod starts in half the time.
        hostNetwork: true,
        automountServiceAccountToken: false,
        terminationGracePeriodSeconds: 2,
        containers: [{ name: 'main', image: IMAGE, command }],
        ...spec,
      },
    };
  }

  /** It is labelled `app=NAME`, unless the shape says otherwise. */
  pod(name: string, shape: PodShape = {}): Promise<Pod> {
    const { owner = this.anchor } = shape;
    const { metadata, spec } = this.template({ ...shape, labels: { app: name, ...shape.labels } });
    const ownerReferences = owner
      ? [
          {
            apiVersion: owner.apiVersion,
            kind: owner.kind,
            name: owner.metadata.name,
            uid: owner.metadata.uid,
            controller: true,
          },
        ]
      : undefined;
    return this.add<Pod>(PODS, { metadata: { name, ownerReferences, ...metadata }, spec });
  }

  /** Its pods are labelled `app=NAME`, and prefer the fixture's node. */
  workload(plural: string, name: string, replicas?: number, shape: PodShape = {}): Promise<KubeObject> {
    const preference = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [this.node] }] };
    const affinity = {
      nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference }] },
    };
    // A constraint of its own turns off the scheduler's default spreading.
    const topologySpreadConstraints = [
      { maxSkew: 99, topologyKey: 'kubernetes.io/os', whenUnsatisfiable: 'ScheduleAnyway' },
    ];
    const spec = { affinity, topologySpreadConstraints, ...shape.spec };
    const template = this.template({ node: null, ...shape, labels: { app: name, ...shape.labels }, spec });
    const selector = { matchLabels: { app: name } };
    return this.add(apps(plural), { metadata: { name }, spec: { replicas, selector, template } });
  }

  /** Over the pods labelled `app=APP`. Create it after they are Ready: it resolves once they have been counted. */
  async budget(name: string, app: string, spec: object): Promise<void> {
    await this.add(DISRUPTION_BUDGETS, { metadata: { name }, spec: { selector: { matchLabels: { app } }, ...spec } });
    await until(`the status of budget ${name}`, async () => {
      const { status } = (await find<DisruptionBudget>(this.connection, {
        resource: DISRUPTION_BUDGETS,
        namespace: this.namespace,
        name,
      }))!;
      return status?.observedGeneration || status?.conditions?.length;
    });
  }

  /** No engine runs in the test cluster, so the status is the test's to write. */
  async run(kind: string, name: string, spec: object, status: object): Promise<KubeObject> {
    const resource = resourceOf(kind);
    const apiVersion = `${resource.group}/${resource.version}`;
    const run = await this.add(resource, { apiVersion, kind, metadata: { name }, spec });
    await this.setStatus(kind, name, status);
    return run;
  }

  async setStatus(kind: string, name: string, status: object): Promise<void> {
    const subresource = kind === 'Workflow' ? undefined : 'status';
    await patch(
      this.connection,
      { resource: resourceOf(kind), namespace: this.namespace, name, subresource },
      { status },
    );
  }

  /** A PipelineRun with a budget of an hour, and the pod `RUN-build-pod` of its one task, which has half of that. */
  async pipeline(name: string, shape: PodShape = {}): Promise<Pod> {
    const running = { startTime: new Date().toISOString(), conditions: [{ type: 'Succeeded', status: 'Unknown' }] };
    const taskSpec = { steps: [{ name: 'build', image: IMAGE, script: 'make' }] };
    const pipelineSpec = { tasks: [{ name: 'build', timeout: '30m', retries: 1, taskSpec }] };
    await this.run('PipelineRun', name, { timeouts: { pipeline: '1h' }, pipelineSpec }, running);
    const [task, podName] = [`${name}-build`, `${name}-build-pod`];
    const owner = await this.run('TaskRun', task, { timeout: '30m', retries: 1, taskSpec }, { ...running, podName });
    const labels = { 'tekton.dev/pipelineRun': name, 'tekton.dev/taskRun': task, 'tekton.dev/pipelineTask': 'build' };
    const spec = { ...SCRATCH, restartPolicy: 'Never' };
    return this.pod(podName, { script: UNTIL_TOLD, ...shape, owner, spec, labels: { ...labels, ...shape.labels } });
  }

  /** Ties a run of `pipeline` to the fixture's node, as Tekton's affinity assistant does. */
  assistant(run: string): Promise<KubeObject> {
    const labels = { 'app.kubernetes.io/component': 'affinity-assistant', 'tekton.dev/pipelineRun': run };
    return this.workload('statefulsets', `assistant-${run}`, 1, { node: this.node, labels });
  }

  /** For a node with no kubelet. */
  async setPodStatus(name: string, status: object): Promise<void> {
    await patch(
      this.connection,
      { resource: PODS, namespace: this.namespace, name, subresource: 'status' },
      { status },
    );
  }

  async finish(pod: string): Promise<void> {
    // The container can end before the exec has reported back.
    await this.cluster.kubectl(['exec', '-n', this.namespace, pod, '--', 'touch', '/tmp/done']).catch((error) => {
      if (error.code !== 137) throw error;
    });
  }

  async pods(): Promise<Pod[]> {
    return (await list<Pod>(this.connection, { resource: PODS, namespace: this.namespace })).items;
  }

  /** The pods that are not on their way out. */
  async names(): Promise<string[]> {
    return (await this.pods()).flatMap(({ metadata }) => (metadata.deletionTimestamp ? [] : metadata.name));
  }

  /** Waits until this many pods are Ready or have finished. */
  started(count: number): Promise<Pod[]> {
    const ask = async (): Promise<Pod[] | undefined> => {
      const pods = (await this.pods()).filter((pod) => isReady(pod) || hasEnded(pod));
      if (count > 20) await sleep(800);
      return pods.length >= count ? pods : undefined;
    };
    return until(`${count} pods in ${this.namespace}`, ask, 120 + 2 * count);
  }

  change(resource: Resource, name: string, body: object): Promise<unknown> {
    return patch(this.connection, { resource, namespace: this.namespace, name }, body);
  }

  remove(resource: Resource, name?: string, body?: object): Promise<unknown> {
    return this.connection.json({ resource, namespace: this.namespace, name }, { method: 'DELETE', body });
  }

  async close(): Promise<void> {
    await this.connection
      .json({ resource: core('namespaces'), name: this.namespace }, { method: 'DELETE' })
      .catch((error) => {
        if (error.status !== 404 && error.status !== 409) throw error;
      });
    for (const { metadata } of await this.pods()) {
      if (metadata.finalizers) await this.change(PODS, metadata.name, { metadata: { finalizers: null } });
    }
    await this.remove(PODS, undefined, { gracePeriodSeconds: 0 });
  }
}

/**
 * What a drain that goes in order cannot finish: `refused` pods, first in any list, under a budget that an operator deletes only when
 * the `others` have gone. The result plays that operator.
 */
export async function dependentPods(fixture: Fixture, refused: number, others: number): Promise<() => Promise<void>> {
  const numbered = (count: number, prefix: string): string[] =>
    Array.from({ length: count }, (_, n) => `${prefix}-${n}`);
  for (const name of numbered(refused, 'a-storage')) await fixture.pod(name, { labels: { app: 'storage' } });
  for (const name of numbered(others, 'z-user')) await fixture.pod(name);
  await fixture.started(refused + others);
  await fixture.budget('storage', 'storage', { minAvailable: refused });
  return async () => {
    await until(
      'the other pods to leave',
      async () => !(await fixture.pods()).some((pod) => /^z-/.test(pod.metadata.name)),
    );
    await fixture.remove(DISRUPTION_BUDGETS, 'storage');
  };
}
