/** The limit and the retries that one template ends up with, and the settings that lose out on the way. */
import { SECOND, type Nanos } from '../../base';
import { isKnown, isKnownLimit, min, type Limit, type Retry, type Slot, type Work } from '../../budget';
import { code, finding, removeField, renameField, rewrite, setSlot, time } from '../../model';
import type { Finding, Fix, Planner } from '../../model';
import type { Backoff, Patch, Setting, Strategy, Template, Timing } from './model';
import { exclusionOf, type Exclusion } from './retry-expression';
import { expressionImpliesAlways, skipsBackoffWithoutLimit, supports } from './versions';

export interface Use {
  planner: Planner;
  template: Template;
  /** With `templateDefaults` merged in. */
  timing: Timing;
  /** `spec.retryStrategy`, which counts only when `timing` has none. */
  fallback?: Strategy;
  patches: Patch[];
  value: <T>(setting: Setting<T> | undefined) => T | 'unknown' | undefined;
}

/** A value that comes from a parameter has no slot: a fix would overwrite the reference. */
export function slotOf(
  { owner, name, deferred, isQuoted, under = [] }: Setting<unknown>,
  kind: 'duration' | 'number',
): Slot | undefined {
  return deferred
    ? undefined
    : { owner, path: [...under, name], form: kind === 'duration' ? kind : isQuoted ? 'quoted-integer' : 'integer' };
}

export function limitOf({ planner, template, timing, fallback, patches, value }: Use): Limit | undefined {
  const { body } = template;
  const label = `the timeout of ${code(template.name)}`;
  const timeout = timing.timeout && supports(planner, 'timeout', timing.timeout.whole) ? timing.timeout : undefined;
  const setting = body.type === 'http' ? body.timeout : body.type === 'pod' ? (timeout ?? timing.deadline) : undefined;
  if (body.type === 'pod' && patches.some(({ deadline }) => deadline))
    return { amount: 'unknown', origin: 'derived', label, detail: '`podSpecPatch` may set it' };
  const pending = value(timing.pendingTimeout);
  const atLeast = isKnown(pending) ? pending : undefined;
  // With a strategy, even one of no retries, Argo looks at the retry node, which is Pending only for a lock.
  const watched = (timing.strategy ?? fallback) ? [] : [atLeast, value(timeout)].filter(isKnown);
  const whilePending = watched.length ? watched.reduce(min) : undefined;
  if (!setting) {
    const slot: Slot = { owner: template.span, path: ['timeout'], form: 'duration' };
    return body.type === 'pod'
      ? { amount: 'unlimited', origin: 'derived', label, slot, atLeast, whilePending }
      : undefined;
  }
  const slot = slotOf(setting, setting === timeout ? 'duration' : 'number');
  const isInherited = body.type === 'pod' && setting !== template.timeout && setting !== template.deadline;
  const sources = [
    setting === timing.deadline && code(setting.name),
    isInherited && `from ${code(setting.under ? 'workflowDefaults' : 'templateDefaults')}`,
    setting.deferred && 'from a parameter',
  ];
  return {
    amount: value(setting) || 'unlimited',
    origin: 'written',
    label,
    detail: sources.filter(Boolean).join(', ') || undefined,
    source: isInherited ? 'elsewhere' : setting.deferred && 'parameter',
    span: setting.whole && setting.span,
    slot,
    ownSlot: isInherited && slot ? { ...slot, owner: template.span, path: [setting.name] } : undefined,
    fromPod: setting === timing.deadline,
    sparesScheduling: setting === timeout,
    whilePending,
    atLeast,
    replaces: setting === timeout && template.deadline ? slotOf(template.deadline, 'number') : undefined,
  };
}

/** Which failures are retried. */
function conditionsOf(
  { planner, template, value }: Use,
  strategy: Strategy,
): { policy: string; expression?: string; exclusion?: Exclusion } {
  const expression = supports(planner, 'expression', strategy.expression?.whole)
    ? value(strategy.expression)
    : undefined;
  const policy = value(strategy.policy) ?? (expression && expressionImpliesAlways(planner) ? 'Always' : 'OnFailure');
  const hasOneMain = template.pod.members.some(({ under }) => under === 'container' || under === 'script');
  // A daemon is also retried when it succeeds.
  const exclusion = expression && !template.isDaemon ? exclusionOf(policy, expression, hasOneMain) : undefined;
  return { policy, expression, exclusion };
}

