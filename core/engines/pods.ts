/** What a pod is to its run. */
import { controllerOf, hasEnded, type Container, type Pod } from '../base';
import { allTasks, deadlinesOf, type Attempt, type Deadline, type RunModel, type RunRef, type Task } from '../run';
import type { Engine } from './engine';
import { podDeadline, type Executor, type Role } from './executor';
import { engineOf, ENGINES } from './registry';

/** The runs that a pod does work for, the outermost first. */
export function runsOfPod(pod: Pod): RunRef[] {
  const { namespace, labels = {}, ownerReferences = [] } = pod.metadata;
  // A pod such as the affinity assistant has a run's labels, but never finishes.
  if (controllerOf(pod)?.apiVersion === 'apps/v1') return [];
  return ENGINES.flatMap(({ api, runKinds }) =>
    runKinds.flatMap(({ kind, podLabel }) => {
      const owner = ownerReferences.find((by) => by.kind === kind && by.apiVersion.startsWith(`${api.group}/`));
      const name = owner?.name ?? labels[podLabel];
      return name ? { kind, namespace, name, uid: labels[`${podLabel}UID`] ?? owner?.uid } : [];
    }),
  );
}

export const runOfPod = (pod: Pod): RunRef | undefined => runsOfPod(pod)[0];

/** False for a pod of an earlier run that had the same name. */
export const worksFor = (pod: Pod, run: RunRef): boolean =>
  runsOfPod(pod).some(({ kind, name, uid = run.uid }) => kind === run.kind && name === run.name && uid === run.uid);

const ask = <T>(question: (pods: Engine['pods']) => T | undefined): T | undefined =>
  ENGINES.map(({ pods }) => question(pods)).find((answer) => answer !== undefined);

export const purposeOf: Engine['pods']['purposeOf'] = (pod) => ask((pods) => pods.purposeOf(pod));

export const executorOf: Engine['pods']['executorOf'] = (pod, logged) => ask((pods) => pods.executorOf(pod, logged));

export const anchoredRun = (pod: Pod): RunRef | undefined => ask((pods) => pods.anchoredRun?.(pod));

/** For a pod of an engine itself. `name` is such as "the webhook of Tekton Pipelines". */
export function serviceOf(pod: Pod): { engine: Engine; name: string } | undefined {
  // A run's pods inherit its labels, whatever they are.
  const engine = runOfPod(pod) ? undefined : ENGINES.find(({ pods }) => pods.serviceOf(pod));
  return engine && { engine, name: `the ${engine.pods.serviceOf(pod)} of ${engine.api.product}` };
}

export function roleOf(pod: Pod, container: Container, executor: Executor | undefined): Role {
  const main = pod.metadata.annotations?.['kubectl.kubernetes.io/default-container'] ?? 'main';
  const isMain = container.name === main || !pod.spec.containers.some(({ name }) => name === main);
  return container.init ? 'init' : (executor?.roleOf(container) ?? (isMain ? 'main' : 'sidecar'));
}

export function attemptOfPod(run: RunModel | undefined, pod: Pod): { task: Task; attempt: Attempt } | undefined {
  const id = run && engineOf(run.state.kind).pods.attemptOf(pod);
  const all = allTasks(run?.state.tasks ?? []).flatMap((task) => task.attempts.map((attempt) => ({ task, attempt })));
  return (
    all.find(({ attempt }) => attempt.pod === pod.metadata.name) ?? all.find(({ attempt }) => id && attempt.id === id)
  );
}

/** Those that the pod itself carries. */
export const deadlinesOnPod = (pod: Pod): Deadline[] => executorOf(pod)?.deadlines ?? podDeadline(pod);

export function deadlinesOfPod(run: RunModel | undefined, pod: Pod): Deadline[] {
  const subject = attemptOfPod(run, pod) ?? { cleanup: purposeOf(pod) !== undefined };
  return hasEnded(pod) ? [] : deadlinesOf(run, { ...subject, onPod: deadlinesOnPod(pod) });
}
