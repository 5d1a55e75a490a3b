// An inspection or an explanation in words. The panel, the report, the hover and the terminal all show this one wording.
import { compact, formatBytes, formatCores, formatElapsed, hasEnded, plural } from '../../core/base';
import { formatDeadline } from '../../core/run';
import type { CgroupIdentity } from './cgroup';
import type { Subject } from './evidence';
import type { Explanation } from './explain';
import { gaugesOf } from './gauges';
import type { Inspection } from './inspector';
import type { ContainerView, Fact, View } from './page';
import type { Source } from './reading';
import { notesOf, stepName } from './result';

const SOURCE_NAMES: Record<Source, string> = {
  exec: 'exec',
  cadvisor: 'cAdvisor',
  summary: 'kubelet summary',
  metrics: 'metrics API',
  status: 'pod status only',
};

const facts = (values: Record<string, string | false | null | undefined>): Fact[] =>
  Object.entries(values).flatMap(([label, value]) => (value ? [{ label, value }] : []));

const clockTime = (time: number): string => `${new Date(time).toISOString().slice(11, 19)} UTC`;

const cgroupWords = ({ version, driver }: CgroupIdentity): string =>
  compact(
    version === 'hybrid' ? 'hybrid (v1 and v2)' : version,
    driver && (driver === 'mixed' ? 'systemd and cgroupfs drivers mixed' : `${driver} driver`),
  ).join(', ');

const sharedWords = (used: number | undefined, limit: number, format: (value: number) => string): string | false =>
  limit < Infinity &&
  `${used === undefined ? 'limit' : `${format(used)} of`} ${format(limit)}, shared by its containers`;

export function bannerOf({ gone, stale, now }: Inspection): string | undefined {
  if (gone) return `The pod has been deleted. This is how it was last seen, at ${clockTime(now)}.`;
  return stale && `Not current: this is how it was at ${clockTime(now)}. ${stale}`;
}

export function inspectionView(inspection: Inspection): View {
  const { pod, executor, context, findings, containers, deadlines, turn, podCgroup, shared, now } = inspection;
  // The engine will not wait for these deadlines, or has no more use for them.
  const doomed = !!executor?.abandoned || containers.some((container) => executor?.givesUpOn?.(container));
  const { tasks, taskLimit = Infinity } = podCgroup ?? {};
  const unmeasured = containers.some(
    ({ state, queued, figures }) => state.running && !queued && !figures.sources.length,
  );
  return {
    title: pod.metadata.name,
    subtitle: compact(context, pod.metadata.namespace, pod.spec.nodeName).join(' · '),
    banner: bannerOf(inspection),
    verdicts: findings,
    quiet: unmeasured
      ? "The pod's status shows nothing wrong. Its use of memory and CPU has not been measured."
      : pod.status?.phase === 'Failed'
        ? 'The pod failed, but not for memory, a deadline or an eviction. Its log may say why.'
        : 'Nothing here shows a problem.',
    facts: facts({
      Phase: pod.status?.phase,
      QoS: pod.status?.qosClass,
      Executor: executor && `${executor.title}, ${executor.release?.text ?? 'version unknown'}`,
      Executing:
        turn?.since !== undefined &&
        `step \`${stepName(turn.container.name)}\`, for ${formatElapsed((now - turn.since) / 1000)}`,
      Time: !doomed && deadlines.map((deadline) => formatDeadline(deadline, now)).join('; '),
      'Pod memory': sharedWords(shared.figures.workingSet, shared.memoryLimit, formatBytes),
      'Pod CPU': sharedWords(shared.figures.cores, shared.cpuLimit, formatCores),
      'Pod processes':
        taskLimit < Infinity &&
        !hasEnded(pod) &&
        (tasks === undefined ? `unavailable, limit ${taskLimit}` : `${tasks} of ${taskLimit}`),
      'Runtime class': pod.spec.runtimeClassName,
    }),
    notes: notesOf(inspection),
    offerExec:
      inspection.blind &&
      !inspection.gone &&
      containers.some(({ state, hold }) => state.running && hold?.kind === 'unmeasured'),
    containers: containers.map((container) => containerView(container, inspection)),
  };
}

export function containerView(container: Subject, inspection: Inspection): ContainerView {
  const { name, id, role, runtime, state, queued, status, figures, cgroup, cgroupText } = container;
  const { containers, findings, now } = inspection;
  const age = now - (figures.memoryAt ?? now);
  const check =
    cgroup.containerId === id
      ? 'the same in its cgroup'
      : cgroup.containerId
        ? 'not the one in its cgroup'
        : cgroupText && 'its cgroup namespace hides the id, as is normal';
  const only = role === 'main' && containers.filter((other) => other.role === role).length === 1;
  const sources = figures.sources.map((source) => SOURCE_NAMES[source]).join(' and ') || SOURCE_NAMES.status;
  return {
    name,
    state: compact(
      role !== 'main' && role,
      stateWords(container, inspection),
      status?.restartCount && plural(status.restartCount, 'restart'),
    ).join(', '),
    source: `Source: ${sources}${!figures.memoryAt ? '' : state.running ? (age > 5000 ? `, ${formatElapsed(age / 1000)} ago` : '') : `, last read at ${clockTime(figures.memoryAt)}`}`,
    open:
      only ||
      findings.some(({ container }) => container === name) ||
      (!queued && (!!state.running || figures.sources.length > 0)),
    gauges: gaugesOf(container, inspection),
    facts: facts({
      Runtime: runtime,
      'Container id': id && `\`${id}\`${check ? ` (${check})` : ''}`,
      Cgroup: cgroupWords(cgroup) || 'unavailable',
    }),
  };
}

function stateWords(container: Subject, { executor }: Inspection): string {
  const { id, state, queued } = container;
  const { running, terminated, waiting } = state;
  if (executor?.wasSkipped?.(container)) return 'skipped, because an earlier step failed';
  // The kubelet gives the exit code of a kill to a container that it never made.
  if (terminated?.reason === 'ContainerStatusUnknown' && !id && !terminated.startedAt)
    return 'not known to have started';
  if (terminated) return `exited with code ${terminated.exitCode}${terminated.reason ? ` (${terminated.reason})` : ''}`;
  if (queued && executor?.strandedBy) return 'will never start';
  if (running) return queued ? 'waiting for its turn' : 'running';
  return waiting?.reason ? `waiting (${waiting.reason})` : 'not started';
}

export function explanationView(explanation: Explanation): View {
  const { recognised, findings, notes, containerId, runtime, podUid, qos, executor, executorVersion } = explanation;
  const aboutCgroup = !!(explanation.version ?? containerId ?? podUid);
  const shown = (value: string | null): string | false => aboutCgroup && (value || 'not shown by this text');
  return {
    title: 'Cgroup or executor log',
    subtitle: 'Read from the text alone, with no cluster',
    verdicts: findings,
    quiet: recognised ? 'Nothing here shows a problem.' : 'The text was not recognised.',
    facts: facts({
      'Container id': shown(containerId && `\`${containerId}\``),
      Runtime: shown(runtime),
      'Pod UID': shown(podUid && `\`${podUid}\``),
      QoS: shown(qos),
      Cgroup: shown(cgroupWords(explanation)),
      Executor: compact(executor && `Argo's ${executor}`, executorVersion).join(', '),
    }),
    notes,
    offerExec: false,
    containers: [],
  };
}
