// The log of Argo's `wait` container. It prints the whole template, environment included, so no line is ever kept.
import { compact, isBefore, ofArgo, parseRelease, type Release } from '../../core/base';
import { parsePath } from './cgroup';
import type { Finding } from './finding';
import { misreadFinding, readName, readsCgroups, type Misreading } from './pns';

export type ArgoExecutor = 'emissary' | 'pns' | 'docker' | 'kubelet' | 'k8sapi';

export interface ExecutorLog {
  executor?: ArgoExecutor;
  release?: Release;
  /** The main container's id, as the executor had it from the API server. */
  mainId?: string;
  /** What it took for the container id of each process that it found. */
  mapped: string[];
  foundMain: boolean;
  /** It looked for a container's process and found none. */
  lost: boolean;
  unidentified: boolean;
  ignoredWait: boolean;
  ignoredKill: boolean;
  outputsFailed: boolean;
  /** What became of its wait for the main containers. `interrupted` is by a signal. */
  mainEnd?: 'seen' | 'awaited' | 'interrupted';
}

const RELEASES = [
  /Executor \(version: ([\w.+-]+)/,
  /Starting Workflow Executor.{0,300}?\bversion\\?"?[=:] ?\\?"?([\w.+-]+)/,
  /\bversion"?[=:] ?"?([\w.+-]+).{0,300}?Starting Workflow Executor/,
];
const NAMED = [
  /Creating (?:an? )?(pns|docker|kubelet|k8sapi|emissary) executor/i,
  /\bexecutorType"?[=:] ?"?(pns|docker|kubelet|k8sapi|emissary)\b/,
];
/** A process caught while it was still in the runtime's own cgroup, or an id that whoever pasted it shortened. */
const NO_MISREADING = /\.service$|(^|-)conmon(-|$)|^[\da-f]+\.*$/;
const LOST = /Failed to determine pid for containerID ([\da-f]{64})\b/;
const LOST_BY_NAME = /no PID known - maybe short running|pid unknown - maybe short running|No PID for container named/;
const isId = (text: string): boolean => /^[\da-f]{64}$/.test(text);

export function parseExecutorLog(text: string): ExecutorLog {
  const mapped = [...text.matchAll(/containerID ([\w.:@=-]{1,255}) mapped to pid \d/g)].map((match) => match[1]!);
  const lost = /Failed to determine pid for containerID/.test(text) || LOST_BY_NAME.test(text);
  const unidentified = text.includes('Failed to identify containerID for process');
  const created = NAMED.map((pattern) => pattern.exec(text)?.[1]?.toLowerCase()).find(Boolean);
  const release = RELEASES.map((pattern) => ofArgo(parseRelease(pattern.exec(text)?.[1] ?? ''))).find(Boolean);
  const onlyOne = release && !isBefore(release, '3.4.0-rc1') ? 'emissary' : undefined;
  return {
    executor: (created as ArgoExecutor | undefined) ?? (mapped.length || lost || unidentified ? 'pns' : onlyOne),
    release,
    mainId: (/main container started with container ID: ([\da-f]{64})\b/.exec(text) ?? LOST.exec(text))?.[1],
    mapped: [...new Set(mapped)],
    foundMain: /Main pid identified as \d/.test(text),
    lost,
    unidentified,
    ignoredWait: text.includes('Ignoring wait failure'),
    ignoredKill: text.includes('Ignoring kill container failure'),
    outputsFailed: text.includes('failed to save outputs'),
    mainEnd: mainEndIn(text),
  };
}

function mainEndIn(text: string): ExecutorLog['mainEnd'] {
  const lines = text.split('\n');
  const having = (words: string): number[] => lines.flatMap((line, index) => (line.includes(words) ? index : []));
  const ends = having('Main container completed');
  // By count, since the logs of several pods may be mixed.
  if (having('Starting deadline monitor').length > ends.length) return 'awaited';
  // Argo 3 has the error in the line itself. Argo 4 has it only in a warning just before.
  const cancelled = (end: number): boolean =>
    lines
      .slice(Math.max(0, end - 3), end + 1)
      .some((line) => line.includes('context canceled') && /Non-transient error|Main container completed/.test(line));
  return ends.some(cancelled) ? 'interrupted' : ends.length ? 'seen' : undefined;
}

/** Whether the log shows that the executor found the main container, which settles the matter. */
export const showsSuccess = (log: ExecutorLog, mainId = log.mainId): boolean =>
  log.foundMain || (mainId === undefined ? log.mapped.some(isId) : log.mapped.includes(mainId));

export function loggedMisreading(log: ExecutorLog, release = log.release, mainId = log.mainId): Misreading | undefined {
  if (log.executor !== 'pns' || (release && !readsCgroups(release)) || showsSuccess(log, mainId)) return undefined;
  // A name that this release reads well cannot have come from it.
  const wrong = log.mapped.filter((name) => !NO_MISREADING.test(name) && !(release && isId(readName(release, name)!)));
  // A stray name beside well-read ids is a process caught while it was still being moved into its container.
  const read =
    wrong.find((name) => mainId && name.includes(mainId)) ??
    wrong.find((name) => parsePath(name).containerId) ??
    (log.mapped.some(isId) ? undefined : wrong[0]);
  if (read === undefined) return undefined;

  const inside = parsePath(read).containerId;
  const evidence = compact(
    'The executor\'s log has that name in a "mapped to pid" line, where an id is 64 hexadecimal digits.',
    inside && mainId && inside !== mainId && 'That is another container of the pod. All of them are named alike.',
    log.lost && 'It then reports that the container "may have exited too quickly".',
    log.ignoredWait && 'It stopped waiting for the container.',
    log.ignoredKill && 'It skipped a request to kill the container.',
    log.outputsFailed && 'Saving the outputs failed.',
  );
  return { read, trueId: mainId ?? inside ?? undefined, release, evidence };
}

/** For a log in which the executor lost a container without any sign of a misread id. */
export function lostContainer(log: ExecutorLog, release = log.release): Finding | undefined {
  if (log.executor !== 'pns' || !log.lost || log.foundMain) return undefined;
  const byName = release && !readsCgroups(release);
  const cleared = byName || log.mapped.some(isId);
  return {
    id: 'executor-missed-container',
    severity: 'info',
    message: `Argo's pns executor found no process for a container. ${
      log.unidentified && !cleared
        ? 'It saw a process, but could not get any name from its cgroup file.'
        : cleared || release
          ? 'Nothing here shows a misread id: the container probably ended before the executor looked.'
          : 'The text does not show why: a quick exit and a misread id both end in this message.'
    }`,
    evidence: compact(
      byName && `Release ${release.text} finds containers by name, and reads no cgroups.`,
      !byName && cleared && 'The ids that it did read are well formed.',
      !byName && !log.mapped.length && 'The text has no "mapped to pid" line. The whole log of `wait` may have one.',
    ),
    remedy: 'Make a very short container last a few seconds longer, or use the emissary executor of 3.1 and later.',
  };
}

/** `killed` is whether something else shows that a container was killed. */
export function unseenEnd({ executor = 'emissary', mainEnd }: ExecutorLog, killed: boolean): Finding[] {
  if (executor !== 'emissary' || !mainEnd || mainEnd === 'seen') return [];
  const awaited = mainEnd === 'awaited';
  const open = awaited
    ? 'Either `main` is still running, or the log is cut short, or `main` was killed together with its emissary, as an OOM kill does on cgroup v2.'
    : 'A stop, a deadline or an eviction does that, and so does the controller once `main` has been killed together with its emissary.';
  return [
    {
      id: 'executor-missed-end',
      severity: awaited && killed ? 'warning' : 'info',
      message: `${awaited ? 'The executor never sees `main` end in this log.' : 'The executor was told to stop before it saw `main` end.'} ${
        killed ? 'A container that is killed together with its emissary cannot report its end.' : open
      }`,
      evidence: [
        awaited
          ? 'The log has "Starting deadline monitor", and no "Main container completed" after it.'
          : 'Its wait ended with "context canceled".',
        'It learns of the end only from a file that the emissary in `main` writes as it exits.',
      ],
      remedy: awaited
        ? "Look at `main` in the pod's status. If it has ended and `wait` has not, check that Argo's controller is running and may exec in pods."
        : "Look at `main` in the pod's status, and at the workflow's message, for what ended it.",
    },
  ];
}

export function logFindings(log: ExecutorLog): Finding[] {
  const misreading = loggedMisreading(log);
  const finding = misreading ? misreadFinding(misreading) : lostContainer(log);
  return finding ? [finding] : [];
}
