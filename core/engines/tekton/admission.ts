/** Tekton's admission rules on `timeouts` and `taskRunSpecs`. */
import type { Nanos } from '../../base';
import { isKnown, type Limit } from '../../budget';
import { code, finding, knownValue, listChanges, removeField, setSlot, stateLimit, time } from '../../model';
import type { Field, Finding, Fix, Settings } from '../../model';
import { defaultLimit, durationSlot, resizeRun, type Budgets } from './budgets';
import type { Override, PipelineRun } from './model';

const REFUSED = 'so Tekton refuses the run';

export function checkTimeouts(run: PipelineRun, { pipeline }: Budgets): Finding[] {
  const whole = pipeline.amount === 'unlimited' ? 0n : pipeline.amount;
  if (whole === 'unknown' || run.legacyTimeout) return [];
  const [tasks, cleanup] = [knownValue(run.timeouts.tasks), knownValue(run.timeouts.finally)];
  const set = (name: string, amount: Nanos): Fix['edits'][number] =>
    setSlot(durationSlot(run.spec, 'timeouts', name), amount);
  const raise = (amount: Nanos): Fix => ({
    title: `${whole ? 'Raise' : 'Set'} timeouts.pipeline to ${time(amount)}`,
    edits: [set('pipeline', amount)],
  });
  const lower = (name: string, amount: Nanos): Fix[] =>
    amount > 0n ? [{ title: `Set timeouts.${name} to ${time(amount)}`, edits: [set(name, amount)] }] : [];
  const refuse = (field: Field<Nanos> | undefined, message: string, fixes: Fix[]): Finding[] =>
    field ? [finding('impossible-budget', field.span, message, { limit: pipeline, fixes: () => fixes })] : [];
  const phases = [
    { name: 'tasks', value: tasks, other: cleanup },
    { name: 'finally', value: cleanup, other: tasks },
  ] as const;

  const unlimited = phases.filter(({ value }) => value === 0n && whole !== 0n);
  if (unlimited.length) {
    return unlimited.flatMap(({ name, other }) =>
      refuse(run.timeouts[name], `\`timeouts.${name}\` of 0 is no limit, but ${stateLimit(pipeline)}, ${REFUSED}.`, [
        ...lower(name, whole - (other ?? 0n)),
        { ...removeField(run.spec, name), edits: [{ op: 'remove', owner: run.spec, path: ['timeouts', name] }] },
      ]),
    );
  }

  // Go adds in 64 bits. A sum that wraps passes this rule, but each term is still checked alone.
  if (tasks !== undefined && cleanup !== undefined && BigInt.asIntN(64, tasks + cleanup) > whole) {
    const sum = `\`timeouts.tasks\` ${time(tasks)} + \`timeouts.finally\` ${time(cleanup)} = ${time(tasks + cleanup)}`;
    const message = whole
      ? `${sum}, but ${stateLimit(pipeline)}, ${REFUSED}.`
      : `${sum}, and Tekton compares that with the run's 0 although 0 is no limit, so it refuses the run. Write only one of the two.`;
    const mends =
      tasks && cleanup
        ? [raise(tasks + cleanup), ...lower('tasks', whole - cleanup), ...lower('finally', whole - tasks)]
        : [];
    const drop: Fix = {
      title: 'Remove finally',
      edits: [{ op: 'remove', owner: run.spec, path: ['timeouts', 'finally'] }],
    };
    return refuse(
      cleanup > whole && tasks <= whole ? run.timeouts.finally : run.timeouts.tasks,
      message,
      whole ? mends : [...mends, drop],
    );
  }

  return phases.flatMap(({ name, value }) =>
    value !== undefined && whole !== 0n && value > whole
      ? refuse(run.timeouts[name], `\`timeouts.${name}\` is ${time(value)}, but ${stateLimit(pipeline)}, ${REFUSED}.`, [
          raise(value),
          ...lower(name, whole),
        ])
      : [],
  );
}

export function checkOverrides(run: PipelineRun, budgets: Budgets, settings: Settings): Finding[] {
  // Only a written tasks budget counts, also for a finally task; and v1beta1's `spec.timeout` is not looked at.
  const cap: Limit | undefined = run.timeouts.tasks
    ? budgets.tasks
    : run.legacyTimeout
      ? defaultLimit(settings, 'the limit that Tekton checks it against beside `spec.timeout`')
      : budgets.pipeline;

  return run.overrides.flatMap(({ name, owner, timeout }: Override) => {
    const value = knownValue(timeout);
    const most = cap?.amount;
    if (!timeout || !cap || value === undefined || !isKnown(most) || value <= most) return [];
    const fixes = (): Fix[] => {
      const raised = resizeRun(run, budgets, new Map([[cap, value]]));
      return [
        ...(raised ? [{ title: `Raise ${listChanges(raised)}`, edits: raised }] : []),
        { title: `Lower this timeout to ${time(most)}`, edits: [setSlot(durationSlot(owner, 'timeout'), most)] },
      ];
    };
    const message = `\`taskRunSpecs\` gives ${code(name)} ${time(value)}, but ${stateLimit(cap)}, ${REFUSED}.`;
    return [finding('impossible-budget', timeout.span, message, { limit: cap, fixes })];
  });
}
