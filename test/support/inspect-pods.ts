// Pods in each kind of trouble, for the test cluster. No controller runs there, so they are labelled as one would.
import { IMAGE, type TestCluster } from './cluster';

export const IDLE = 'trap exit TERM; sleep 9999 & wait';
export const BUSY = 'trap exit TERM; while :; do :; done';
export const OVERFLOW = 'dd if=/dev/zero of=/dev/null bs=100M count=1';
/** Fills a buffer, and then blocks on a pipe that nobody reads. */
export const holding = (mib: number): string => `dd if=/dev/zero bs=${mib}M count=1 | sleep 9999`;

export const container = (script: string, limits: object = {}, more: object = {}): object => ({
  name: 'main',
  image: IMAGE,
  command: ['/bin/sh', '-c', script],
  // A small request, so that the pods of several test files fit on the nodes together.
  resources: { limits, requests: { cpu: '1m' } },
  ...more,
});

export const pod = (name: string, containers: object[], spec: object = {}, labels: object = {}): object => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name, labels },
  spec: { restartPolicy: 'Never', terminationGracePeriodSeconds: 1, containers, ...spec },
});

/** A container with nothing in it but `sleep` and these programs. */
export const bare = (name: string, programs: string[]): object =>
  pod(
    name,
    [
      container(
        '',
        { memory: '64Mi' },
        { command: ['sleep', '9999'], volumeMounts: [{ name: 'bin', mountPath: '/bin' }] },
      ),
    ],
    {
      volumes: [{ name: 'bin', emptyDir: {} }],
      initContainers: [
        container(
          `for name in sleep ${programs.join(' ')}; do cp /bin/busybox /out/$name; done`,
          {},
          {
            name: 'copy',
            volumeMounts: [{ name: 'bin', mountPath: '/out' }],
          },
        ),
      ],
    },
  );

export const createAll = (cluster: TestCluster, namespace: string, items: object[]): Promise<string> =>
  cluster.kubectl(['create', '-n', namespace, '--validate=false', '-f', '-'], {
    apiVersion: 'v1',
    kind: 'List',
    items,
  });

export const reach = (cluster: TestCluster, namespace: string, phase: string, ...names: string[]): Promise<string> =>
  cluster.kubectl([
    'wait',
    '-n',
    namespace,
    `--for=jsonpath={.status.phase}=${phase}`,
    '--timeout=120s',
    'pod',
    ...names,
  ]);

export const removeAll = (cluster: TestCluster, namespace: string): Promise<string> =>
  cluster.kubectl(['delete', 'pods', '--all', '-n', namespace, '--wait=false']);

export const TASK_RUN = `apiVersion: tekton.dev/v1
kind: TaskRun
metadata:
  name: release
spec:
  timeout: 20m
  taskSpec:
    steps:
      - name: fetch
        image: ${IMAGE}
        script: ./fetch
      - name: compile
        image: ${IMAGE}
        script: make
      - name: publish
        image: ${IMAGE}
        script: ./publish
`;

/** The pod of `TASK_RUN`. A child of its first step is killed for memory, and its second step runs `script`. */
export const taskPod = (script: string, limits: object): object =>
  pod(
    'release-pod',
    [
      container(`sleep 1; ${OVERFLOW}; sleep 1`, { memory: '32Mi' }, { name: 'step-fetch' }),
      container(script, limits, { name: 'step-compile' }),
      container(IDLE, {}, { name: 'step-publish' }),
    ],
    {},
    { 'tekton.dev/taskRun': 'release' },
  );
