// What a pod means to its pipeline run: how long it may go on, and what follows if it is evicted.
import type { Allowance, Seconds } from '../../core/protocol';
import type { ClusterError } from '../kube/errors';
import { nodesOf } from '../runs/argo-nodes';
import { isFinished as hasEnded, POD_LABELS, RUN_KINDS, runOfPod, type RunRef } from '../runs/kinds';
import { requestedMode } from '../runs/modes';
import type { RunObject, TaskRun, Workflow, WorkflowNode } from '../runs/objects';
import { timeOf } from '../runs/state';
import { secondsOf } from '../runs/words';
import { controllerOf, type Pod } from './objects';
import { count } from './words';

export interface RunFacts {
  run?: RunObject;
  /** The pod's own TaskRun, which for a TaskRun on its own is also the run. */
  taskRun?: TaskRun;
  allowance?: Allowance | null;
  /** Why the rest is missing. */
  unavailable?: ClusterError;
}

const ARGO = 'workflows.argoproj.io';

/** The run that a pod does work for. */
export function runOf(pod: Pod): RunRef | undefined {
  const { namespace, labels = {}, ownerReferences = [] } = pod.metadata;
  const owner = controllerOf(pod);
  // A pod such as the affinity assistant has a run's labels, but never finishes.
  if (owner?.apiVersion === 'apps/v1') return undefined;
  const kind = RUN_KINDS.find(
    (known) => known === owner?.kind && /^(tekton\.dev|argoproj\.io)\//.test(owner.apiVersion),
  );
  const run = runOfPod(pod) ?? (owner && kind && { kind, namespace, name: owner.name });
  if (!run) return undefined;
  const uid = labels[`${POD_LABELS[run.kind]}UID`] ?? ownerReferences.find((by) => by.kind === run.kind)?.uid;
  return { ...run, uid };
}

export function taskRunOf(pod: Pod): RunRef | undefined {
  const { namespace, labels } = pod.metadata;
  const owner = controllerOf(pod);
  const name = owner?.kind === 'TaskRun' ? owner.name : labels?.[POD_LABELS.TaskRun];
  return name ? { kind: 'TaskRun', namespace, name } : undefined;
}

export const runName = ({ kind, name }: RunRef): string => `${kind} "${name}"`;

/** A `finally` task or an exit handler, which a stop with cleanup leaves running. */
export const isCleanup = ({ metadata: { labels = {} } }: Pod): boolean =>
  labels['tekton.dev/memberOf'] === 'finally' || labels[`${ARGO}/on-exit`] === 'true';

export const isAffinityAssistant = ({ metadata }: Pod): boolean =>
  metadata.labels?.['app.kubernetes.io/component'] === 'affinity-assistant';

function argoNodeOf({ metadata: { name, annotations = {} } }: Pod, workflow: Workflow): WorkflowNode | undefined {
  const nodes = nodesOf(workflow);
  if (typeof nodes === 'string') return undefined;
  const id = annotations[`${ARGO}/node-id`] ?? name;
  return nodes.find((node) => node.id === id || node.name === annotations[`${ARGO}/node-name`]);
}

const templateOf = (node?: WorkflowNode): string | undefined => node?.templateRef?.template ?? node?.templateName;

/** Until the first of its limits ends the attempt. With a limit that is not known, the others still bound it. */
export function timeLeft(pod: Pod, { run, taskRun, allowance }: RunFacts, now: number): Seconds {
  const limits: [start: string | null | undefined, length: Seconds | undefined][] = [];
  const { activeDeadlineSeconds = 'unlimited' } = pod.spec;
  limits.push([pod.status?.startTime, activeDeadlineSeconds]);
  if (run?.kind === 'Workflow') {
    const node = argoNodeOf(pod, run);
    limits.push([pod.status?.startTime, allowance?.work[templateOf(node) ?? '']?.attempt]);
    if (!isCleanup(pod)) limits.push([run.status?.startedAt, allowance?.run]);
  } else {
    const given = secondsOf(taskRun?.spec?.timeout);
    const derived = allowance?.work[pod.metadata.labels?.['tekton.dev/pipelineTask'] ?? '']?.attempt;
    limits.push([taskRun?.status?.startTime, given === 0 ? 'unlimited' : (given ?? derived)]);
    if (run?.kind === 'PipelineRun') {
      const { startTime, finallyStartTime } = run.status ?? {};
      const { tasks = 'unlimited', finally: cleanup = 'unlimited' } = allowance?.phases ?? {};
      limits.push([startTime, allowance?.run], isCleanup(pod) ? [finallyStartTime, cleanup] : [startTime, tasks]);
    }
  }
  const known = limits.flatMap(([start, length]) =>
    typeof length === 'number' ? Math.max(0, length - (now - (timeOf(start) ?? now)) / 1000) : [],
  );
  if (known.length) return Math.min(...known);
  return limits.every(([, length]) => length === 'unlimited') ? 'unlimited' : 'unknown';
}

