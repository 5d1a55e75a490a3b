/** What each of Argo's timing fields means, and where it may stand. */
import { code, placeOf, type Place } from '../../model';
import * as spelling from './spellings';

export const FIELDS = {
  workflowDeadline: {
    meaning: 'Ends the whole workflow, backoff and suspension included. Exit handlers run outside it.',
    spelling: spelling.workflowDeadline,
    isLiteral: true,
  },
  templateDeadline: {
    meaning: 'Ends each attempt, counted from when its pod has a node. A retry gets the whole time again.',
    spelling: spelling.templateDeadline,
  },
  timeout: {
    meaning:
      'Ends each attempt, and replaces `activeDeadlineSeconds`. The wait for a lock counts. The wait for a node is limited to the same time again, but not if there are retries.',
    spelling: spelling.timeout,
  },
  pendingTimeout: {
    meaning: 'Ends an attempt that stays Pending for this long. With retries, it ends only the wait for a lock.',
    spelling: spelling.wait,
  },
  httpTimeout: {
    meaning: 'Ends the request. With none, it can wait for ever.',
    spelling: spelling.plainSeconds,
    isLiteral: true,
  },
  startingDeadline: {
    meaning: 'How late a missed run may still start. It does not limit how long a run takes.',
    spelling: spelling.plainSeconds,
    isLiteral: true,
  },
  suspend: {
    meaning: "Waits this long, unless someone resumes it. The workflow's deadline runs on meanwhile.",
    spelling: spelling.wait,
  },
  parallelism: {
    meaning: 'How many may run at once. The rest queue while the deadline runs on.',
    spelling: spelling.parallelism,
    isLiteral: true,
  },
  limit: {
    meaning:
      'How often a failed attempt is repeated. If it is left out, there is no limit, and no wait between attempts.',
    spelling: spelling.count,
  },
  policy: {
    meaning: 'Which failures are retried. An attempt that ran out of time counts as Failed, not as Error.',
    spelling: spelling.policy,
  },
  expression: {
    meaning: 'A retry needs this to be true, besides the policy and the limit.',
    spelling: spelling.expression,
  },
  duration: { meaning: 'The wait before the first retry.', spelling: spelling.backoffWait },
  factor: { meaning: 'Each wait is this many times the one before.', spelling: spelling.factor },
  cap: { meaning: 'The longest that one wait may grow.', spelling: spelling.backoffWait },
  maxDuration: {
    meaning: 'Ends the whole series, counted from the start of the first attempt. It is not a cap on one wait.',
    spelling: spelling.backoffWait,
  },
  containerRetries: {
    meaning: 'How often a container is tried in all, the first time included, inside the same pod and deadline.',
    spelling: spelling.count,
  },
  containerWait: { meaning: 'The wait before a container is run again.', spelling: spelling.containerSetDuration },
  concurrency: {
    meaning: '`Replace` terminates a run that is still going, without its exit handler.',
    spelling: spelling.anyText,
  },
};

const closed = (title: string, allowed: string[]): Place => ({
  title: code(title),
  allowed,
  closed: true,
  advice: () => `It takes ${allowed.map(code).join(', ')}.`,
});

const USE_STRATEGY = 'Use `retryStrategy`, with `limit` and `backoff` inside it.';
const ON_TEMPLATE = 'Set `timeout` or `activeDeadlineSeconds` on the template.';
const STRATEGY_ON_TEMPLATE = 'Set `retryStrategy` on the template.';
const ON_PODS = 'Set it on the templates that this one calls, or `activeDeadlineSeconds` on the workflow.';

export const PLACES = {
  spec: placeOf(
    "a workflow's spec",
    ['activeDeadlineSeconds', 'retryStrategy'],
    'Use `activeDeadlineSeconds`.',
    USE_STRATEGY,
  ),
  cron: placeOf(
    'a CronWorkflow',
    [],
    'Set `activeDeadlineSeconds` in `workflowSpec`.',
    'Set `retryStrategy` in `workflowSpec`.',
  ),
  template: placeOf(
    'a template',
    ['timeout', 'pendingTimeout', 'activeDeadlineSeconds', 'retryStrategy'],
    'Use `timeout`.',
    USE_STRATEGY,
  ),
  group: placeOf('a steps or DAG template', ['retryStrategy'], ON_PODS, USE_STRATEGY),
  suspendTemplate: placeOf(
    'a suspend template',
    ['activeDeadlineSeconds', 'retryStrategy'],
    'Use `suspend.duration`.',
    USE_STRATEGY,
  ),
  call: placeOf(
    'a step or a DAG task',
    [],
    'Set `timeout` on the template that it calls.',
    'Set `retryStrategy` on the template that it calls.',
  ),
  dag: placeOf(code('dag'), [], ON_PODS, STRATEGY_ON_TEMPLATE),
  container: placeOf('a container', [], ON_TEMPLATE, STRATEGY_ON_TEMPLATE),
  containerSet: placeOf(code('containerSet'), ['retryStrategy'], ON_TEMPLATE, 'Use `retryStrategy`.'),
  http: placeOf(code('http'), ['timeoutSeconds'], 'Use `timeoutSeconds`.', STRATEGY_ON_TEMPLATE),
  suspend: closed('suspend', ['duration']),
  strategy: closed('retryStrategy', ['limit', 'retryPolicy', 'backoff', 'expression', 'affinity']),
  backoff: closed('backoff', ['duration', 'factor', 'cap', 'maxDuration']),
  containerStrategy: closed('containerSet.retryStrategy', ['retries', 'duration']),
} satisfies Record<string, Place>;
