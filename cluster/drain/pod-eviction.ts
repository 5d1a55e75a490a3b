// One pod's way off a node. Each pod goes at its own pace, and none waits for another.
import { formatElapsed, formatList, hasEnded, type Pod } from '../../core/base';
import { runOfPod } from '../../core/engines';
import type { RunRef } from '../../core/run';
import { deadline, find, isProblem, podTarget, sleep, type Deadline } from '../kube';
import type { Refusal } from './disruption-budgets';
import { evict, evictionErrorOf, type EvictionError } from './eviction';
import { endOf, isReady, isTerminating, type Node } from './objects';
import type { Operation } from './operation';
import type { DrainOptions } from './options';
import { awaitsResult, runName } from './pipeline';
import { isOverdue, overdueReason, type PlannedPod } from './plan';
import { readRuns } from './snapshot';
import { Wakeup, type Pacer } from './waiting';

export type Stage =
  'queued' | 'evicting' | 'refused' | 'waiting' | 'stopping' | 'terminating' | 'gone' | 'skipped' | 'held';

export interface PodReport extends Pick<PlannedPod, 'node' | 'namespace' | 'name' | 'uid' | 'reasons'> {
  outcome: 'evicted' | 'skipped' | 'remaining';
  /** `held` is a pod that this drain will do no more about. `queued` has not had its turn. */
  stage: Stage;
  /** What keeps it there now. It is also the first of `reasons`. */
  blocker?: string;
  /** Whether waiting alone will not move it. */
  stuck: boolean;
}

/** What the evictions from one node share. */
export interface EvictionContext {
  operation: Operation;
  options: DrainOptions;
  pace: Pacer;
  node(): Node;
  stop(run: RunRef): Promise<void>;
}

const LONGEST_PAUSE = 5000;
/** Argo's controller looks at a workflow every ten seconds. */
export const RESULT_LIMIT = 15_000;
/** The default grace period, and as long again for the controller. */
const SLOW_STOP = 60_000;

export function reportOf(planned: PlannedPod, stage: Stage, blocker?: string, stuck = stage === 'held'): PodReport {
  const { node, namespace, name, uid, refusal } = planned;
  const outcome = stage === 'gone' ? 'evicted' : stage === 'skipped' ? 'skipped' : 'remaining';
  // Once the server has answered, its answer replaces the forecast.
  const lasting = planned.reasons.filter(
    (reason) => stage === 'held' || stage === 'queued' || reason !== refusal?.reason,
  );
  const reasons = blocker ? [blocker, ...lasting] : lasting;
  return { node, namespace, name, uid, outcome, stage, reasons, stuck, ...(blocker && { blocker }) };
}

export class PodEviction {
  stage: Stage = 'evicting';
  /** Why its budget refuses, from the budget itself. The server's own words can mislead. */
  diagnosis?: Refusal;
  /** When it was found gone, unless its run had recorded its result by then. */
  goneAt?: number;
  private recorded = false;
  private failure?: EvictionError;
  private note?: string;
  private stoppedAt = Infinity;
  private readonly began = Date.now();
  private readonly wakeup = new Wakeup();
  private readonly life: Deadline;
  private readonly operation: Operation;

  constructor(
    public pod: Pod,
    readonly planned: PlannedPod,
    private readonly context: EvictionContext,
  ) {
    this.life = deadline(Infinity, context.operation.signal);
    this.operation = { connection: context.operation.connection, signal: this.life.signal };
    this.diagnosis = planned.refusal;
  }

  get settled(): boolean {
    return ['gone', 'skipped', 'held', 'queued'].includes(this.stage);
  }

  get refusedByBudget(): boolean {
    return this.stage === 'refused' && this.failure?.kind === 'budget';
  }

  /** Resolves when the pod has settled, or the drain has ended. */
  async run(): Promise<void> {
    const { action } = this.planned;
    if (action === 'skip' || action === 'block') this.settle(action === 'skip' ? 'skipped' : 'held');
    try {
      this.life.signal.throwIfAborted();
      if (action === 'stop') await this.stopRun();
      if (action !== 'evict') await this.outlast();
      if (hasEnded(this.pod) && runOfPod(this.pod)) await this.awaitResult();
      await this.evict();
      await this.awaitEnd();
    } catch (error) {
      if (!this.life.signal.aborted) throw error;
    } finally {
      this.life.end();
    }
  }

