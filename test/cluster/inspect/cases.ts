// What `record.ts` runs in order to save what a real node and real controllers say.
import { BUSY, container, holding, IDLE, OVERFLOW, pod } from '../../support/inspect-pods';
import { containerSet, HOG_ALL, shell, step, taskRun, workflow } from '../../support/inspect-runs';

export interface Case {
  /** A pod, or a run that makes one. */
  object: object;
  /** Limits to give `main` in place, one after another. */
  resizes?: Record<string, object>;
}

/** The node is emulated, so a container can be slow to start. This tells when it has done its part. */
const READY = 'echo ready';
const other = (script: string, limits?: object): object => container(script, limits, { name: 'other' });
const idle = `${READY}; ${IDLE}`;
const hold = (mib: number): string =>
  `dd if=/dev/zero bs=${mib}M count=1 | (head -c 1 >/dev/null; ${READY}; sleep 9999)`;
const file = (mib: number): string => `dd if=/dev/zero of=/tmp/file bs=1M count=${mib} conv=fsync`;
const READ = 'dd if=/tmp/file of=/dev/null bs=1M 2>/dev/null';
const shared = (limits: object): object => ({ resources: { limits } });
const onVm = (name: string, containers: object[], spec: object = {}): object =>
  pod(name, containers, { nodeName: 'vm', automountServiceAccountToken: false, ...spec });

/** For the cgroup v2 node of test/cluster/vm-node. */
export const PODS: Record<string, Case> = {
  throttled: { object: onVm('throttled', [container(`${READY}; ${BUSY}`, { cpu: '100m', memory: '64Mi' })]) },
  'past-peak': {
    object: onVm('past-peak', [container(`dd if=/dev/zero of=/dev/null bs=50M count=1; ${idle}`, { memory: '64Mi' })]),
  },
  'group-oom': {
    object: onVm('group-oom', [container(`${READY}; sleep 5; ${OVERFLOW}; ${IDLE}`, { memory: '32Mi' }), other(idle)]),
  },
  full: { object: onVm('full', [container(hold(120), { memory: '128Mi' })]) },
  cache: {
    object: onVm('cache', [container(`${file(120)}; ${READ}; ${READ}; ${READ}; ${idle}`, { memory: '128Mi' })]),
  },
  pressure: {
    object: onVm('pressure', [
      container(`${file(48)}; ${holding(56)} & ${READY}; while :; do ${READ}; done`, { cpu: '300m', memory: '72Mi' }),
    ]),
  },
  'pod-memory': {
    object: onVm(
      'pod-memory',
      [container(hold(70)), other(hold(48), { memory: '100Mi' })],
      shared({ memory: '128Mi' }),
    ),
  },
  'pod-oom': {
    object: onVm(
      'pod-oom',
      [container(`${READY}; sleep 30; ${holding(80)}`, { memory: '90Mi' }), other(hold(30))],
      shared({ memory: '96Mi' }),
    ),
  },
  'pod-cpu': {
    object: onVm('pod-cpu', [container(`${READY}; ${BUSY}`), other(`${READY}; ${BUSY}`)], shared({ cpu: '200m' })),
  },
  resized: {
    object: onVm('resized', [container(hold(60), { cpu: '500m', memory: '64Mi' })]),
    resizes: {
      grown: { limits: { cpu: '700m', memory: '128Mi' } },
      infeasible: { limits: { cpu: '700m', memory: '64Gi' }, requests: { memory: '64Gi' } },
    },
  },
  privileged: {
    object: onVm('privileged', [container(idle, { memory: '64Mi' }, { securityContext: { privileged: true } })]),
  },
};

/** For any node of a cluster that has both controllers. */
export const RUNS: Record<string, Case> = {
  'tekton-oom': {
    object: taskRun('tekton-oom', [step('hog', HOG_ALL), step('report', 'true'), step('publish', 'true')]),
  },
  'argo-oom': { object: workflow('argo-oom', containerSet(HOG_ALL)) },
  'argo-done': { object: workflow('argo-done', { container: shell('sleep 3') }) },
};