/** Whether the engine is done with the pod's work. The pod may still run: a sidecar, or a step that ignored a stop. */
export const isLeftOver = ({ run, taskRun }: RunFacts): boolean => [run, taskRun].some((one) => one && hasEnded(one));

/** Ends the sentence "If evicted, it …". */
export function retryOutlook(pod: Pod, { run, taskRun }: RunFacts): string {
  if (run?.kind === 'Workflow') return argoRetry(pod, run);
  if (!taskRun) return 'may or may not be retried';
  if (requestedMode(taskRun)) return 'is not retried, because its run is stopping';
  const retries = taskRun.spec?.retries ?? 0;
  if (!retries) return 'is not retried, because the task has no retries';
  return retriesLeft(retries - (taskRun.status?.retriesStatus?.length ?? 0), 'is retried from its first step');
}

const retriesLeft = (left: number, outcome: string): string =>
  left > 0
    ? `${outcome} (${left === Infinity ? 'no limit' : `${count(left, 'more attempt')} allowed`})`
    : 'is not retried, because this is its last attempt';

interface Retrying {
  name?: string;
  retryStrategy?: { limit?: number | string; retryPolicy?: string; expression?: string };
}

function argoRetry(pod: Pod, workflow: Workflow): string {
  if (requestedMode(workflow)) return 'is not retried, because its run is stopping';
  const node = argoNodeOf(pod, workflow);
  const status = workflow.status as { storedTemplates?: Record<string, Retrying> } | undefined;
  const spec = { ...workflow.status?.storedWorkflowTemplateSpec, ...workflow.spec } as Retrying & {
    templates?: Retrying[];
    templateDefaults?: Retrying;
  };
  const stored = Object.values(status?.storedTemplates ?? {});
  const candidates = node?.templateRef ? stored : [...(spec.templates ?? []), ...stored];
  const template = node && candidates.find(({ name }) => name === templateOf(node));
  if (!template) return 'may or may not be retried';

  const own = [spec.templateDefaults?.retryStrategy, template.retryStrategy];
  const strategy = own.some(Boolean) ? { ...own[0], ...own[1] } : spec.retryStrategy;
  if (!strategy) return 'is not retried, because its template has no retryStrategy';
  const left = Number(strategy.limit ?? Infinity) - Number(/\((\d+)\)$/.exec(node.name)?.[1] ?? 0);
  if (Number.isNaN(left)) return 'may or may not be retried';
  if (strategy.expression) return retriesLeft(left, 'is retried only if its retry expression agrees');
  // An evicted pod ends as Error or as Failed, whichever the controller sees first.
  const { retryPolicy = 'OnFailure' } = strategy;
  if (retryPolicy === 'Always') return retriesLeft(left, 'is retried');
  return retriesLeft(
    left,
    `may not be retried: only retryPolicy Always covers every eviction, and it has ${retryPolicy}`,
  );
}

/**
 * Whether the engine still takes a finished pod to be working. If it then finds the pod missing, Tekton runs the task
 * again and Argo fails the step.
 */
export function awaitsResult(pod: Pod, { run, taskRun }: RunFacts): boolean {
  if (run?.kind !== 'Workflow') return !!taskRun && !hasEnded(taskRun) && taskRun.status?.podName === pod.metadata.name;
  if (hasEnded(run)) return false;
  const phase = argoNodeOf(pod, run)?.phase;
  return phase ? /^(Pending|Running)$/.test(phase) : pod.metadata.labels?.[`${ARGO}/completed`] === 'false';
}
