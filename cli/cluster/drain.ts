import colors from 'picocolors';
import {
  blockersOf,
  drain as drainNodes,
  drainOptionsOf,
  lossesOf,
  outlineOf,
  planDrains,
  planPage,
  planResultOf,
  progressLine,
  resultPage,
  shownIn,
  snapshotNodes,
} from '../../cluster/drain';
import type { DrainPage, Group, Plan, Tone } from '../../cluster/drain';
import { tableOf } from '../../core/arguments';
import { compact, formatList, plural, unquoted } from '../../core/base';
import { EXIT, UsageError } from '../exit';
import { inert } from '../terminal';
import { withFlags, type Invocation } from './invocation';
import { agrees, canAsk, paragraph, progress, say } from './output';

const PAINTS: Record<Tone, (text: string) => string> = {
  plain: String,
  good: colors.green,
  busy: colors.blue,
  warning: colors.yellow,
  bad: colors.red,
};

export async function drain(invocation: Invocation, names: string[]): Promise<number> {
  const args = invocation.argumentsOf('drain');
  const options = drainOptionsOf(args);
  const { connection, signal } = invocation;
  const nodes = [...new Set(names.map((name) => name.replace(/^(no|nodes?)\//, '')))];
  const subject = { context: connection.context, nodes };
  if (args.namespace) say('A drain moves the pods of every namespace, whatever --namespace says.');

  const plans = planDrains(await snapshotNodes({ connection, signal }, nodes, options.podSelector), options);
  const plan = compact(formatPage(planPage(subject, plans)), formatNeeds(plans)).join('\n\n');
  if (invocation.options.dryRun) {
    invocation.print(planResultOf(plans), () => `${plan}\n`);
    return EXIT.clean;
  }
  invocation.narrate(plan, '');
  // A blocked drain changes nothing, so there is nothing to agree to.
  if (!blockersOf(plans).length) {
    invocation.narrate(paragraph(outlineOf(plans, options), ''), ...lossesOf(plans).map((line) => paragraph(line)));
    if (!invocation.options.yes) {
      if (!canAsk())
        throw new UsageError('nothing was changed, because there is no terminal to ask in. Pass --yes to go ahead.');
      if (!(await agrees(`Drain ${formatList(nodes)} on context "${connection.context}"?`, signal))) {
        say('Nothing was changed.');
        return EXIT.findings;
      }
    }
  }

  const result = await drainNodes(
    connection,
    nodes,
    { ...options, shown: shownIn(plans) },
    {
      signal,
      onProgress(state) {
        // There is nothing to count until the node's pods have been listed.
        if (!state.beforeCordon && !state.pods.length) return;
        // A blocker's words hold a clock, which is no news in a log.
        progress(progressLine(state), progressLine(state).replace(/\d+[hms]/g, ''));
      },
    },
  );
  progress('');
  const page = resultPage(subject, result, new Date());
  const remaining = page.groups.filter(
    ({ tone, id }) => tone !== 'good' && id !== 'skipped' && result.ending !== 'blocked',
  );
  invocation.print(result, () => `${formatPage({ ...page, groups: remaining })}\n`);
  return result.drained ? EXIT.clean : result.ending === 'failed' ? EXIT.usage : EXIT.findings;
}

function formatNeeds(plans: Plan[]): string | undefined {
  const blocked = blockersOf(plans);
  const flags = [...new Set(blocked.flatMap(({ needs }) => needs))].map((consent) => tableOf('drain')[consent]!.flag!);
  return flags.length
    ? paragraph(`To let ${plural(blocked.length, 'blocking pod')} go, pass ${formatList(flags)}.`, '', colors.yellow)
    : undefined;
}

const formatPage = ({ title, subtitle, notices, groups }: DrainPage): string =>
  [
    [
      colors.bold(inert(title)),
      paragraph(subtitle, ''),
      ...notices.map(({ text, tone }) => paragraph(text, '', PAINTS[tone])),
    ].join('\n'),
    ...groups.map(formatGroup),
  ].join('\n\n');

const formatGroup = ({ title, tone, size, rows }: Group): string =>
  compact(
    colors.bold(PAINTS[tone](`${title} (${size})`)),
    ...rows.flatMap(({ name, place, lines }) => [
      paragraph(`${name} (${place})`),
      ...lines.map(({ text, tone }) => paragraph(withFlags('drain', unquoted(text)), '    ', PAINTS[tone])),
    ]),
    size > rows.length && `  and ${size - rows.length} more, which --format json lists`,
  ).join('\n');
