import { hasReached } from '../../base';
import { code, knowsField, version, type Planner } from '../../model';
import type { Span } from '../../yaml';
import type { FieldRules } from '../engine';

/** The first release line with each field. */
const SINCE = {
  timeout: version(2, 11),
  templateDefaults: version(3, 1),
  expression: version(3, 2),
  cap: version(3, 7),
  pendingTimeout: version(4, 1),
};

/** Backoff stopped being waited without a limit partway through 3.3. */
export const skipsBackoffWithoutLimit = ({ settings }: Planner): boolean =>
  hasReached(settings.argoVersion, version(3, 4));

/** Until 3.5 an expression left the policy at `OnFailure`. */
export const expressionImpliesAlways = ({ settings }: Planner): boolean =>
  hasReached(settings.argoVersion, version(3, 5));

export const supports = (planner: Planner, field: keyof typeof SINCE, written: Span | undefined): boolean =>
  knowsField(planner, 'Argo', planner.settings.argoVersion, SINCE[field], code(field), written);

const SPECS = ['spec', 'workflowSpec'];
const TEMPLATES = ['templates', 'templateDefaults', 'inline'];
const LOCATIONS = ['artifacts', 'artifact', 'artifactPaths', 'archiveLocation'];
const asList = (name: string): string => `Use ${code(name)}, which is a list.`;

/** Timing fields are in `SINCE`. */
export const FIELD_RULES: FieldRules = {
  setting: 'argoVersion',
  refusesDuplicates: true,
  // A group of steps has a decoder of its own, which checks only the keys of the step itself.
  dropsIn: /\.steps\./,
  changes: [
    { under: [...SPECS, 'artifacts'], names: ['artifactGC'], since: version(3, 4) },
    { under: LOCATIONS, names: ['azure'], since: version(3, 4) },
    { under: ['git'], names: ['branch', 'singleBranch'], since: version(3, 4) },
    { under: ['http'], names: ['bodyFrom', 'auth'], since: version(3, 4) },
    { under: ['resource'], names: ['manifestFrom'], since: version(3, 4) },
    { under: ['gauge'], names: ['operation'], since: version(3, 5) },
    { under: ['podGC'], names: ['deleteDelayDuration'], since: version(3, 5) },
    { under: ['s3'], names: ['caSecret'], since: version(3, 5) },
    { under: ['oss'], names: ['useSDKCreds'], since: version(3, 5) },
    { under: ['spec'], names: ['schedules', 'stopStrategy', 'when'], since: version(3, 6) },
    { under: ['synchronization'], names: ['mutexes', 'semaphores'], since: version(3, 6) },
    { under: ['git'], names: ['insecureSkipTLS'], since: version(3, 6) },
    { under: ['hdfs'], names: ['dataTransferProtection'], since: version(3, 6) },
    { under: ['s3'], names: ['sessionTokenSecret'], since: version(3, 6) },
    { under: ['mutexes', 'semaphores'], names: ['database'], since: version(3, 7) },
    { under: TEMPLATES, names: ['annotations'], since: version(3, 7) },
    { under: LOCATIONS, names: ['plugin'], since: version(4, 0) },
    { under: [...SPECS, ...TEMPLATES], names: ['podResources', 'resourceClaims'], since: version(4, 1) },
    { under: SPECS, names: ['executorPlugins'], since: version(4, 1) },
    { under: ['http'], names: ['saveStreamViaFile'], since: version(4, 1) },
    { under: ['s3'], names: ['addressingStyle'], since: version(4, 1) },
    { under: TEMPLATES, names: ['priority'], until: version(3, 7), advice: 'Use `priorityClassName`.' },
    { under: SPECS, names: ['podPriority'], until: version(3, 7), advice: 'Use `podPriorityClassName`.' },
    { under: ['spec'], names: ['schedule'], until: version(4, 0), advice: asList('schedules') },
    { under: ['synchronization'], names: ['mutex'], until: version(4, 0), advice: asList('mutexes') },
    { under: ['synchronization'], names: ['semaphore'], until: version(4, 0), advice: asList('semaphores') },
  ],
};
