// Explains pasted text, with no cluster.
import { cgroupLines, parseCgroup, parsePath, type CgroupIdentity } from './cgroup';
import { logFindings, parseExecutorLog, showsSuccess, type ArgoExecutor, type ExecutorLog } from './executor-log';
import { known, worstFirst, type Finding } from './finding';
import { firstName, firstToRead, misreadFinding, predictMisreading } from './pns';
import { mixedDrivers } from './verdicts/identity';

export interface Explanation extends CgroupIdentity {
  /** False when the text is neither a cgroup file nor an executor's log. */
  recognised: boolean;
  executor: ArgoExecutor | null;
  executorVersion: string | null;
  findings: Finding[];
  notes: string[];
}

const LONGEST_TEXT = 2 ** 24;

export function explainText(text: string): Explanation {
  if (text.length > LONGEST_TEXT) throw new Error('The text is longer than 16 MB. Select the start of the log.');
  const log = parseExecutorLog(text);
  const file = parseCgroup(text);
  const identity = identityOf(text, file, log);
  const recognised = !!(file.version ?? identity.containerId ?? identity.podUid ?? log.executor ?? log.release);
  const name = firstName(text);

  const logged = logFindings(log);
  const predicted =
    log.executor === 'pns' && log.release && name && file.containerId && !log.mapped.length && !showsSuccess(log)
      ? predictMisreading(log.release, name, file.containerId, 'The first name in the cgroup file is')
      : undefined;
  const findings = [...(predicted ? [misreadFinding(predicted)] : logged), ...mixedDrivers(identity.driver)];

  return {
    ...identity,
    recognised,
    executor: log.executor ?? null,
    executorVersion: log.release?.text ?? null,
    findings: worstFirst(findings),
    notes: recognised
      ? notesOn(text, file, log)
      : ["This is neither the text of /proc/PID/cgroup nor the log of an Argo pod's `wait` container."],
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
  return file.version || /\s/.test(path) ? file : { ...parsePath(path), version: null };
}

function notesOn(text: string, file: CgroupIdentity, log: ExecutorLog): string[] {
  const lines = cgroupLines(text);
  const atRoot = lines.length > 0 && lines.every(({ path }) => path === '/');
  const name = firstName(text);
  const since = name && file.podUid && file.containerId ? firstToRead(name, file.containerId) : undefined;
  return known(
    atRoot &&
      "A path of / is normal: the container has its own cgroup namespace, which hides its id. The pod's status has the id.",
    file.monitor && "This process is the container's monitor, conmon, which runs outside the container.",
    !file.containerId && !file.monitor && !!file.podUid && "This is the pod's own cgroup, above its containers.",
    lines.length && !atRoot && !file.containerId && !file.podUid && !file.monitor && 'These paths name no container.',
    lines.some(({ path }) => /(^|\/)\.\.\//.test(path)) &&
      'The path is relative to the cgroup namespace of whoever read it, so its outer part is hidden.',
    file.version === 'hybrid' &&
      `Both versions are mounted. The limits are in the ${lines.some(({ controllers }) => controllers.includes('memory')) ? 'v1' : 'v2'} files.`,
    !log.executor &&
      since &&
      since !== '2.3.0' &&
      `Only if this is an Argo pod with the pns executor: releases before ${since} misread this form.`,
    log.executor && log.executor !== 'pns' && `The ${log.executor} executor does not read cgroups.`,
    log.executor === 'pns' && showsSuccess(log) && 'The executor read the container id correctly.',
  );
}
