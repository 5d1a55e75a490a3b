/** The arguments of each cluster command, for the editor and the terminal alike. One with a `flag` is in both. */
import { formatList, isObject, type JsonObject } from './base';
import { RUN_KINDS } from './engines';
import { STOP_MODES } from './run';

export const PIPELINE_CHOICES = ['wait', 'stop', 'evict'] as const;
export type PipelineChoice = (typeof PIPELINE_CHOICES)[number];

/** `measured` waits until another source shows that the container has room. `unmeasured` makes do without one. */
export const EXEC_POLICIES = ['measured', 'unmeasured', 'never'] as const;
export type ExecPolicy = (typeof EXEC_POLICIES)[number];

interface Values {
  text: string;
  seconds: number;
  integer: number;
  boolean: boolean;
  mapping: JsonObject;
  /** It has several forms, which its command tells apart. */
  any: unknown;
}

export interface Argument {
  type: keyof Values | readonly string[];
  flag?: string;
  help?: string;
}

const text = { type: 'text' } as const;
const any = { type: 'any' } as const;

const COMMON = {
  context: { type: 'text', flag: '--context <name>', help: "the kubeconfig's context (default: its current one)" },
  namespace: { type: 'text', flag: '-n, --namespace <name>', help: "the namespace (default: the context's)" },
  confirm: { type: 'boolean' },
} as const;

const RUN = {
  kind: { type: RUN_KINDS },
  name: text,
  uid: text,
  /** Holds the three above and the namespace, as a row of the Runs view does. */
  run: { type: 'mapping' },
  /** Unused, so that the result of `run` can be passed on as it is. */
  differences: any,
} as const;

const LAUNCH = {
  params: {
    type: 'mapping',
    flag: '-p, --param <name=value>',
    help: 'a parameter; JSON for an array or object (may be repeated)',
  },
  workspaces: {
    type: 'mapping',
    flag: '-w, --workspace <name=binding>',
    help: "a workspace's binding, as YAML or JSON (may be repeated)",
  },
  allowDifferences: {
    type: 'boolean',
    flag: '--allow-differences',
    help: 'run even if that differs from applying the files and then running them',
  },
} as const;

const DRAIN = {
  node: any,
  timeoutSeconds: {
    type: 'seconds',
    flag: '--timeout <duration>',
    help: 'the time limit for each node, and for the wait before the cordon (default: 15m)',
  },
  gracePeriodSeconds: {
    type: 'integer',
    flag: '--grace-period <seconds>',
    help: "the time that each pod gets to end; -1 is the pod's own",
  },
  podSelector: { type: 'text', flag: '--pod-selector <selector>', help: 'move only the pods with these labels' },
  force: { type: 'boolean', flag: '--force', help: 'also evict pods that nothing will replace' },
  deleteEmptyDirData: {
    type: 'boolean',
    flag: '--delete-emptydir-data',
    help: 'also evict pods with an emptyDir, whose data is lost',
  },
  pipelinePods: {
    type: PIPELINE_CHOICES,
    flag: '--pipeline-pods <choice>',
    help: 'what to do with pipeline work (default: wait)',
  },
  waitForRuns: { type: 'boolean', flag: '--no-wait-for-runs', help: 'cordon at once, even if a run needs the node' },
  skipWaitForDeleteSeconds: {
    type: 'seconds',
    flag: '--skip-wait-for-delete-timeout <seconds>',
    help: 'skip pods that have been terminating for longer',
  },
} as const;

const HISTORY = {
  uri: text,
  prometheus: {
    type: 'text',
    flag: '--prometheus <url>',
    help: "also read each pod's memory peaks and CPU throttling from there",
  },
} as const;

const TAINT = { node: any, taint: text } as const;

