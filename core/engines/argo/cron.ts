/** What a CronWorkflow's schedules mean for each of its runs. */
import { isKnown, type Derived, type Work } from '../../budget';
import { code, finding, isUndecided, rewrite, time, wholeEntry, type Finding, type Reader } from '../../model';
import { asScalar, entryOf, get, isTrue, itemsAt, textAt, type Mapping } from '../../yaml';
import { FIELDS } from './fields';
import type { Cron, Spec } from './model';
import { gapsOf } from './schedule';
import { readSetting } from './settings';

const MEANING = 'When runs start. `concurrencyPolicy` decides what happens if the last one is still going.';

export function readCron(reader: Reader, spec: Mapping): Cron {
  const concurrency = readSetting(reader, spec, 'concurrencyPolicy', FIELDS.concurrency);
  // The older key wins where both are admitted.
  const entry = entryOf(spec, 'schedule') ?? entryOf(spec, 'schedules');
  if (!entry) return { concurrency };
  const { name, value } = entry;
  reader.explain({ span: wholeEntry(entry), name, meaning: MEANING });

  const items = value.kind === 'sequence' ? itemsAt(value) : [value];
  const suspend = get(spec, 'suspend');
  // `when` may pass over any start, and the runs of a suspended one are started by hand.
  const isUnknown =
    spec.open ||
    get(spec, 'when') ||
    (suspend && (isUndecided(reader, suspend) || isTrue(asScalar(suspend)))) ||
    (value.kind === 'sequence' && value.open) ||
    items.some((item) => item.conditional || isUndecided(reader, item));
  const gaps = isUnknown ? undefined : gapsOf(items.map((item) => asScalar(item)?.text ?? ''));
  const mayStop = get(spec, 'stopStrategy') !== undefined;
  const startsLate = (textAt(spec, 'startingDeadlineSeconds') ?? '0') !== '0';
  return {
    concurrency,
    schedule: gaps && { ...gaps, span: items[0]!.span, whole: wholeEntry(entry), mayStop, startsLate },
  };
}

/** With `Replace`, the next start is a limit on the whole run, its exit handler included. */
export function scheduled({ concurrency, schedule }: Cron): Partial<Work> {
  if (!schedule || concurrency?.value === 'unknown') return {};
  const { shortest, longest, span, whole, mayStop, startsLate } = schedule;
  const isEven = shortest === longest;
  const fields = [whole, concurrency?.whole ?? []].flat();
  const gap = {
    amount: shortest,
    origin: 'derived' as const,
    label: `the ${isEven ? '' : 'shortest '}gap between runs`,
    span,
  };
  if (concurrency?.value !== 'Replace')
    return {
      fields,
      period: {
        ...gap,
        dropsStarts: concurrency?.value === 'Forbid',
        startsLate,
        isMeant: concurrency?.value === 'Allow',
      },
    };

  const assumption = mayStop
    ? 'This holds until `stopStrategy` ends the schedule.'
    : isEven
      ? undefined
      : `This holds for the runs before such a gap; the longest gap is ${time(longest)}.`;
  const detail = '`Replace` ends a run when the next is due';
  return { fields, limit: { ...gap, detail, assumption, atMost: mayStop ? undefined : longest } };
}

export function checkReplace({ concurrency }: Cron, { exit }: Spec, { work, parts: [main] }: Derived): Finding[] {
  if (concurrency?.value !== 'Replace' || !exit?.template) return [];
  const [length, gap] = [main?.node.ceiling, work.limit?.amount];
  if (isKnown(length) && isKnown(gap) && length < gap) return [];
  const message = `\`Replace\` terminates a run that is still going when the next is due, and its exit handler ${code(exit.template.name)} then never runs.`;
  return [
    finding('finally-at-risk', concurrency.span, message, {
      related: [{ span: exit.template.span, message: 'The exit handler.' }],
      fixes: () => [rewrite(concurrency.owner, concurrency.name, 'Forbid', false)],
    }),
  ];
}
