/** Argo's own checks that need to know where a template stands in its run. */
import { SECOND } from '../../base';
import { isKnownLimit, placeAll, withMargin, type Derived, type Placement } from '../../budget';
import { code, finding, setSlot, stateLimit, time, type Finding } from '../../model';
import { checkBorrowed } from './borrowed';

export const reviewSums = (root: Derived): Finding[] => [
  ...placeAll(root).flatMap((placement) => [...checkPodFits(placement), ...checkBorrowed(placement)]),
  ...checkExit(root),
];

/** Argo rounds what is left of a timeout down to seconds, and makes no pod for one second or less. */
function checkPodFits({ node: { work, floor }, optional }: Placement): Finding[] {
  const { limit } = work;
  if (!work.isPod || !isKnownLimit(limit) || limit.fromPod || !limit.span || limit.amount > 2n * SECOND) return [];
  const message = `${code(work.name)} never gets a pod: its \`timeout\` is ${time(limit.amount)}, and Argo needs more than 2s to make one.`;
  const enough = withMargin(floor);
  const fixes = limit.slot
    ? [{ title: `Raise the timeout to ${time(enough)}`, edits: [setSlot(limit.slot, enough)] }]
    : [];
  const severity = optional ? 'warning' : 'error';
  return [finding('ineffective-setting', limit.span, message, { severity, work, fixes: () => fixes })];
}

/** Argo knows an exit handler by the end of its name, where an attempt has its number instead. */
function checkExit({ parts: [main, exit] }: Derived): Finding[] {
  const [limit, work] = [main?.work.limit, exit?.work.role === 'phase' ? exit.work.parts[0]?.work : undefined];
  if (!isKnownLimit(limit) || !work?.strategy) return [];
  const message = `The exit handler ${code(work.name)} has a \`retryStrategy\`, and ${stateLimit(limit)}: once that has passed it is not retried, and Argo fails it if its pod is slow to start. A handler with none is left to run.`;
  return [finding('finally-at-risk', work.retry?.span ?? work.strategy, message, { work, limit })];
}