export function retryOf(use: Use): Retry | undefined {
  const { planner, template, timing, value } = use;
  const strategy = timing.strategy ?? use.fallback;
  if (!strategy) return undefined;
  const { limit, backoff } = strategy;
  const { policy: actual, expression, exclusion } = conditionsOf(use, strategy);
  const count = value(limit) ?? 'unlimited';
  if (count === 0 || expression === 'false' || exclusion?.isTotal) return undefined;

  const maxDuration = backoff?.maxDuration;
  const isOwn = template.strategy?.limit ?? (limit ? undefined : template.strategy);
  const isDefault = limit ? limit.under : strategy.isDefault;
  const source = `${isDefault ? 'workflowDefaults.spec.' : timing.strategy ? '' : 'spec.'}${timing.strategy ? 'templateDefaults' : 'retryStrategy'}`;
  const unset: Slot | undefined = isDefault ? undefined : { owner: strategy.span, path: ['limit'], form: 'integer' };
  return {
    count,
    span: limit?.whole ? limit.span : strategy.key,
    slot: limit ? slotOf(limit, 'number') : unset,
    backoff: backoff && (limit || !skipsBackoffWithoutLimit(planner)) ? backoffOf(use, backoff) : undefined,
    backoffSpan: backoff?.duration?.whole,
    window: maxDuration && {
      amount: value(maxDuration)!,
      origin: 'written',
      label: code('maxDuration'),
      span: maxDuration.whole && maxDuration.span,
      slot: slotOf(maxDuration, 'duration'),
    },
    // Steps and DAGs do not pass the window on to their pods.
    windowCuts: template.body.type === 'pod',
    windowAsCap: asCap(planner, backoff),
    afterTimeout: actual === 'Always' || actual === 'OnFailure',
    policy: actual,
    afterEviction: afterEviction(actual, template),
    conditional: expression !== undefined && expression !== 'true',
    inheritedFrom: isOwn ? undefined : code(source),
    optOut: { owner: template.span, path: ['retryStrategy', 'limit'], form: 'integer' },
  };
}

/** An evicted pod ends as Error or as Failed, whichever the controller sees first. Steps report both as Failed. */
function afterEviction(policy: string, { body }: Template): Retry['afterEviction'] {
  if (policy === 'Always' || (body.type === 'steps' && policy === 'OnFailure')) return 'always';
  return body.type === 'steps' && policy === 'OnError' ? 'never' : 'sometimes';
}

function backoffOf({ planner, value }: Use, backoff: Backoff): Retry['backoff'] {
  const [first, factor = 1] = [value(backoff.duration), value(backoff.factor)];
  const cap = supports(planner, 'cap', backoff.cap?.whole) ? value(backoff.cap) : undefined;
  return !isKnown(first) || factor === 'unknown' || cap === 'unknown'
    ? 'unknown'
    : { first, factor: Math.max(1, factor), cap };
}

function asCap(planner: Planner, backoff: Backoff | undefined): Fix | undefined {
  const key = backoff?.maxDuration?.key;
  return key && !backoff.cap && supports(planner, 'cap', undefined)
    ? {
        ...renameField({ key, name: 'maxDuration' }, 'cap'),
        title: 'Change maxDuration to cap, which limits each wait',
      }
    : undefined;
}

export const checkTiming = (use: Use, work: Work): Finding[] =>
  [...checkClocks(use), ...checkPolicy(use), ...checkBackoff(use, work)].map((found) => ({ ...found, work }));

const remove = ({ owner, name }: Setting<unknown>): Fix => removeField(owner, name);

