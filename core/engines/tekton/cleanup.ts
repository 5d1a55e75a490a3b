/** The ways in which a run can lose its `finally`, and tasks that stop at the default in a longer run. */
import { formatVersion, MINUTE, roundUp, type Nanos } from '../../base';
import { isKnown, max, min, withMargin, type Derived, type Limit } from '../../budget';
import { code, finding, formatList, knownValue, listChanges, setSlot, stateLimit, time } from '../../model';
import type { Finding, Fix, Planner } from '../../model';
import type { Edit, Span } from '../../yaml';
import { defaultTimeout, durationSlot, resizeRun, type Budgets } from './budgets';
import type { PipelineRun } from './model';
import { has } from './versions';

/** What its timeouts allow; with none, ten minutes, or less in a short run. */
const reserveFor = (cleanup: Derived, budget: Nanos): Nanos =>
  roundUp(
    cleanup.isTimed
      ? cleanup.asWritten.length
      : max(withMargin(cleanup.asWritten.length), min(10n * MINUTE, budget / 2n)),
  );

interface Run {
  run: PipelineRun;
  budgets: Budgets;
  anchor: Span;
  tasks: Derived;
  cleanup?: Derived;
}

const losesFinally = (planner: Planner): boolean =>
  has(planner, 'tasksClockRunsOn') && !has(planner, 'finallyRestored');

export function checkCleanup(planner: Planner, { run, budgets, anchor, tasks, cleanup }: Run): Finding[] {
  const { pipeline, tasks: tasksBudget, finally: finallyBudget } = budgets;
  if (!cleanup?.parts.length || Object.values(budgets).some((limit?: Limit) => limit?.amount === 'unknown')) return [];
  const names = formatList(cleanup.parts.map(({ work }) => code(work.name)));
  const related = [{ span: cleanup.work.span, message: 'The finally tasks.' }];
  const report = (limit: Limit, message: string, fixes: () => Fix[], severity?: 'warning'): Finding[] => [
    finding('finally-at-risk', limit.span ?? anchor, message, { related, fixes, severity }),
  ];
  // What the written timeouts let both phases take, were no budget in the way.
  const [tasksNeed, cleanupNeed] = [tasks.asWritten.length, cleanup.asWritten.length];
  const configured = planner.settings.tektonVersion;

  if (tasksBudget && isKnown(tasksBudget.amount) && configured && losesFinally(planner)) {
    const message = `On Tekton ${formatVersion(configured)}, ${names} never runs if the tasks overrun: ${stateLimit(tasksBudget)}, and from 1.2 to 1.12 its expiry ends the run at once. Upgrade to 1.13, or give each task a timeout that comes first.`;
    return report(tasksBudget, message, () => [], 'warning');
  }

  const whole = pipeline.amount;
  if (isKnown(whole) && (!isKnown(tasksBudget?.amount) || tasksBudget.amount === whole)) {
    const reserve = reserveFor(cleanup, whole);
    const forTasks = max(whole, tasksNeed + reserve);
    const fixes = (): Fix[] => {
      const edits = setBudgets(run, forTasks, reserve);
      return [{ title: `Reserve ${time(reserve)} for finally: set ${listChanges(edits)}`, edits }];
    };
    const message = `No time is reserved for ${names}: ${stateLimit(pipeline)} and the tasks may use all of it, in which case \`finally\` never starts.`;
    return report(pipeline, message, losesFinally(planner) ? () => [] : fixes);
  }

  if (!tasksBudget || !isKnown(tasksBudget.amount) || !has(planner, 'tasksClockRunsOn')) return [];
  const allowance = finallyBudget?.origin === 'written' && isKnown(finallyBudget.amount) ? finallyBudget.amount : 0n;
  const byTimeouts =
    cleanupNeed > 0n && tasksNeed <= tasksBudget.amount && tasksNeed + cleanupNeed > tasksBudget.amount;
  // Where the floors already pass the budget, `cannot-finish` says so.
  if ((!byTimeouts && allowance <= tasksBudget.amount) || tasks.floor + cleanup.floor >= tasksBudget.amount) return [];
  const need = byTimeouts
    ? `${names} may take ${time(cleanupNeed)}${tasksNeed ? ` after the tasks' ${time(tasksNeed)}` : ''}`
    : `\`timeouts.finally\` is ${time(allowance)}`;
  const enough = roundUp(max(tasksNeed + cleanupNeed, allowance));
  const raise = (): Fix[] => {
    const edits = resizeRun(run, budgets, new Map([[tasksBudget, enough]]));
    return edits ? [{ title: `Raise ${listChanges(edits)}`, edits }] : [];
  };
  return report(
    tasksBudget,
    `Since Tekton 1.2 the tasks clock runs on through \`finally\`: ${stateLimit(tasksBudget)}, but ${need}, so the run can fail although every task succeeds.`,
    raise,
  );
}

