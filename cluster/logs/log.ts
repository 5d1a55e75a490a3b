// Follows one container's log across cut connections, and keeps what it has read.
import { hasEnded, messageOf, type Pod } from '../../core/base';
import { backoff, find, hasStatus, isProblem, PODS, sleep, type Connection, type Target } from '../kube';
import { LogBuffer } from './buffer';

export interface LogSource {
  namespace: string;
  pod: string;
  container: string;
}

/** `unmade` waits for the pod, and `waiting` for its container. `gone` means that what is kept here is all there is. */
export type LogState = 'unmade' | 'waiting' | 'following' | 'interrupted' | 'complete' | 'gone' | 'refused';

export const MAX_LOG_CHARACTERS = 2 * 2 ** 20;
export const MAX_EARLIER_LINES = 20_000;

export class Log {
  readonly buffer = new LogBuffer(MAX_LOG_CHARACTERS);
  state: LogState = 'waiting';
  /** Why it is interrupted or refused. */
  problem?: string;
  /** Whether the first read began at the limit of lines, and so probably not at the start. */
  beganLate = false;
  private readonly pod: Target;

  constructor(
    private readonly connection: Connection,
    private readonly source: LogSource,
    private readonly onChange: () => void,
    /** Whether its run may yet make the pod. */
    private readonly isAwaited: () => boolean,
  ) {
    this.pod = { resource: PODS, namespace: source.namespace, name: source.pod };
  }

  get finished(): boolean {
    return this.state === 'complete' || this.state === 'gone' || this.state === 'refused';
  }

  /** Reads up to the present, once. A fault is left in `state`. */
  async catchUp(signal: AbortSignal): Promise<void> {
    await this.read(false, signal).catch((error) => signal.aborted || this.fail(error));
  }

  /** Reads until the container ends or the signal fires. A fault is left in `state`. */
  async follow(signal: AbortSignal): Promise<void> {
    for (let failures = 0; !signal.aborted; failures++) {
      const began = Date.now();
      try {
        await this.read(true, signal);
        // A stream also ends cleanly when a proxy tires of it, or at once while the pod has no node.
        const state = await this.containerState(signal);
        // It may have ended between the two calls, with more to say.
        if (state === 'complete') await this.read(false, signal).catch(() => undefined);
        this.set(state);
      } catch (error) {
        if (signal.aborted) return;
        this.fail(error);
        if (this.state === 'waiting') await this.containerState(signal).then((state) => this.set(state), noop);
      }
      if (this.finished) return;
      if (Date.now() - began > 10_000) failures = 0;
      const pause = Math.min(backoff(failures), this.state === 'waiting' || this.state === 'unmade' ? 2000 : Infinity);
      await sleep(pause, signal).catch(noop);
    }
  }

  private async read(follow: boolean, signal: AbortSignal): Promise<void> {
    const sinceTime = this.buffer.resume();
    const tailLines = sinceTime ? undefined : MAX_EARLIER_LINES;
    const query = { container: this.source.container, timestamps: true, follow, sinceTime, tailLines };
    const body = await this.connection.stream({ ...this.pod, subresource: 'log' }, { signal, query });
    if (follow) this.set('following');
    let lines = 0;
    for await (const chunk of body) {
      this.buffer.push(chunk);
      for (let at = chunk.indexOf(10); at >= 0 && tailLines && !follow; at = chunk.indexOf(10, at + 1)) lines++;
      this.beganLate ||= lines >= MAX_EARLIER_LINES;
      this.onChange();
    }
  }

  private async containerState(signal: AbortSignal): Promise<LogState> {
    let pod: Pod | undefined;
    try {
      pod = await find<Pod>(this.connection, this.pod, { signal });
    } catch (error) {
      // With no right to look, the end of the stream is all there is to go by.
      if (isProblem(error, 'forbidden') && this.state === 'following') return 'complete';
      throw error;
    }
    if (!pod) return this.absence();
    const { state } = pod.status?.containerStatuses?.find(({ name }) => name === this.source.container) ?? {};
    const ended = state?.terminated ?? hasEnded(pod);
    if (ended) return pod.metadata.deletionTimestamp ? 'gone' : 'complete';
    return state?.running ? 'following' : 'waiting';
  }

  private absence(): LogState {
    return this.isAwaited() ? 'unmade' : 'gone';
  }

  private fail(error: unknown): void {
    const message = messageOf(error);
    if (isProblem(error, 'not-found')) this.set(this.absence());
    else if (isProblem(error, 'forbidden') || / is not valid for pod /.test(message)) this.set('refused', message);
    else if (hasStatus(error, 400)) this.set('waiting');
    else this.set('interrupted', message);
  }

  private set(state: LogState, problem?: string): void {
    [this.state, this.problem] = [state, problem];
    this.onChange();
  }
}

const noop = (): void => undefined;
