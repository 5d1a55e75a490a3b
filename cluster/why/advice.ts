// What to change, for each cause.
import { formatSeconds, unquoted } from '../../core/base';
import { finalTasks, obstacleOf, type Blame, type RunModel, type Task, type Wait } from '../../core/run';

const FOR_WAITS: Partial<Record<Wait['on'], string>> = {
  node: 'Lower its requests, correct its node selector, tolerations or volumes, or add a node.',
  quota: "Raise the namespace's ResourceQuota, or run less at once.",
  lock: 'Find the run that held the lock, or allow for the wait.',
  turn: "Wait, or raise the controller's limit on parallelism.",
  volume: 'Create the claim, Secret or ConfigMap that it mounts, or free the volume from its other node.',
  sidecar: "Read the sidecar's log, and check its readiness probe. No step starts until it passes.",
  other: 'Resolve what the kubelet reports, such as a Secret or a ConfigMap that does not exist.',
};

export function adviceFor(run: RunModel, { cause, task, attempt, step, budget, wait }: Blame): string | undefined {
  const limit = run.find(budget ?? task?.work ?? { path: [] })?.work.limit;
  const label = limit ? unquoted(limit.label) : 'its timeout';
  switch (cause) {
    case 'run-timeout':
      if (attempt?.isSuspension)
        return `Resume it sooner, or raise ${limit ? label : "the run's budget"}, which counts a suspension too.`;
      return `Raise ${limit ? label : "the run's budget"}, or make the work shorter.${longest(run, task)}`;
    case 'task-timeout':
      if (task?.gaveUp) return "Raise the retry strategy's maxDuration, which ends the whole series of attempts.";
      return attempt?.cutWhile
        ? `Raise ${label}.`
        : `If it needs longer, raise ${label}. If it hung, more time will not help.`;
    case 'step-timeout':
      return `If step ${step?.name} needs longer, raise its timeout. If it hung, more time will not help.`;
    case 'never-started':
      return (
        FOR_WAITS[wait ? obstacleOf(wait) : 'start'] ??
        'Look at its pod while it is Pending: it may lack a node, quota, a volume or a lock.'
      );
    case 'image-pull-failed':
      return "Check the image's name and tag, the service account's imagePullSecrets, and that the node can reach the registry.";
    case 'oom-killed':
      return `Raise ${attempt?.failedHelper && !step ? `the memory limit of ${attempt.failedHelper.title}` : 'its memory limit'}, or lower the tool's heap size or parallelism.`;
    case 'evicted':
      if (/ exceed(s|ed) .*limit/.test(attempt?.message ?? ''))
        return 'Raise that limit on storage, or write less. A retry would be evicted too.';
      return 'Give the work a retry that covers a lost pod. If the node ran short, request what the work really uses.';
    case 'step-failed':
      if (attempt?.failedHelper?.cause === cause)
        return `The fault is in ${attempt.failedHelper.title}, and not in the work. Its log should say more.`;
      return task && 'The work itself failed, and no limit ended it. Its log should say why.';
    case 'invalid':
      return 'Correct the definition, or create what it refers to.';
    case 'stopped':
      return undefined;
  }
}

/** Of the tasks that began before `cut` ended, and so may have used its time. */
function longest({ state }: RunModel, cut?: Task): string {
  const before = finalTasks(state.tasks).filter(({ start = 0 }) => start < (cut?.end ?? Infinity));
  const lengths = before.map(({ label, start, end }) => ({
    label,
    length: start && end ? end - start : 0,
  }));
  const [first, other] = lengths.filter(({ length }) => length).sort((a, b) => b.length - a.length);
  return first && other ? ` The longest task was ${first.label}, at ${formatSeconds(first.length / 1000)}.` : '';
}