function checkClocks({ planner, template, timing, fallback, value }: Use): Finding[] {
  const { deadline, timeout, pendingTimeout } = timing;
  const { type } = template.body;
  const ineffective = (setting: Setting<Nanos>, message: string, severity?: 'info', more: Fix[] = []): Finding[] =>
    setting.whole
      ? [finding('ineffective-setting', setting.span, message, { severity, fixes: () => [...more, remove(setting)] })]
      : [];
  const pends = pendingTimeout && supports(planner, 'pendingTimeout', pendingTimeout.whole);
  // Read first, since a parameter may give any template a value that Argo refuses.
  const [seconds, allowed, pending] = [value(deadline), value(timeout), value(pendingTimeout)];
  if (type !== 'pod') {
    const message = `\`activeDeadlineSeconds\` does nothing on ${code(template.name)}: it is the deadline of a pod, and this template has none.`;
    return template.deadline && type !== 'unknown' ? ineffective(template.deadline, message) : [];
  }

  const found: Finding[] = [];
  // A template's own `timeout` over an inherited deadline is an override, and means what it says.
  if (deadline && timeout && isKnown(seconds) && isKnown(allowed) && (template.deadline || !template.timeout)) {
    const message = `\`timeout\` replaces \`activeDeadlineSeconds\`${allowed > seconds ? ' even when it is longer' : ''}: an attempt of ${code(template.name)} gets ${time(allowed)}, not ${time(seconds)}.`;
    // Where the file shows no `timeout`, even a shorter one is a surprise.
    const isSurprise = allowed > seconds || (allowed < seconds && timeout.under !== undefined);
    const slot: Slot | undefined = timeout.under
      ? { owner: template.span, path: ['timeout'], form: 'duration' }
      : slotOf(timeout, 'duration');
    const keep =
      slot && isSurprise
        ? [
            {
              title: `Keep ${time(seconds)}, as the timeout, and remove activeDeadlineSeconds`,
              edits: [setSlot(slot, seconds), ...remove(deadline).edits],
            },
          ]
        : [];
    found.push(...ineffective(deadline, message, isSurprise ? undefined : 'info', keep));
  }
  // A default that only this template's own settings defeat still works for the others.
  const isOwn = template.pendingTimeout !== undefined;
  if (pends && (timing.strategy ?? fallback)) {
    if (template.takesLock || (!isOwn && template.strategy)) return found;
    const message = `\`pendingTimeout\` does nothing on ${code(template.name)}: with a \`retryStrategy\`, Argo never ends an attempt for being Pending.`;
    found.push(...ineffective(pendingTimeout, message));
  } else if (pends && isKnown(pending) && isKnown(allowed) && pending > allowed && (isOwn || !template.timeout)) {
    if (pendingTimeout.under) return found;
    const message = `\`pendingTimeout\` is ${time(pending)}, but \`timeout\` is ${time(allowed)} and counts time spent Pending too: it always comes first.`;
    found.push(finding('unreachable-timeout', pendingTimeout.span, message, { fixes: () => [remove(pendingTimeout)] }));
  }
  return found;
}

function checkPolicy(use: Use): Finding[] {
  const strategy = use.timing.strategy ?? use.fallback;
  if (!strategy?.expression || use.value(strategy.limit) === 0 || strategy.isDefault) return [];
  const { policy, exclusion } = conditionsOf(use, strategy);
  if (!exclusion) return [];
  const ending =
    exclusion.status === 'Failed' ? 'Failed, as one whose command exits with an error has' : 'ended in Error';
  const outcome = exclusion.isTotal
    ? `${code(use.template.name)} is never retried`
    : 'that part of it never leads to a retry';
  const message = `\`expression\` asks to retry an attempt that has ${ending}, but the policy ${code(policy)} retries no such attempt, and both must agree: ${outcome}.`;
  const fixes = (): Fix[] => [rewrite(strategy.policy?.owner ?? strategy.span, 'retryPolicy', 'Always', false)];
  return [finding('ineffective-setting', (strategy.policy ?? strategy.expression).span, message, { fixes })];
}

function checkBackoff(use: Use, { retry, limit: attempt, name }: Work): Finding[] {
  const strategy = use.timing.strategy ?? use.fallback;
  const backoff = strategy?.backoff;
  if (!retry || !strategy || !backoff) return [];
  if (!backoff.duration) {
    const message =
      '`backoff` needs a `duration`. `argo lint` accepts this, but the first failure ends in an error, with no retry.';
    const fix: Fix = {
      title: 'Wait 10s before the first retry',
      edits: [setSlot({ owner: backoff.span, path: ['duration'], form: 'duration' }, 10n * SECOND)],
    };
    return [finding('invalid-retries', backoff.key, message, { fixes: () => [fix] })];
  }
  if (!strategy.limit && backoff.duration.whole && skipsBackoffWithoutLimit(use.planner)) {
    const message = `\`backoff\` is not waited without a \`limit\`: ${code(name)} is retried at once${retry.window ? ', until the wait that it skips would pass `maxDuration`' : ''}.`;
    return [
      finding('ineffective-setting', backoff.key, message, {
        fixes: () => [{ title: 'Set limit to 3', edits: [setSlot(retry.slot!, 3)] }],
      }),
    ];
  }

  const { window } = retry;
  if (!backoff.maxDuration || !isKnownLimit(window) || !isKnownLimit(attempt) || window.amount >= attempt.amount)
    return [];
  // Between two of the controller's defaults, this is reported once, where they are written.
  if (backoff.maxDuration.under && !attempt.span) return [];
  const message = `\`maxDuration\` is ${time(window.amount)}, but one attempt of ${code(name)} may take ${time(attempt.amount)}: it counts from the start of the first attempt, so a later failure is not retried and no retry gets its whole time.`;
  const fixes = [asCap(use.planner, backoff) ?? [], remove(backoff.maxDuration)].flat();
  return [finding('ineffective-setting', backoff.maxDuration.span, message, { limit: attempt, fixes: () => fixes })];
}
