import colors from 'picocolors';
import { inspectionView, Inspector, resultOf, type Fact, type Inspection, type View } from '../../cluster/inspect';
import { get, PODS, sleep } from '../../cluster/kube';
import { compact, unquoted, hasEnded, type Pod } from '../../core/base';
import { EXIT } from '../exit';
import { inert } from '../terminal';
import type { Invocation } from './invocation';
import { isTerminal, paragraph, progress, write } from './output';

const INTERVAL = 2000;
/** In a pipe, figures alone are news only this often. */
const PLAIN_INTERVAL = 15_000;
const CLEAR_SCREEN = '\x1b[H\x1b[2J';
const PAINTS = { error: colors.red, warning: colors.yellow, info: colors.blue };

export async function inspect(invocation: Invocation, [given = '']: string[]): Promise<number> {
  const { exec = 'measured' } = invocation.argumentsOf('inspectPod');
  const { connection, namespace, signal } = invocation;
  const name = given.replace(/^(po|pods?)\//, '');
  const inspector = new Inspector(
    connection,
    await get<Pod>(connection, { resource: PODS, namespace, name }, { signal }),
    exec,
  );
  const print = (inspection: Inspection): void =>
    invocation.print(resultOf(inspection), () => formatView(inspectionView(inspection)));
  const unfollow = inspector.follow();
  try {
    if (invocation.options.watch) await follow(invocation, inspector, print);
    else {
      if (isTerminal(process.stderr)) progress(`Measuring ${name}…`);
      const inspection = await inspector.settle(signal);
      progress('');
      print(inspection);
    }
    return EXIT.clean;
  } finally {
    unfollow();
  }
}

const isFinal = ({ gone, pod }: Inspection): boolean => gone || hasEnded(pod);

async function follow(
  { signal, options }: Invocation,
  inspector: Inspector,
  print: (inspection: Inspection) => void,
): Promise<void> {
  const redraws = isTerminal(process.stdout) && options.format === 'text';
  for (let last = { news: '', at: 0 }; ; await sleep(INTERVAL, signal)) {
    const inspection = await inspector.refresh(signal);
    const { findings, containers, stale } = inspection;
    const news = JSON.stringify([
      findings.map(({ id, severity }) => id + severity),
      containers.map(({ state, queued }) => [state, queued]),
      stale,
    ]);
    if (redraws || news !== last.news || Date.now() - last.at >= PLAIN_INTERVAL || isFinal(inspection)) {
      if (options.format === 'text') write(process.stdout, redraws ? CLEAR_SCREEN : last.at ? '\n' : '');
      print(inspection);
      last = { news, at: Date.now() };
    }
    if (isFinal(inspection)) return;
  }
}

function formatFacts(facts: (Fact & { detail?: string })[]): string[] {
  const width = Math.max(0, ...facts.map(({ label }) => label.length));
  return facts.map(({ label, value, detail }) =>
    paragraph(unquoted(compact(value, detail).join(', ')), `  ${label.padEnd(width)}  `),
  );
}

function formatView({ title, subtitle, banner, verdicts, quiet, facts, containers, notes }: View): string {
  const blocks = [
    compact(
      `${colors.bold(inert(title))}  ${colors.dim(inert(subtitle))}`,
      banner && paragraph(banner, '', colors.yellow),
    ),
    ...verdicts.map(({ id, severity, message, evidence, remedy }) => [
      paragraph(`${severity} [${id}] ${unquoted(message)}`, '', PAINTS[severity]),
      ...[...evidence, remedy].map((line) => paragraph(unquoted(line))),
    ]),
    compact(!verdicts.length && paragraph(quiet, '')),
    formatFacts(facts),
    ...containers
      .filter(({ open }) => open)
      .map(({ name, state, source, gauges }) => [
        `${colors.bold(inert(name))}  ${inert(state)}  ${colors.dim(source)}`,
        ...formatFacts(gauges),
      ]),
    containers.filter(({ open }) => !open).map(({ name, state }) => `${colors.bold(inert(name))}  ${inert(state)}`),
    notes.map((note) => paragraph(unquoted(note), '', colors.dim)),
  ];
  return `${blocks
    .filter(({ length }) => length)
    .map((lines) => lines.join('\n'))
    .join('\n\n')}\n`;
}
