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
  /** The container whose log is the executor's. */
  logContainer?: Container;
  deadlines: Deadline[];
  /** What the pod says that it runs, for when its run's status does not. */
  template?: string;
  /** The key under which an author sets a container's limits. */
  resourcesKey: string;
  /** What to check when the pod outlives a stop. */
  ifUnstopped: string;
}

export const podDeadline = ({ spec, status }: Pod): Deadline[] =>
  startedAt(timeOf(status?.startTime), 'timeout', "the pod's `activeDeadlineSeconds`", spec.activeDeadlineSeconds);
