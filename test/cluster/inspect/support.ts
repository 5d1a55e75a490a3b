// Pods, logs and readings for the tests that need no cluster.
import { situationOf, type ContainerEvidence, type Evidence } from '../../../cluster/inspect/evidence';
import type { Inspection } from '../../../cluster/inspect/inspector';
import type { Measures, Reading, Source } from '../../../cluster/inspect/reading';
import { judge } from '../../../cluster/inspect/verdicts';
import type { ContainerSpec, ContainerStatus, Pod } from '../../../core/base';

export const MIB = 2 ** 20;
export const NOW = Date.parse('2026-03-01T12:00:00Z');
export const ID = 'a1'.repeat(32);
export const OTHER_ID = 'b2'.repeat(32);
export const UID = '3f0c2a9e-51b7-4d28-9a64-0e7d5c1b8f42';
export const SLICE = `kubepods-besteffort-pod${UID.replaceAll('-', '_')}.slice`;

export const ago = (seconds: number): string => new Date(NOW - seconds * 1000).toISOString();
export const running = (seconds = 300) => ({ running: { startedAt: ago(seconds) } });
export const exited = (exitCode: number, reason: string, seconds = 10) => ({
  terminated: { exitCode, reason, finishedAt: ago(seconds) },
});

export type Member = ContainerSpec & Omit<ContainerStatus, 'resources'>;
type Extras = { [Part in 'metadata' | 'spec' | 'status']?: Partial<Pod[Part]> };

/** The first container has `ID`, and the others `OTHER_ID`. All run unless they say otherwise. */
export function podOf(members: Member[], { metadata, spec, status }: Extras = {}): Pod {
  return {
    metadata: {
      name: 'work',
      namespace: 'ci',
      uid: UID,
      resourceVersion: '1',
      creationTimestamp: ago(310),
      ...metadata,
    },
    spec: { nodeName: 'node-1', restartPolicy: 'Never', containers: members, ...spec },
    status: {
      phase: 'Running',
      startTime: ago(305),
      containerStatuses: members.map((member, index) => ({
        containerID: `containerd://${index ? OTHER_ID : ID}`,
        state: running(),
        ...member,
      })),
      ...status,
    },
  };
}

export const reading = (source: Source, secondsAgo: number, measures: Measures, containerId = ID): Reading => ({
  source,
  containerId,
  at: NOW - secondsAgo * 1000,
  clock: NOW - secondsAgo * 1000,
  ...measures,
});

/** `first` is what was collected about the pod's first container. */
export function inspect(pod: Pod, first: Partial<ContainerEvidence> = {}, more: Partial<Evidence> = {}): Inspection {
  const containers = new Map([[pod.spec.containers[0]!.name, { id: ID, history: [], ...first }]]);
  return inspectionOf({ pod, now: NOW, containers, ...more });
}

export function inspectionOf(evidence: Evidence): Inspection {
  const situation = situationOf(evidence);
  return { ...situation, context: 'test', findings: judge(situation), gaps: [], blind: false, gone: false };
}

export const verdicts = ({ findings }: Pick<Inspection, 'findings'>): string[] =>
  findings.map(({ id, severity }) => `${id} ${severity}`);

/** In the format of Argo 2's `wait` container. Without a version, it is a log whose start was cut off. */
export function waitLog(version: string | undefined, mapped: string[], lost = true): string {
  const failure = `Failed to determine pid for containerID ${ID}: container may have exited too quickly`;
  return [
    ...(version
      ? [
          'Creating PNS executor (namespace: ci, pod: work, pid: 7, hasOutputs: false)',
          `Executor (version: ${version}, build_date: 2020-01-01T00:00:00Z) initialized (pod: ci/work) with template:\\n{\\"env\\":\\"hunter2-token\\"}`,
          `main container started with container ID: ${ID}`,
        ]
      : []),
    ...mapped.map((name, index) => `containerID ${name} mapped to pid ${20 + index}`),
    lost ? `Ignoring wait failure: ${failure}. Process assumed to have completed` : 'Main pid identified as 20',
  ]
    .map((message) => `time="2026-03-01T11:55:00Z" level=info msg="${message}"`)
    .join('\n');
}
