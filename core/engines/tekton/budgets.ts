/** The limits that Tekton puts on a run, its phases and its attempts. */
import { HOUR, type Nanos } from '../../base';
import { isKnown, max, type Limit, type Slot } from '../../budget';
import { code, knownValue, resizeEach, setSlot, time, type Field, type Planner, type Settings } from '../../model';
import type { Edit, Span } from '../../yaml';
import type { PipelineRun, Timeouts } from './model';
import { has } from './versions';

const STOCK_DEFAULT = HOUR;
const ASSUMPTION = "This assumes Tekton's stock default timeout; set `defaultTimeout` to confirm it.";

export interface Budgets {
  pipeline: Limit;
  tasks?: Limit;
  finally?: Limit;
}

/** Everywhere in Tekton, zero is no limit. */
const limitOf = (value: Nanos | 'unknown'): Limit['amount'] => (value === 0n ? 'unlimited' : value);

export const defaultTimeout = (settings: Settings): Nanos => settings.defaultTimeout ?? STOCK_DEFAULT;

export function defaultLimit(settings: Settings, label: string, slot?: Slot): Limit {
  const amount = limitOf(defaultTimeout(settings));
  return settings.defaultTimeout === undefined
    ? { amount, origin: 'assumed', label, detail: 'the default', assumption: ASSUMPTION, slot }
    : { amount, origin: 'configured', label, detail: "the cluster's default", slot };
}

export const durationSlot = (owner: Span, ...path: string[]): Slot => ({ owner, path, form: 'duration' });

export const writtenLimit = ({ value, span, whole }: Field<Nanos>, label: string, slot: Slot): Limit => ({
  amount: limitOf(value),
  origin: 'written',
  label,
  span: whole && span,
  slot,
});

export function budgetsOf(run: PipelineRun, settings: Settings): Budgets {
  const slot = (name: keyof Timeouts): Slot => durationSlot(run.spec, 'timeouts', name);
  const written = (name: keyof Timeouts): Limit | undefined =>
    run.timeouts[name] && writtenLimit(run.timeouts[name], code(`timeouts.${name}`), slot(name));
  const pipeline = run.legacyTimeout
    ? writtenLimit(run.legacyTimeout, code('timeout'), durationSlot(run.spec, 'timeout'))
    : (written('pipeline') ?? defaultLimit(settings, "the run's timeout", slot('pipeline')));

  /** A phase that has no budget of its own gets what the other one leaves. */
  const leftBy = (other: Limit | undefined, name: 'tasks' | 'finally'): Limit | undefined => {
    if (!other || other.amount === 'unlimited' || pipeline.amount === 'unlimited') return undefined;
    const label = `the ${name} budget`;
    if (!isKnown(other.amount) || !isKnown(pipeline.amount) || other.amount > pipeline.amount)
      return { amount: 'unknown', origin: 'derived', label };
    const whole = pipeline.span ? pipeline.label : 'the default';
    return {
      amount: limitOf(pipeline.amount - other.amount),
      origin: 'derived',
      label,
      detail: `${whole} ${time(pipeline.amount)} − ${other.label} ${time(other.amount)}`,
      assumption: pipeline.assumption,
      span: pipeline.span ?? other.span,
      slot: slot(name),
    };
  };
  const [tasks, cleanup] = [written('tasks'), written('finally')];
  return { pipeline, tasks: tasks ?? leftBy(cleanup, 'tasks'), finally: cleanup ?? leftBy(tasks, 'finally') };
}

/** The limit of an attempt for which no timeout is written. `timeouts.pipeline` is never passed down. */
export function inheritedLimit(
  planner: Planner,
  phase: Limit | undefined,
  label: string,
  slot: Slot,
): Limit | undefined {
  if (!phase || !has(planner, 'phaseBudgetPassedDown')) return undefined;
  if (isKnown(phase.amount) && phase.amount <= defaultTimeout(planner.settings)) return undefined;
  const { amount, assumption, span } = phase;
  return { amount, origin: 'derived', label, detail: `inherited from ${phase.label}`, assumption, span, slot };
}

/** Gives limits new amounts, and raises the run's own budgets as far as Tekton needs in order to admit it. */
export function resizeRun(run: PipelineRun, budgets: Budgets, wanted: Map<Limit, Nanos>): Edit[] | undefined {
  const want = (name: keyof Budgets): Nanos => {
    const asked = [...wanted].filter(([limit]) => limit.slot && limit.slot === budgets[name]?.slot);
    return asked.reduce((most, [, amount]) => max(most, amount), 0n);
  };
  const isBudget = ({ slot }: Limit): boolean =>
    Object.values(budgets).some((budget?: Limit) => slot && budget?.slot === slot);
  const inner = new Map([...wanted].filter(([limit]) => !isBudget(limit)));
  const edits = resizeEach(inner);
  if (!edits) return undefined;

  const current = (name: keyof Budgets): Nanos => {
    const amount = budgets[name]?.amount;
    return isKnown(amount) ? amount : 0n;
  };
  const isOverride = ({ slot }: Limit): boolean =>
    slot?.newItem !== undefined || run.overrides.some(({ owner }) => owner === slot?.owner);
  const override = [...inner].reduce((most, [limit, amount]) => (isOverride(limit) ? max(most, amount) : most), 0n);
  const tasks = max(max(current('tasks'), want('tasks')), knownValue(run.timeouts.tasks) ? override : 0n);
  const cleanup = max(current('finally'), want('finally'));
  const pipeline = max(max(current('pipeline'), want('pipeline')), max(tasks + cleanup, override));

  const change = (name: keyof Budgets, amount: Nanos): Edit[] => {
    const { slot, origin } = budgets[name] ?? {};
    // A derived budget follows from the other two.
    return slot && origin !== 'derived' && current(name) && amount !== current(name) ? [setSlot(slot, amount)] : [];
  };
  return [...change('pipeline', pipeline), ...change('tasks', tasks), ...change('finally', cleanup), ...edits];
}
