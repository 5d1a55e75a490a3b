import { timeOf, type Container, type Pod, type Release } from '../base';
import { startedAt, type Cause, type Deadline } from '../run';

/** How an engine says that time ran out, for a text that comes without its run. */
export interface TimeoutMessage {
  /** Finds it inside a line. Its groups take only names and durations, so that they are safe to repeat. */
  pattern: RegExp;
  cause: Cause;
  meaning(...groups: string[]): string;
  remedy: string;
}

export type Role = 'main' | 'executor' | 'sidecar' | 'init';

export interface Executor {
  /** Undefined for a pod that does not show which. */
  name?: string;
  title: string;
  release?: Release;
  /** Undefined leaves it to Kubernetes' own conventions. */
  roleOf(container: Container): Role | undefined;
  /** The containers of all steps run from the start, and the later ones only wait. */
  takesTurns?: boolean;
  /** `since` is undefined while the first step still waits for the controller to call the pod ready. */
  turn?: { container: Container; since?: number };
  /** When a running main container's own command began. Undefined while it only waits for another. */
  startOf(container: Container): number | undefined;
  /** It died with the executor's process, so those that wait for it are told neither to start nor to skip. */
  strandedBy?: Container;
  /** It ended without running its command, whatever its exit code. */
  wasSkipped?(container: Container): boolean;
  /** Why the engine has ended the pod's task without ending the pod. */
  abandoned?: string;
  /** What the engine does about a container that cannot start, where it does not wait for a deadline. */
  givesUpOn?(container: Container): string | undefined;
  /** The container whose log is the executor's. */
  logContainer?: Container;
  deadlines: Deadline[];
  /** What the pod says that it runs, for when its run's status does not. */
  template?: string;
  /** The key under which an author sets a container's limits. */
  resourcesKey: string;
  /** Where an author sets the limits that a pod's containers share. */
  podResources?: string;
  /** What to check when the pod outlives a stop. */
  ifUnstopped: string;
}

export const podDeadline = ({ spec, status }: Pod): Deadline[] =>
  startedAt(timeOf(status?.startTime), 'timeout', "the pod's `activeDeadlineSeconds`", spec.activeDeadlineSeconds);

/** When a container that had to wait for others could begin its work. */
export const startAfter = ({ state }: Container, awaited: Container[]): number =>
  Math.max(
    timeOf(state.running?.startedAt) ?? 0,
    ...awaited.map(({ state }) => timeOf(state.terminated?.finishedAt) ?? 0),
  );