  /** Lists and the watch can overtake each other, but a pod never goes back from finished or terminating. */
  update(pod: Pod): void {
    const steps = [hasEnded, isTerminating].map((is) => Number(is(pod)) - Number(is(this.pod)));
    if (steps.includes(-1)) return;
    this.pod = pod;
    if (steps.includes(1)) this.wakeup.wake();
  }

  /** Its budget may have opened. */
  nudge(): void {
    this.wakeup.wake();
  }

  /** Ends whatever is under way for this pod. */
  settle(stage: 'gone' | 'skipped' | 'held' | 'queued', note?: string): void {
    if (this.stage === 'skipped' || this.stage === 'gone') return;
    [this.stage, this.note] = [stage, note];
    if (stage === 'gone' && !this.recorded) this.goneAt = Date.now();
    this.life.end();
  }

  report(now: number): PodReport {
    const { stage, planned, diagnosis, failure } = this;
    if (stage === 'terminating') return reportOf(planned, stage, ...this.whyTerminating(now));
    if (this.refusedByBudget && diagnosis)
      return reportOf(planned, stage, diagnosis.reason, diagnosis.outlook === 'stuck');
    if (stage === 'refused') return reportOf(planned, stage, failure?.reason);
    // An affinity assistant, which is waited for only where its run cannot go on.
    if (stage === 'waiting' && !planned.run && !this.note)
      return reportOf({ ...planned, reasons: [] }, stage, planned.reasons[0], true);
    if (!planned.run || this.note || this.settled || stage === 'evicting') return reportOf(planned, stage, this.note);

    // The plan's first reason holds the time that was left then.
    const current = { ...planned, reasons: planned.reasons.slice(1) };
    const run = runName(planned.run);
    if (stage === 'stopping') {
      const slow = now - this.stoppedAt > SLOW_STOP;
      const state = slow
        ? ` ${formatElapsed((now - this.stoppedAt) / 1000)} ago, but the pod still runs`
        : ', and the pod has yet to end';
      return reportOf(current, stage, `${run} was asked to stop${state}.`, slow);
    }
    if (planned.leftOver) return reportOf(current, stage, planned.reasons[0], now - this.began > SLOW_STOP);
    const left = (planned.secondsLeft ?? NaN) - (now - this.began) / 1000;
    const time = Number.isNaN(left)
      ? ''
      : left > 0
        ? `, for at most ${formatElapsed(left)} more`
        : ', past its time limit';
    const state = this.pod.status?.phase === 'Running' ? 'is still working' : 'has yet to start working';
    return reportOf(current, stage, `It ${state} for ${run}${time}.`);
  }

  private whyTerminating(now: number): [blocker: string, stuck: boolean] {
    const { deletionTimestamp, finalizers = [] } = this.pod.metadata;
    // That timestamp is the end of the grace period.
    const left = (Date.parse(deletionTimestamp ?? '') - now) / 1000;
    if (finalizers.length && (left <= 0 || hasEnded(this.pod))) {
      return [`It is terminating, but held by the finalizer ${formatList(finalizers)}.`, left < -10];
    }
    if (!isReady(this.context.node()))
      return ['It is terminating, but the node is not Ready to confirm its end.', true];
    if (left < -10) return [`It is still terminating, ${formatElapsed(-left)} after its grace period.`, true];
    return [`It is terminating${left > 0 ? `, with ${formatElapsed(left)} of its grace period left` : ''}.`, false];
  }

  private enter(stage: Stage, note?: string): void {
    this.life.signal.throwIfAborted();
    [this.stage, this.note] = [stage, note];
  }

