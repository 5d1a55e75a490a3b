/** `templateRef` borrows a template, and leaves behind all that the `spec` around it says. */
import { clocksInside, isKnown, lineage, tightest, timeLeft, type Placement, type Work } from '../../budget';
import { code, finding, knownValue, stateLimit, time, type Finding } from '../../model';
import { outermost } from './callers';
import type { ArgoResource, Template } from './model';

/** What the lender's `spec` says about `work`, and the borrower does not make up for. */
export function leftBehind({ title, spec }: ArgoResource, template: Template, work: Work): Work['ignored'] {
  const { entrypoint, templates, deadline, strategy, defaults } = spec;
  const ignored = (name: string, span: Work['span'], amount?: bigint): Work['ignored'] => ({
    label: `the ${code(name)} of ${code(title)}`,
    span,
    amount,
  });
  // A deadline for a whole workflow says nothing about one of its helpers.
  const tops = entrypoint ? [entrypoint] : deadline ? outermost(templates) : [];
  const isWhole = tops.length === 1 && tops[0]!.name === template.name;
  if (isWhole && deadline && knownValue(deadline)) return ignored(deadline.name, deadline.span, knownValue(deadline));
  if (!work.isPod) return undefined;
  const timeout = defaults.timeout ?? defaults.deadline;
  if (timeout && knownValue(timeout) && work.limit?.amount === 'unlimited')
    return ignored(`templateDefaults.${timeout.name}`, timeout.span);
  const retries = defaults.strategy ?? strategy;
  return retries?.limit?.value && retries.limit.value !== 'unknown' && !work.strategy
    ? ignored(defaults.strategy ? 'templateDefaults.retryStrategy' : 'spec.retryStrategy', retries.key)
    : undefined;
}

export function checkBorrowed(placement: Placement): Finding[] {
  const { work, ceiling } = placement.node;
  const { ignored } = work;
  if (!ignored) return [];
  const around = lineage(placement);
  // The call that leaves the lender's file is the one to mend.
  const call = around.find(({ parent }) => parent?.node.work.owner !== work.owner);
  const span = call?.parent?.node.parts.find(({ node }) => node === call.node)?.span ?? work.span;
  const related = [{ span: ignored.span, message: 'The setting that is ignored.' }];
  const { label, amount } = ignored;
  const report = (message: string): Finding[] => [
    finding('ineffective-setting', span, message, { severity: 'info', work, related }),
  ];
  if (amount === undefined)
    return report(
      `\`templateRef\` ignores ${label}, so ${code(work.name)} runs without it here. Set it on the template.`,
    );

  const clock = tightest(placement.clocks);
  if (clock && clock.limit.amount < amount && !(isKnown(ceiling) && ceiling <= timeLeft(clock))) {
    const message = `${code(work.name)} is meant to have ${time(amount)}, but \`templateRef\` ignores ${label}, and here ${stateLimit(clock.limit)}: that ends it first.`;
    return [
      finding('unreachable-timeout', span, message, {
        work,
        related,
        limit: clock.limit,
        excess: amount - clock.limit.amount,
      }),
    ];
  }
  const isBounded =
    clocksInside(placement).length > 0 ||
    ceiling !== 'unlimited' ||
    around.some(({ node }) => node.work.limit?.amount === 'unknown' || (node.work.role === 'run' && node.work.note));
  return isBounded
    ? []
    : report(
        `\`templateRef\` ignores ${label}, so nothing ends ${code(work.name)} after ${time(amount)} here. Give this workflow a deadline, or the template a \`timeout\`.`,
      );
}