function setBudgets(run: PipelineRun, tasks: Nanos, cleanup: Nanos): Edit[] {
  const set = (name: string, amount: Nanos): Edit => setSlot(durationSlot(run.spec, 'timeouts', name), amount);
  const dropLegacy: Edit[] = run.legacyTimeout ? [{ op: 'remove', owner: run.spec, path: ['timeout'] }] : [];
  return [...dropLegacy, set('pipeline', tasks + cleanup), set('tasks', tasks), set('finally', cleanup)];
}

/** Budgets for phases of these lengths. The tasks clock runs on through `finally`, so it has to cover both. */
export function fitBudgets(planner: Planner, run: PipelineRun, tasks: Nanos, cleanup: Nanos): Edit[] {
  const { timeouts, legacyTimeout, spec } = run;
  const set = (amount: Nanos, ...path: string[]): Edit => setSlot(durationSlot(spec, ...path), amount);
  if (cleanup && !losesFinally(planner)) return setBudgets(run, tasks + cleanup, cleanup);
  const reserved = cleanup || (knownValue(timeouts.finally) ?? 0n);
  return [
    set(tasks + cleanup + reserved, ...(legacyTimeout ? ['timeout'] : ['timeouts', 'pipeline'])),
    ...(timeouts.tasks ? [set(tasks + cleanup, 'timeouts', 'tasks')] : []),
    ...(timeouts.finally && cleanup ? [set(cleanup, 'timeouts', 'finally')] : []),
  ];
}

export function checkDefaults(planner: Planner, { run, budgets, tasks, cleanup }: Run): Finding[] {
  const { pipeline } = budgets;
  const fallback = defaultTimeout(planner.settings);
  const isLonger = (limit: Limit | undefined): boolean =>
    !limit || limit.amount === 'unlimited' || (isKnown(limit.amount) && limit.amount > fallback);
  if (!pipeline.span || !isLonger(pipeline) || fallback === 0n) return [];

  // Cleanup is rarely the reason that a run was raised, and a task that cannot finish is reported as that.
  const stopped = (isLonger(budgets.tasks) ? tasks.parts : []).filter(
    ({ work, node }) =>
      (work.limit?.origin === 'assumed' || work.limit?.origin === 'configured') &&
      work.role === 'task' &&
      node.floor < fallback,
  );
  const limit = stopped[0]?.work.limit;
  if (!limit) return [];

  const whole = pipeline.amount;
  const amount = isKnown(budgets.tasks?.amount) ? budgets.tasks.amount : isKnown(whole) ? whole : 0n;
  const passDown = (): Fix[] => {
    if (!has(planner, 'phaseBudgetPassedDown') || run.legacyTimeout) return [];
    const edits =
      cleanup?.parts.length && amount
        ? setBudgets(run, amount, reserveFor(cleanup, amount))
        : [setSlot(durationSlot(run.spec, 'timeouts', 'tasks'), amount)];
    const others = edits.filter((edit) => edit.op !== 'set' || edit.path.at(-1) !== 'tasks');
    const also = others.length ? `, with ${listChanges(others, undefined, 'at')}` : '';
    return [{ title: `Set timeouts.tasks to ${time(amount)}, which tasks inherit${also}`, edits }];
  };
  const names = formatList(stopped.map(({ work }) => code(work.name)));
  const message = `${stateLimit(pipeline)}, but that is not passed down: ${names} still ${stopped.length > 1 ? 'stop' : 'stops'} at the default of ${time(fallback)}.`;
  const related = stopped
    .slice(0, 10)
    .map(({ work }) => ({ span: work.span, message: `${code(work.name)} has no timeout.` }));
  return [finding('default-timeout-applies', pipeline.span, message, { limit, related, fixes: passDown })];
}