  private async stopRun(): Promise<void> {
    const run = this.planned.run!;
    this.enter('stopping', `Asking ${runName(run)} to stop.`);
    for (let tries = 0; !hasEnded(this.pod); tries++) {
      try {
        await this.context.stop(run);
        this.stoppedAt = Date.now();
        return this.enter('stopping');
      } catch (error) {
        const failure = evictionErrorOf(error);
        const note = `${runName(run)} could not be stopped. ${failure.reason}`;
        if (failure.kind === 'fatal' || isProblem(error, 'not-installed')) this.settle('held', note);
        this.enter('stopping', note);
        await this.pause(failure, tries);
      }
    }
  }

  private async outlast(): Promise<void> {
    if (this.stage !== 'stopping') this.enter('waiting');
    while (!hasEnded(this.pod) && !isTerminating(this.pod)) await this.wakeup.wait(Infinity, this.life.signal);
  }

  /** The engine's controller may be slow, or may itself have been evicted. A finished pod does no harm by staying. */
  private async awaitResult(): Promise<void> {
    const end = Date.now() + RESULT_LIMIT;
    // With no right to look, time is all there is to go by. A pod found finished may have finished a moment ago.
    const blindEnd = this.planned.action === 'evict' ? Math.min(end, endOf(this.pod) + RESULT_LIMIT) : end;
    const run = runName(runOfPod(this.pod)!);
    for (let tries = 0; !isTerminating(this.pod); tries++) {
      const result = await this.context.pace(() => this.readResult());
      this.recorded = result === 'recorded' || (result === 'hidden' && Date.now() > blindEnd);
      if (this.recorded) return;
      const note = `It has finished, but is left in place because ${run} has not recorded its result.`;
      if (Date.now() > end) this.settle('skipped', note);
      this.enter('waiting', `It has finished, and ${run} has yet to record its result.`);
      await sleep(Math.min(250 * 2 ** tries, 2000), this.life.signal);
    }
  }

  private async readResult(): Promise<'recorded' | 'awaited' | 'hidden'> {
    const read = await readRuns(this.operation, [this.pod]).catch(evictionErrorOf);
    if (!(read instanceof Map)) return 'awaited';
    const facts = read.get(this.planned.uid) ?? {};
    if (awaitsResult(this.pod, facts) || isProblem(facts.unavailable, 'refused')) return 'awaited';
    return isProblem(facts.unavailable, 'forbidden') ? 'hidden' : 'recorded';
  }

  private async evict(): Promise<void> {
    const { options, pace } = this.context;
    this.enter('evicting');
    // Evicting a pod that is already terminating can only shorten its grace period.
    const hurry = options.gracePeriodSeconds !== undefined && this.planned.action === 'evict';
    for (let tries = 0; !isTerminating(this.pod) || (hurry && !tries); tries++) {
      const failure = await pace(() => evict(this.operation, this.pod, options.gracePeriodSeconds));
      if (!failure) return;
      if (failure.kind === 'fatal') this.settle('held', failure.reason);
      if (failure.kind === 'missing') await this.checkPresence();
      this.failure = failure;
      this.enter('refused');
      await this.pause(failure, tries);
      // Budgets are charged before the uid is compared, so a try at a replaced pod would use up its successor's.
      await this.checkPresence();
    }
  }

  private async pause({ retryAfterSeconds }: EvictionError, tries: number): Promise<void> {
    if (retryAfterSeconds) return sleep(retryAfterSeconds * 1000, this.life.signal);
    await this.wakeup.wait(Math.min(1000 * 2 ** tries, LONGEST_PAUSE) * (1 - Math.random() / 5), this.life.signal);
  }

  private async checkPresence(): Promise<void> {
    const { connection, signal } = this.operation;
    const found = await this.context
      .pace(() => find<Pod>(connection, podTarget(this.pod), { signal }))
      .then((pod) => pod?.metadata.uid === this.planned.uid, evictionErrorOf);
    if (!found) this.settle('gone');
    signal.throwIfAborted();
  }

  /** Ends only by the pod being settled, which aborts the wait. */
  private async awaitEnd(): Promise<void> {
    const { options } = this.context;
    this.enter('terminating');
    while (!isOverdue(this.pod, options, Date.now())) await this.wakeup.wait(1000, this.life.signal);
    this.settle('skipped', overdueReason(options));
  }
}
