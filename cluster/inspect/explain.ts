// Explains pasted text, with no cluster.
import { compact } from '../../core/base';
import { cgroupLines, parseCgroup, parsePath, type CgroupIdentity } from './cgroup';
import { endingsIn } from './endings';
import {
  logFindings,
  parseExecutorLog,
  showsSuccess,
  unseenEnd,
  type ArgoExecutor,
  type ExecutorLog,
} from './executor-log';
import { worstFirst, type Finding } from './finding';
import { cgroupFileIn, unwrapped } from './pasted';
import { firstName, firstToRead, misreadFinding, predictMisreading } from './pns';
import { mixedDrivers } from './verdicts/identity';

export interface Explanation extends CgroupIdentity {
  /** False when the text is neither a cgroup file, an executor's log nor a message about an ending. */
  recognised: boolean;
  executor: ArgoExecutor | null;
  executorVersion: string | null;
  findings: Finding[];
  notes: string[];
}

const LONGEST_TEXT = 2 ** 24;

export function explainText(pasted: string): Explanation {
  if (pasted.length > LONGEST_TEXT) throw new Error('The text is longer than 16 MB. Select the start of the log.');
  const text = unwrapped(pasted);
  const log = parseExecutorLog(text);
  const fileText = cgroupFileIn(text, log.mainId);
  const file = parseCgroup(fileText);
  const identity = identityOf(text, file, log);
  const name = firstName(fileText);

  const logged = logFindings(log);
  const predicted =
    log.executor === 'pns' && log.release && name && file.containerId && !log.mapped.length && !showsSuccess(log)
      ? predictMisreading(log.release, name, file.containerId, 'The first name in the cgroup file is')
      : undefined;
  const endings = endingsIn(pasted);
  const killed = endings.some(({ id }) => id === 'oom-killed' || id === 'process-killed');
  const findings = [
    ...(predicted ? [misreadFinding(predicted)] : logged),
    ...endings,
    ...unseenEnd(log, killed),
    ...mixedDrivers(identity.driver),
  ];
  const signs = [file.version, identity.containerId, identity.podUid, log.executor, log.release, log.mainEnd];
  const recognised = signs.some(Boolean) || findings.length > 0;

  return {
    ...identity,
    recognised,
    executor: log.executor ?? null,
    executorVersion: log.release?.text ?? null,
    findings: worstFirst(findings),
    notes: recognised
      ? notesOn(fileText, file, log)
      : [
          "This is not the text of /proc/PID/cgroup, the log of an Argo pod's `wait` container, or a message about a kill or a timeout.",
        ],
  };
}

function identityOf(text: string, file: CgroupIdentity, log: ExecutorLog): CgroupIdentity {
  if (file.containerId && (!log.mainId || log.mainId === file.containerId)) return file;
  const names = log.mapped.map(parsePath);
  const logged = names.find((name) => name.containerId === log.mainId) ?? names.find((name) => name.containerId);
  if (log.mainId ?? logged) {
    const shape = logged ?? parsePath('');
    return { ...shape, containerId: log.mainId ?? shape.containerId, version: file.version };
  }
  // A path alone, as cAdvisor, systemd and error messages give it.
  const path = text.trim();
  if (file.version || /\s/.test(path)) return file;
  const alone = parsePath(path);
  // An image's layer has a name of the same kind, with folders below it.
  const proved = alone.podUid ?? alone.runtime ?? (alone.containerId && path.endsWith(alone.containerId));
  return proved ? { ...alone, version: null } : file;
}

function notesOn(text: string, file: CgroupIdentity, log: ExecutorLog): string[] {
  const lines = cgroupLines(text);
  const atRoot = lines.length > 0 && lines.every(({ path }) => path === '/');
  const name = firstName(text);
  const since = name && file.podUid && file.containerId ? firstToRead(name, file.containerId) : undefined;
  const endsAtPod = lines.some(({ path }) => {
    const last = parsePath(path.slice(path.lastIndexOf('/')));
    return last.podUid && !path.includes('.slice:');
  });
  // Where the log has a version or a name that it read, there is a verdict instead.
  const undecided = !log.executor || (log.executor === 'pns' && !log.release && !log.mapped.length && !log.foundMain);
  return compact(
    atRoot &&
      "A path of / is normal: the container has its own cgroup namespace, which hides its id. The pod's status has the id.",
    file.monitor && "This process is the container's monitor, conmon, which runs outside the container.",
    !file.containerId &&
      !file.monitor &&
      !!file.podUid &&
      (endsAtPod
        ? "This is the pod's own cgroup, above its containers."
        : 'The name below the pod is not a whole container id. The text may be cut short.'),
    lines.length && !atRoot && !file.containerId && !file.podUid && !file.monitor && 'These paths name no container.',
    lines.some(({ path }) => /(^|\/)\.\.\//.test(path)) &&
      'The path is relative to the cgroup namespace of whoever read it, so its outer part is hidden.',
    file.version === 'hybrid' &&
      `Both versions are mounted. The limits are in the ${lines.some(({ controllers }) => controllers.includes('memory')) ? 'v1' : 'v2'} files.`,
    undecided &&
      since &&
      since !== '2.3.0' &&
      `Only if this is an Argo pod with the pns executor: releases before ${since} misread this form.`,
    log.mainEnd === 'seen' && log.executor !== 'pns' && 'The executor saw the main container end.',
    lines.length && log.executor && log.executor !== 'pns' && `The ${log.executor} executor does not read cgroups.`,
    log.executor === 'pns' && showsSuccess(log) && 'The executor read the container id correctly.',
  );
}
