// What a pasted status message or log says about why work ended. Only names and durations are repeated from it.
import { code, compact } from '../../core/base';
import { ENGINES } from '../../core/engines';
import type { Finding } from './finding';
import { unwrapped } from './pasted';

const NAME = String.raw`[a-z\d][a-z\d-]{0,62}`;
/** As Argo, Tekton and the kernel say it. Docker has a field `OOMKilled` that is usually false. */
const OOM =
  /\bOOMKilled\b(?!"?[:=] ?false)|\b(?:Step|Sidecar|InitContainer)OOM\b|\b[Oo]ut of memory: Kill(?:ed)? process|\boom-kill:constraint=/;
const OOM_OF = new RegExp(
  String.raw`(?:^|[ "'])(?!(?:message|reason|error|status):)(${NAME})(?:: OOMKilled \(|" exited with code \d+: OOMKilled)`,
);
/** The kernel says which limit it was. */
const NODE_OOM = /constraint=CONSTRAINT_NONE|(?<!cgroup )Out of memory: Kill/;
const EXIT_CODE = /\bexit(?:ed with)?[ _]?(?:code|status)"?[:=]? ?"?(\d{1,3})\b/gi;
const KILLED = [
  // dash and BusyBox, after any prefix that a log viewer adds.
  /(?:^|[\]:] ?|\dZ )[ \t]{0,40}Killed[ \t]*\r?$/m,
  // bash, with the process id or the job's number.
  /(?:\bline \d{1,6}: {1,9}\d{1,7}|\[\d{1,3}\][+-]?) {1,4}Killed\b|\d Killed {2}/,
  /\bzsh: killed\b|\bsignal: killed\b|\bKilled signal terminated program\b|\b(?:by|with) signal (?:9|SIGKILL)\b/,
];

/** What an author wrote: the template that Argo's executor logs, and a retry's condition on how an attempt ended. */
const QUOTES_TEMPLATE = /Executor.{0,200}initialized|\blastRetry\./;

export function endingsIn(pasted: string): Finding[] {
  const text = unwrapped(
    pasted
      .split('\n')
      .filter((line) => !QUOTES_TEMPLATE.test(line))
      .join('\n'),
  );
  // YAML and terminals fold long messages.
  const flat = text
    .replace(/\\\n\s*\\?/g, '')
    .replace(/\s+/g, ' ')
    .trim();
  const exitCodes = [...flat.matchAll(EXIT_CODE)].map(([, exitCode]) => Number(exitCode));
  const imposed = [...timeouts(flat), ...byKubelet(flat)];
  const memory = outOfMemory(flat, exitCodes);
  // A timeout or an eviction ends in SIGKILL too, and so explains it.
  const kill = memory ?? (imposed.length ? undefined : killed(text, exitCodes));
  return kill ? [kill, ...imposed] : imposed;
}

function outOfMemory(text: string, exitCodes: number[]): Finding | undefined {
  const sign = OOM.exec(text)?.[0];
  if (!sign) return undefined;
  const container = OOM_OF.exec(text)?.[1];
  const who = container ? code(container) : sign.includes('OOM') ? 'A container' : 'A process';
  const survived = exitCodes.length > 0 && exitCodes.every((exitCode) => exitCode === 0);
  const ofNode = NODE_OOM.test(text);
  return {
    id: 'oom-killed',
    severity: survived ? 'warning' : 'error',
    container,
    message: survived
      ? 'A process was killed for memory, although its container exited with code 0. Its work may be incomplete.'
      : `${who} was killed for memory${ofNode ? ', because the node itself ran out' : ''}.`,
    evidence: compact(
      sign.includes('OOM') ? `The text has the reason ${sign}.` : "The text has the kernel's report of the kill.",
      exitCodes.includes(137) && 'Exit code 137 is 128 + 9, for SIGKILL.',
    ),
    remedy: ofNode
      ? 'Give it a memory request that covers its use, so that it gets a node with room.'
      : "Raise its memory limit, or lower the tool's heap size or parallelism. Inspect Pod names the limit.",
  };
}

function killed(text: string, exitCodes: number[]): Finding | undefined {
  const said = KILLED.some((pattern) => pattern.test(text));
  if (!said && !exitCodes.includes(137)) return undefined;
  return {
    id: 'process-killed',
    severity: 'warning',
    message: said
      ? 'A process got SIGKILL, and its parent lived to report it. In a container that is most often the kernel, at the memory limit, but this text does not prove it.'
      : 'A process got SIGKILL. The kernel sends it at a memory limit, but so do a timeout, a stop and an eviction, and this text does not tell which.',
    evidence: compact(
      said && 'The text has a report of a killed child, such as the `Killed` of a shell.',
      exitCodes.includes(137) && 'Exit code 137 is 128 + 9, for SIGKILL.',
    ),
    remedy: "See whether the pod's status has reason OOMKilled, or inspect the pod. If so, raise the memory limit.",
  };
}

const timeouts = (text: string): Finding[] =>
  ENGINES.flatMap(({ api, pods }) =>
    pods.timeouts
      .filter(({ pattern }) => pattern.test(text))
      .filter(({ cause }, index, found) => found.findIndex((other) => other.cause === cause) === index)
      .map((timeout) => ({
        id: timeout.cause,
        severity: 'error',
        message: timeout.meaning(...timeout.pattern.exec(text)!.slice(1)),
        evidence: [`The text has the message that ${api.product} gives for this.`],
        remedy: timeout.remedy,
      })),
  );

function byKubelet(text: string): Finding[] {
  const found: Finding[] = [];
  const evidence = ["The text has the kubelet's message for this."];
  if (text.includes('Pod was active on the node longer than the specified deadline')) {
    found.push({
      ...{ id: 'deadline-exceeded', severity: 'error', evidence },
      message:
        "The kubelet ended the pod at its activeDeadlineSeconds. Argo sets that from the template's `timeout` or `activeDeadlineSeconds`, or from what is left of the workflow's.",
      remedy: 'Allow it more time, or find what made it slow. Pulling images and init containers count.',
    });
  }
  const scarce = /The node was low on resource: ([a-z-]{1,30})/.exec(text)?.[1];
  if (scarce) {
    found.push({
      ...{ id: 'evicted', severity: 'error', evidence },
      message: `The kubelet evicted the pod, because its node ran short of ${scarce}.`,
      remedy: 'Request what the work really uses: pods that exceed their requests go first.',
    });
  }
  return found;
}
