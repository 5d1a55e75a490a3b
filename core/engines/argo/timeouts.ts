import type { TimeoutMessage } from '../executor';

const RAISE_WORKFLOW = "Raise the workflow's `activeDeadlineSeconds`, or find what made it slow.";

export const TIMEOUTS: TimeoutMessage[] = [
  {
    pattern: /retry exceeded workflow deadline/,
    cause: 'run-timeout',
    meaning: () => "The workflow's `activeDeadlineSeconds` ran out, so Argo left the remaining retries unused.",
    remedy: RAISE_WORKFLOW,
  },
  {
    pattern: /Step exceeded its deadline/,
    cause: 'run-timeout',
    meaning: () =>
      "Argo ended a step because the workflow's `activeDeadlineSeconds` ran out or, for a retry, its `backoff.maxDuration`. The template's own timeout is not the cause.",
    remedy: RAISE_WORKFLOW,
  },
  {
    pattern: /Max duration limit exceeded|Backoff would exceed max duration limit/,
    cause: 'task-timeout',
    meaning: () =>
      'Argo stopped retrying because `retryStrategy.backoff.maxDuration` left no time for another attempt. It counts from the start of the first.',
    remedy: 'Find why the attempts failed. For more of them, raise `maxDuration` or shorten the backoff.',
  },
  {
    // The bare word is Argo's only as the whole of a message.
    pattern:
      /(?<!\bStep) exceeded its deadline|template execution: timeout\b|^timeout$|\b[Mm]essage"?: "?timeout(?![\w:-]| [a-z]+(?: |$))/,
    cause: 'never-started',
    meaning: () => "A template's `timeout` or `pendingTimeout` ran out before Argo could start its pod.",
    remedy:
      'Find what held it up: a node, a quota, a lock or an image. A timeout of a few seconds is too short for any pod.',
  },
];
