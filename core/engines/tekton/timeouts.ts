import { code } from '../../base';
import type { TimeoutMessage } from '../executor';

/** YAML doubles or drops the quotes, and `tkn` and dashboards may curl them. */
const QUOTE = `["'“”]{0,2}`;
const NAME = String.raw`${QUOTE}([a-z\d][\w.-]{0,252})${QUOTE}`;
const WITHIN = String.raw`failed to finish within ${QUOTE}((?:[\d.]{1,20}(?:ms|[hms])){1,4})`;
const PER_ATTEMPT = 'It is for each attempt, and counts scheduling and image pulls.';
const RAISE_TASK = "Raise the task's `timeout`, or find what made it slow.";
const RAISE_RUN = "Raise the run's `timeouts`, or shorten its longest chain of tasks.";

export const TIMEOUTS: TimeoutMessage[] = [
  {
    pattern: new RegExp(`PipelineRun ${NAME} failed due to tasks ${WITHIN}`),
    cause: 'run-timeout',
    meaning: (run, limit) =>
      `The tasks of PipelineRun ${code(run)} used up \`timeouts.tasks\` (${limit}), which they and their retries share. \`finally\` gets what is left of \`timeouts.pipeline\`.`,
    remedy: RAISE_RUN,
  },
  {
    pattern: new RegExp(`PipelineRun ${NAME} ${WITHIN}`),
    cause: 'run-timeout',
    meaning: (run, limit) =>
      `PipelineRun ${code(run)} used up \`timeouts.pipeline\` (${limit}). That ends \`finally\` too, or keeps it from starting.`,
    remedy: 'Raise `timeouts.pipeline`, and set `timeouts.tasks` below it to keep time for `finally`.',
  },
  {
    pattern:
      /cancelled as the PipelineRun it belongs to has timed out|PipelineRun (?:Tasks |Finally )?timeout has been reached|\bPipelineRunTimeout\b/,
    cause: 'run-timeout',
    meaning: () => "One of a PipelineRun's `timeouts` ran out. That ends its tasks, whatever their own timeouts allow.",
    remedy: RAISE_RUN,
  },
  {
    pattern: new RegExp(
      String.raw`TaskRun ${NAME} ${WITHIN}${QUOTE} Previous status: \[(?:Pending|Exceeded|PullImage)`,
    ),
    cause: 'task-timeout',
    meaning: (run, limit) => `TaskRun ${code(run)} reached its timeout (${limit}) while its pod was still Pending.`,
    remedy: 'Find why the pod got no node, volume or image. No step had begun, so a longer timeout may not help.',
  },
  {
    pattern: new RegExp(`TaskRun ${NAME} ${WITHIN}`),
    cause: 'task-timeout',
    meaning: (run, limit) => `TaskRun ${code(run)} reached its timeout (${limit}). ${PER_ATTEMPT}`,
    remedy: RAISE_TASK,
  },
  {
    pattern: /\bTaskRunTimeout\b/,
    cause: 'task-timeout',
    meaning: () => `A TaskRun reached its timeout. ${PER_ATTEMPT}`,
    remedy: RAISE_TASK,
  },
  {
    pattern: new RegExp(String.raw`(?<![\w.-])${NAME} exited because the step exceeded the specified timeout limit`),
    cause: 'step-timeout',
    meaning: (step) => `${code(step)} reached its own \`timeout\`, and Tekton's entrypoint ended it.`,
    remedy: "Raise the step's `timeout`, or find what made it slow.",
  },
];
