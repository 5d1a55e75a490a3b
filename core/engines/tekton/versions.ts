import { hasReached } from '../../base';
import { knowsField, version, type Planner } from '../../model';
import type { Span } from '../../yaml';
import type { FieldRules } from '../engine';

/** The first release with each behaviour. */
export const SINCE = {
  stepTimeout: version(0, 18),
  timeouts: version(0, 25),
  taskOnError: version(0, 55),
  /** An expired tasks budget fails the run, even when only `finally` is left. */
  tasksClockRunsOn: version(1, 2),
  overrideTimeout: version(1, 4),
  phaseBudgetPassedDown: version(1, 11),
  /** From `tasksClockRunsOn` until this, an expired tasks budget skips `finally`. */
  finallyRestored: version(1, 13),
};

export const has = ({ settings }: Planner, feature: keyof typeof SINCE): boolean =>
  hasReached(settings.tektonVersion, SINCE[feature]);

export const supports = (
  planner: Planner,
  feature: keyof typeof SINCE,
  label: string,
  written: Span | undefined,
): boolean => knowsField(planner, 'Tekton', planner.settings.tektonVersion, SINCE[feature], label, written);

const SPECS = ['spec', 'taskSpec', 'pipelineSpec'];
const TASKS = ['tasks', 'finally'];
const CONTAINERS = ['steps', 'sidecars', 'stepTemplate', 'stepSpecs', 'sidecarSpecs'];

/** Timing fields are in `SINCE`. What is `renamed`, or only has advice, belongs to another version or a similar place. */
export const FIELD_RULES: FieldRules = {
  setting: 'tektonVersion',
  sameAs: { ClusterTask: 'Task' },
  retired: { 'tekton.dev/v1alpha1': version(0, 39) },
  // The CRDs leave these open, and the webhook's decoder ignores case.
  ignoresCaseIn: /\.(taskSpec|pipelineSpec|volumes|volumeClaimTemplate|affinity|[pP]odTemplate\.securityContext)\b/,
  changes: [
    { under: ['matrix'], names: ['include'], since: version(0, 46) },
    { under: [...SPECS, ...TASKS], names: ['displayName'], since: version(0, 47) },
    { under: TASKS, names: ['description'], since: version(0, 47) },
    { under: TASKS, names: ['pipelineRef', 'pipelineSpec'], since: version(0, 52) },
    { under: ['when'], names: ['cel'], since: version(0, 53) },
    { under: ['debug'], names: ['breakpoints'], since: version(0, 53) },
    { under: ['params'], names: ['enum'], since: version(0, 54) },
    { under: ['steps'], names: ['ref', 'params', 'results'], since: version(0, 54) },
    { under: ['steps'], names: ['when'], since: version(0, 62) },
    { under: ['sidecars'], names: ['restartPolicy'], since: version(0, 62) },
    { under: ['breakpoints'], names: ['beforeSteps'], since: version(0, 63) },
    { under: ['spec'], names: ['managedBy'], since: version(1, 5) },
    { under: ['steps'], names: ['displayName'], since: version(1, 6) },
    { under: ['podTemplate', 'taskPodTemplate'], names: ['hostUsers'], since: version(1, 9) },
    { under: TASKS, names: ['conditions'], until: version(0, 37), advice: 'Use `when`.' },
    { under: ['spec'], names: ['serviceAccountNames'], until: version(0, 37), advice: 'Use `taskRunSpecs`.' },
    { under: ['debug'], names: ['breakpoint'], until: version(0, 53), advice: 'Use `breakpoints`.' },
    { under: CONTAINERS, names: ['resources'], renamed: 'computeResources' },
    { under: CONTAINERS, names: ['computeResources'], renamed: 'resources' },
    { under: ['spec', 'taskRunSpecs'], names: ['stepOverrides'], renamed: 'stepSpecs' },
    { under: ['spec', 'taskRunSpecs'], names: ['sidecarOverrides'], renamed: 'sidecarSpecs' },
    { under: ['taskRunSpecs'], names: ['taskServiceAccountName'], renamed: 'serviceAccountName' },
    { under: ['taskRunSpecs'], names: ['taskPodTemplate'], renamed: 'podTemplate' },
    { under: ['taskRef', 'pipelineRef'], names: ['bundle'], advice: 'Use `resolver: bundles`.' },
    { under: ['secret'], names: ['name'], renamed: 'secretName' },
    { under: ['persistentVolumeClaim'], names: ['name'], renamed: 'claimName' },
    { under: ['params'], names: ['value'], advice: 'Where a parameter is declared, use `default`.' },
    { under: ['params'], names: ['default'], advice: 'Where a parameter is passed, use `value`.' },
  ],
};
