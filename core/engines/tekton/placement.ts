/** Where the pods of a PipelineRun or a TaskRun may go, and the pods that serve them. */
import { named, objectOf, objectsOf, textOf, type Json, type JsonObject, type Pod } from '../../base';
import type { RunRef } from '../../run';
import type { Placement } from '../engine';
import { labelOf, PIPELINE_RUN, TASK_RUN, type TektonRun } from './objects';

export function placementsOf(run: TektonRun): Placement[] {
  const [spec, status] = [objectOf(run.spec as Json), objectOf(run.status as Json)];
  const bindings = objectsOf(spec.workspaces);
  if (run.kind === TASK_RUN.kind) {
    const task = status.taskSpec ?? spec.taskSpec;
    return [place(run.metadata.name, objectOf(spec.podTemplate), bindings, task)];
  }

  // The second name in each pair is that of v1beta1.
  const shared = objectOf(objectOf(spec.taskRunTemplate).podTemplate ?? spec.podTemplate);
  const pipeline = objectOf(status.pipelineSpec ?? spec.pipelineSpec);
  const tasks = [...objectsOf(pipeline.tasks), ...objectsOf(pipeline.finally)];
  if (!tasks.length) return [place(undefined, shared, bindings, undefined)];
  return tasks.map(({ name, workspaces, taskSpec }) => {
    const own = objectsOf(spec.taskRunSpecs).find(({ pipelineTaskName }) => pipelineTaskName === name);
    // An inline task also gets the workspaces that it only mentions.
    const used = bindings.filter(
      (binding) =>
        objectsOf(workspaces).some((use) => (use.workspace ?? use.name) === binding.name) ||
        named(objectOf(taskSpec).workspaces, binding.name) ||
        JSON.stringify(taskSpec ?? '').includes(`$(workspaces.${textOf(binding.name)}.`),
    );
    return place(textOf(name), { ...shared, ...objectOf(own?.podTemplate ?? own?.taskPodTemplate) }, used, taskSpec);
  });
}

function place(template: string | undefined, pod: JsonObject, bindings: JsonObject[], task?: Json): Placement {
  // A workspace's binding has the shape of a volume.
  const volumes = [...bindings, ...objectsOf(pod.volumes), ...objectsOf(objectOf(task).volumes)];
  const partial = !objectOf(task).steps || bindings.some(({ volumeClaimTemplate }) => volumeClaimTemplate);
  return { template, partial, spec: { ...pod, volumes: volumes as object[] } as Placement['spec'] };
}

const appLabel = ({ metadata }: Pod, name: string): string | undefined =>
  metadata.labels?.[`app.kubernetes.io/${name}`];

/** In every `coschedule` mode, an affinity assistant has these labels. */
export function anchoredRun(pod: Pod): RunRef | undefined {
  const name = appLabel(pod, 'component') === 'affinity-assistant' && labelOf(pod, 'pipelineRun');
  return name ? { kind: PIPELINE_RUN.kind, namespace: pod.metadata.namespace, name } : undefined;
}

/** The webhook admits each status that the controller writes, and the resolvers fetch what a later task refers to. */
export function serviceOf(pod: Pod): string | undefined {
  const part = appLabel(pod, 'part-of') === 'tekton-pipelines' ? appLabel(pod, 'component') : undefined;
  return part === 'resolvers' ? 'remote resolver' : ['controller', 'webhook'].find((needed) => needed === part);
}
