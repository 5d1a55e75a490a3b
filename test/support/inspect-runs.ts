// Runs in each kind of trouble, for a cluster with real controllers.
import { IMAGE } from './cluster';

export const HOG = 'sleep 3; tail /dev/zero';
/** With no large process to choose, cgroup v1 too kills the executor's own, as v2 always does. */
export const HOG_ALL = 'sleep 3; cat /dev/zero >/dev/shm/fill';
const SMALL = { requests: { cpu: '1m', memory: '16Mi' }, limits: { memory: '56Mi' } };

export const step = (name: string, script: string, more: object = {}): object => ({
  ...{ name, image: IMAGE, command: ['sh', '-c', script], computeResources: SMALL },
  ...more,
});

export const taskRun = (name: string, steps: object[], spec: object = {}, task: object = {}): object => ({
  apiVersion: 'tekton.dev/v1',
  kind: 'TaskRun',
  metadata: { name },
  spec: { taskSpec: { steps, ...task }, ...spec },
});

export const shell = (script: string, more: object = {}): object => ({
  ...{ image: IMAGE, command: ['sh', '-c', script], resources: SMALL },
  ...more,
});

export const workflow = (name: string, template: object, spec: object = {}): object => ({
  apiVersion: 'argoproj.io/v1alpha1',
  kind: 'Workflow',
  metadata: { name },
  spec: { entrypoint: 'work', templates: [{ name: 'work', ...template }], ...spec },
});

/** `second` depends on `main`, which runs `script`. */
export const containerSet = (script: string): object => ({
  containerSet: {
    containers: [shell(script, { name: 'main' }), shell('sleep 5', { name: 'second', dependencies: ['main'] })],
  },
});