/** By the command's id, less `headroom.`. */
export const ARGUMENTS = {
  run: { uri: any, line: { type: 'integer' }, ...LAUNCH },
  runAgain: { ...RUN, ...LAUNCH },
  stop: {
    ...RUN,
    mode: {
      type: STOP_MODES,
      flag: '--mode <mode>',
      help: 'finish lets running tasks end, cleanup kills them, now also skips cleanup (default: cleanup)',
    },
    timeoutSeconds: {
      type: 'seconds',
      flag: '--timeout <duration>',
      help: 'how long to wait for it to end (default: 1m)',
    },
  },
  explainRun: RUN,
  showLogs: { ...RUN, pod: any, container: text },
  showRunTimeline: RUN,
  dismissRun: RUN,
  planDrain: DRAIN,
  drain: DRAIN,
  cordon: { node: any },
  uncordon: { node: any },
  taint: TAINT,
  removeTaint: TAINT,
  taintAndUncordon: TAINT,
  inspectPod: {
    name: text,
    pod: { type: 'mapping' },
    exec: {
      type: EXEC_POLICIES,
      flag: '--exec <policy>',
      help: 'when to read cgroup files inside a container (default: measured)',
    },
  },
  explainText: { text: any },
  loadHistory: HISTORY,
  saveHistory: HISTORY,
  readClusterSettings: { write: { type: 'boolean' } },
  selectContext: {},
  selectNamespace: {},
  selectScope: {},
  refreshRuns: {},
  refreshNodes: {},
  showDrain: {},
  copyReport: {},
} as const satisfies Record<string, Record<string, Argument>>;

export type CommandName = keyof typeof ARGUMENTS;

type ValueOf<Type> = Type extends keyof Values ? Values[Type] : Type extends readonly (infer Choice)[] ? Choice : never;
type Read<Table> = { -readonly [Key in keyof Table]?: Table[Key] extends { type: infer Type } ? ValueOf<Type> : never };
export type ArgumentsOf<Name extends CommandName> = Read<(typeof ARGUMENTS)[Name] & typeof COMMON>;

export const tableOf = (command: CommandName): Record<string, Argument> => ({ ...ARGUMENTS[command], ...COMMON });

const CHECKS: Record<keyof Values, [isValid: (value: unknown) => boolean, demand: string]> = {
  text: [(value) => typeof value === 'string' && value !== '', 'be a string that is not empty'],
  seconds: [(value) => Number.isFinite(value) && (value as number) >= 0, 'be a number of seconds, 0 or more'],
  integer: [Number.isSafeInteger, 'be a whole number'],
  boolean: [(value) => typeof value === 'boolean', 'be true or false'],
  mapping: [isObject, 'map names to values'],
  any: [() => true, ''],
};

/** Throws on an unknown name too: to ignore one could evict pods that the caller meant to spare. Null is no value. */
export function readArguments<Name extends CommandName>(command: Name, given: object): ArgumentsOf<Name> {
  const table = tableOf(command);
  const entries = Object.entries(given).filter(([, value]) => value !== undefined && value !== null);
  for (const [name, value] of entries) {
    if (!Object.hasOwn(table, name))
      throw new Error(`headroom.${command} has no argument "${name}". ${advice(table, name)}`);
    const { type } = table[name]!;
    const [isValid, demand] =
      typeof type === 'string' ? CHECKS[type] : [() => type.includes(value as string), `be one of ${type.join(', ')}`];
    if (!isValid(value)) throw new Error(`"${name}" must ${demand}.`);
  }
  return Object.fromEntries(entries) as ArgumentsOf<Name>;
}

/** kubectl's names for them are the likeliest slips. */
function advice(table: Record<string, Argument>, written: string): string {
  const bare = (name: string): string => name.toLowerCase().replace(/[^a-z]/g, '');
  const slip = bare(written);
  if (slip === 'dryrun' && table.pipelinePods) return 'Use headroom.planDrain.';
  const meant = Object.keys(table).find(
    (name) => slip.length > 3 && (bare(name).includes(slip) || slip.includes(bare(name))),
  );
  return meant ? `Use ${meant}.` : `It takes ${formatList(Object.keys(table), Infinity)}.`;
}
