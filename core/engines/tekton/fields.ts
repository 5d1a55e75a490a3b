/** The spellings that Tekton accepts, and where its timing fields may stand. */
import { parseGoDuration, type Nanos } from '../../base';
import {
  code,
  explainDurationError,
  finding,
  isUndecided,
  placeOf,
  quoteNode,
  readField,
  removeField,
  respellDuration,
  rewrite,
  type Field,
  type Fix,
  type Place,
  type Reader,
} from '../../model';
import { asScalar, entryOf, type Entry, type Mapping } from '../../yaml';

export const MEANINGS = {
  pipeline: 'Ends the whole run, `finally` included. It is never passed down to a task.',
  tasks: 'Cancels the tasks, counted from the start of the run. `finally` follows.',
  finally: 'Cancels the `finally` tasks, counted from when they start.',
  attempt: 'Ends each attempt. Scheduling and image pulls count, and a retry gets the whole time again.',
  override: "Replaces the task's own `timeout` in this run.",
  step: 'Fails the attempt when this step takes longer. `onError: continue` does not cover it.',
  retries: 'How often a failed attempt is repeated, with no wait in between.',
  onError: 'With `continue`, the run goes on and can succeed although this fails.',
};

const REFUSED = 'Tekton refuses the file.';
/** A pipeline task's values are only checked when its TaskRun is created. */
export const FAILS_LATER = 'Tekton admits this, then fails the run when the task is due, and `finally` does not run.';
const VARIABLE = /\$\(.*\)/;
const NO_VARIABLES = 'Tekton reads this field before it substitutes variables';

export function readDuration(
  reader: Reader,
  owner: Mapping,
  name: string,
  meaning: string,
  ifNegative = REFUSED,
): Field<Nanos> | undefined {
  return readField(reader, owner, name, meaning, ({ value }) => {
    if (isUndecided(reader, value)) return 'unknown';
    const scalar = asScalar(value);
    const { span } = owner;
    const text = scalar?.text ?? '';
    const refuse = (message: string): 'unknown' => {
      reader.report(
        finding('invalid-duration', value.span, message, { fixes: () => respellDuration(span, name, text) }),
      );
      return 'unknown';
    };

    const quoted = quoteNode(value);
    if (scalar?.number === 0)
      return refuse(`${quoted} is a number, but a duration is a string: write \`"0"\` for no limit. ${REFUSED}`);
    if (VARIABLE.test(text)) return refuse(`${quoted} is not a duration: ${NO_VARIABLES}, so it refuses the file.`);
    const parsed = parseGoDuration(text);
    if (typeof parsed === 'string')
      return refuse(`${quoted} is not a duration: ${explainDurationError(text, parsed)}. ${REFUSED}`);
    return parsed < 0n ? refuse(`${quoted} is negative. ${ifNegative}`) : parsed;
  });
}

export function readRetries(reader: Reader, owner: Mapping, ifNegative = REFUSED): Field<number> | undefined {
  return readField(reader, owner, 'retries', MEANINGS.retries, ({ value }) => {
    if (isUndecided(reader, value)) return 'unknown';
    const { number, text = '' } = asScalar(value) ?? {};
    const refuse = (message: string, fix: Fix): 'unknown' => {
      reader.report(finding('invalid-retries', value.span, message, { fixes: () => [fix] }));
      return 'unknown';
    };

    const quoted = quoteNode(value);
    const remove = removeField(owner.span, 'retries');
    if (number === undefined && /^-?\d+$/.test(text)) {
      return refuse(
        `${quoted} is a string, but \`retries\` is a number. ${REFUSED}`,
        rewrite(owner.span, 'retries', Math.max(0, Number(text)), Number(text) >= 0),
      );
    }
    if (VARIABLE.test(text))
      return refuse(`${quoted} is not a number: ${NO_VARIABLES}, so it refuses the file.`, remove);
    if (number === undefined || !Number.isInteger(number) || number >= 2 ** 63)
      return refuse(`${quoted} is not a whole number. ${REFUSED}`, remove);
    return number < 0
      ? refuse(`${quoted} is negative. ${ifNegative}`, remove)
      : Math.min(number, Number.MAX_SAFE_INTEGER);
  });
}

