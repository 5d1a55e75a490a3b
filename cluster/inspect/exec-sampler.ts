// The exec source for one life of one container.
import { messageOf, type Container } from '../../core/base';
import { ignoring, isAllowed, isProblem, type Connection } from '../kube';
import { parseCgroup } from './cgroup';
import { locateFiles, parseFiles, type Layout } from './cgroup-files';
import { MissingTool, readFiles, TOOLS, type ExecTarget, type Tool } from './exec';
import { execInterval } from './guard';
import { TIME_LIMIT } from './kubelet-stats';
import type { Sample } from './reading';

const RETRY = 15_000;
const NO_RIGHT = 'you lack `get` and `create` on `pods/exec`';
const HIDDEN = 'the container cannot see its own cgroup files';

export class ExecSampler {
  /** The text of /proc/self/cgroup. PID 1 would be another container's when the pod shares its processes. */
  cgroupText?: string;
  /** Why the last try failed. */
  failure?: string;
  private tools: Tool[] = [...TOOLS];
  private layout?: Layout;
  private mismatches = 0;
  private asked = false;
  private due = 0;

  constructor(
    private readonly connection: Connection,
    private readonly target: ExecTarget,
  ) {}

  /** It has failed in a way that trying again would not mend. */
  get ended(): boolean {
    return this.due === Infinity;
  }

  /** A sample, if one is due and can be had. */
  async read(container: Container, signal: AbortSignal): Promise<Sample | undefined> {
    const began = Date.now();
    if (began < this.due) return undefined;
    try {
      const sample = await this.measure(container, signal);
      if (sample) this.failure = undefined;
      // A little early, so that a caller with the same interval does not miss every other turn.
      this.due = Math.max(this.due, began + execInterval(container) - 250);
      return sample;
    } catch (error) {
      signal.throwIfAborted();
      if (isProblem(error, 'forbidden')) return this.giveUp(`${NO_RIGHT}, or a policy refuses it`);
      if (error instanceof MissingTool) return this.giveUp('the image has neither `cat` nor a shell');
      this.failure = `it failed: ${messageOf(error)}`;
      this.due = Date.now() + RETRY;
      return undefined;
    }
  }

  /** Finds out without an exec whether one would be refused, so that nobody is offered what they cannot have. */
  async checkRight(signal: AbortSignal): Promise<void> {
    if (this.asked) return;
    const { namespace, pod: name } = this.target;
    // A WebSocket begins with a GET.
    const right = { namespace, name, verb: 'get', resource: 'pods', subresource: 'exec' };
    const allowed = await isAllowed(this.connection, right, { signal, timeoutMs: TIME_LIMIT }).catch(
      ignoring('timeout', 'unreachable', 'interrupted', 'login'),
    );
    this.asked = true;
    if (allowed === false) this.giveUp(NO_RIGHT);
  }

  private async measure(container: Container, signal: AbortSignal): Promise<Sample | undefined> {
    if (!this.layout) {
      const paths = { cgroup: '/proc/self/cgroup', mounts: '/proc/self/mountinfo' };
      const { cgroup = '', mounts = '' } = await this.files(paths, signal);
      const { containerId } = parseCgroup(cgroup);
      const other = containerId !== null && containerId !== container.id;
      // The first time, the container may simply have restarted since its status was read.
      if (other && ++this.mismatches < 2) return undefined;
      this.cgroupText = cgroup;
      if (other) return this.giveUp("the cgroup that it reaches is another container's");
      this.layout = locateFiles(cgroup, mounts);
      if (!this.layout) return this.giveUp(HIDDEN);
    }
    const sample = parseFiles(await this.files(this.layout, signal), Date.now());
    // A sandbox shows its guest's cgroups, which know nothing of the container's limit.
    const limited = container.spec.resources?.limits?.memory && container.memoryLimit < Infinity;
    return !sample || (limited && sample.memoryLimit === Infinity) ? this.giveUp(HIDDEN) : sample;
  }

  private async files(paths: Record<string, string>, signal: AbortSignal): ReturnType<typeof readFiles> {
    for (;;) {
      try {
        return await readFiles(this.connection, this.target, this.tools[0]!, paths, signal);
      } catch (error) {
        if (!(error instanceof MissingTool) || this.tools.length === 1) throw error;
        this.tools.shift();
      }
    }
  }

  private giveUp(reason: string): undefined {
    this.failure = reason;
    this.due = Infinity;
    return undefined;
  }
}
