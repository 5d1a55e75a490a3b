/** What a CronWorkflow has beside its workflow. */
import { code, mentionOf, version, type Reader } from '../../../model';
import { entryOf, get, itemsAt, lacks, written, type Entry } from '../../../yaml';
import { isTimezone, parseSchedule } from '../schedule';
import { ARGO_TAG } from '../settings';
import { atMostOne, literal, literalOrEmpty, refuse, since } from './nodes';

/** The CRD takes less than the controller could read. */
const ADMITTED = /^(@[a-z]+|@every\s+(\d+(ns|us|µs|ms|s|m|h))+|([\w*,/?-]+\s+){4}[\w*,/?-]+)$/;

export function checkCron(reader: Reader, { key, value: spec }: Entry): void {
  if (lacks(spec, 'schedules') && lacks(spec, 'schedule'))
    refuse(reader, entryOf(spec, 'schedules')?.key ?? key, 'The spec has no `schedules`');
  if (lacks(spec, 'workflowSpec')) refuse(reader, key, 'The spec has no `workflowSpec`');
  atMostOne(reader, spec, ['schedule', 'schedules'], { releases: { of: 'argoVersion', before: version(4, 0) } });

  const listed = itemsAt(spec, 'schedules');
  for (const node of [written(spec, 'schedule')?.value, ...listed]) {
    // Nothing fills in a variable here.
    const isTag = node?.kind === 'scalar' && ARGO_TAG.test(node.text);
    const schedule = isTag ? mentionOf(node) : literalOrEmpty(reader, node);
    if (!schedule) continue;
    const [read, wrong] = [parseSchedule(schedule.name), `${code(schedule.name)} is not a schedule`];
    if ('reason' in read) refuse(reader, schedule.span, `${wrong}: ${read.reason}`);
    else if (listed.includes(node!) && !ADMITTED.test(schedule.name)) {
      const advice = schedule.name.includes('TZ=')
        ? 'Set `timezone` instead.'
        : 'Use whole numbers, and no outer spaces.';
      refuse(reader, schedule.span, `${wrong} that the CRD takes`, advice, since(4, 0));
    }
  }

  const timezone = literal(reader, get(spec, 'timezone'));
  if (timezone && !isTimezone(timezone.name))
    refuse(reader, timezone.span, `${code(timezone.name)} is not a time zone`, 'Use a name such as `Europe/Paris`.');
}