export function readOnError(reader: Reader, owner: Mapping): Field<'continue' | 'stopAndFail'> | undefined {
  return readField(reader, owner, 'onError', MEANINGS.onError, ({ value }) => {
    const text = asScalar(value)?.text;
    if (text === 'continue' || text === 'stopAndFail') return text;
    if (text === '') return 'stopAndFail';
    if (isUndecided(reader, value) || text?.startsWith('$(params')) return 'unknown';
    const message = `\`onError\` must be \`continue\` or \`stopAndFail\`, not ${quoteNode(value)}. ${REFUSED}`;
    const fixes = ['continue', 'stopAndFail'].map((known) =>
      rewrite(owner.span, 'onError', known, known.toLowerCase() === text?.toLowerCase()),
    );
    reader.report(finding('invalid-retries', value.span, message, { fixes: () => fixes }));
    return 'unknown';
  });
}

const place = (title: string, allowed: string[], timeoutAdvice: string): Place =>
  placeOf(title, allowed, timeoutAdvice, 'Set `retries` on a pipeline task or a TaskRun.');

/** v1 has no `spec.timeout`; the same value belongs in `timeouts.pipeline`. */
export function moveToTimeouts(owner: Mapping, { name, value }: Entry): Fix[] {
  const text = asScalar(value)?.text;
  if (name !== 'timeout' || text === undefined || entryOf(entryOf(owner, 'timeouts')?.value, 'pipeline')) return [];
  const edits: Fix['edits'] = [
    { op: 'remove', owner: owner.span, path: ['timeout'] },
    { op: 'set', owner: owner.span, path: ['timeouts', 'pipeline'], value: text },
  ];
  return [{ title: 'Move to timeouts.pipeline', edits, safe: true }];
}

const ON_TASK = 'Set `timeout` on a step, on the pipeline task, or on the TaskRun.';
const ON_RUN = 'Use `timeouts.pipeline`.';

export const PLACES = {
  pipelineRun: { ...place('a v1 PipelineRun', ['timeouts'], ON_RUN), move: moveToTimeouts },
  betaPipelineRun: place('a PipelineRun', ['timeouts', 'timeout'], ON_RUN),
  timeouts: {
    title: code('timeouts'),
    allowed: ['pipeline', 'tasks', 'finally'],
    closed: true,
    advice: () => 'Its fields are `pipeline`, `tasks` and `finally`.',
  },
  override: place('a `taskRunSpecs` entry', ['timeout'], 'Use `timeout`.'),
  taskRunTemplate: place(code('taskRunTemplate'), [], 'Use `timeouts.tasks`, or `timeout` in `taskRunSpecs`.'),
  podTemplate: place(code('podTemplate'), [], 'Tekton sets the deadline of the pod from the timeout of the task.'),
  pipeline: place('a Pipeline', [], 'Set `timeouts` on the PipelineRun, or `timeout` on a task.'),
  pipelineTask: place('a pipeline task', ['timeout', 'retries'], 'Use `timeout`.'),
  reference: place('a reference', [], 'Set it one level up, beside the reference.'),
  taskRun: place('a TaskRun', ['timeout', 'retries'], 'Use `timeout`.'),
  task: place('a Task', [], ON_TASK),
  step: place('a step', ['timeout'], 'Use `timeout`.'),
  stepTemplate: place(code('stepTemplate'), [], 'Set `timeout` on each step.'),
  stepAction: place('a StepAction', [], 'Set `timeout` on the step that refers to it.'),
  sidecar: place('a sidecar', [], 'A sidecar ends when the steps do.'),
} satisfies Record<string, Place>;
