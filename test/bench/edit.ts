// The language server: the time from a keystroke to its diagnostics, and that of a hover.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { indexLines } from '../../core';
import { BIN } from '../support/cli';
import { times } from '../support/history';
import { startServer, uriOf } from '../support/lsp';
import { toYaml } from '../support/project';
import { catalogs, pipeline, selfContained, sharedPipeline } from './inputs';
import { median, reportRatio, repositoryOf, runCases, scratch } from './measure';
import { peers } from './peers';

interface Typing {
  text: string;
  program?: string[];
  folder?: string;
  file?: string;
  /** How far into the text the edit is, from 0 to 1. */
  at?: number;
  /** The milliseconds before the first edit, and after each. */
  wait?: number;
  rest?: number;
  hovers?: boolean;
}

/** Medians. Each edit changes the length of a timeout, and so moves all that follows it. */
async function typing(options: Typing): Promise<{ edit: number; hover: number }> {
  const { text, program = [BIN, 'lsp'], folder, file = join(scratch, 'typed.yaml') } = options;
  const { at = 0, wait = 1000, rest = 30, hovers } = options;
  const server = await startServer([...program, '--stdio'], folder ? [folder] : [], {});
  await server.open(file, text);
  await sleep(wait);
  const position = indexLines(text).positionAt(text.indexOf(' 5m', at * text.length) + 1);
  const [edits, answers]: number[][] = [[], []];
  for (let edit = 0, value = '5'; edit < 21; edit++) {
    const end = { ...position, character: position.character + value.length };
    value = String(edit % 2 ? 10 + edit : 200 + edit);
    let start = performance.now();
    await server.replace(file, { start: position, end }, value);
    edits.push(performance.now() - start);
    await sleep(rest);
    if (!hovers) continue;
    start = performance.now();
    const request = { textDocument: { uri: uriOf(file) }, position };
    if (!(await server.connection.sendRequest('textDocument/hover', request))) throw new Error('There is no hover.');
    answers.push(performance.now() - start);
  }
  server.stop();
  return { edit: median(edits), hover: median(answers) };
}

async function chain(): Promise<void> {
  const program = [join(peers, 'node_modules/yaml-language-server/bin/yaml-language-server')];
  for (const tasks of [500, 50]) {
    const text = toYaml(selfContained('chain', tasks));
    const [ours, theirs] = [await typing({ text }), await typing({ text, program })];
    reportRatio(`edit in a chain of ${tasks} tasks, against yaml-language-server`, ours.edit, theirs.edit, 'ms', 1 / 4);
  }
}

async function shared(): Promise<void> {
  const text = toYaml(pipeline('shared'));
  const among = (runs: number): ReturnType<typeof typing> => {
    const folder = repositoryOf(sharedPipeline(runs));
    return typing({ text, folder, file: join(folder, 'pipeline.yaml'), wait: 3000, rest: 600, hovers: true });
  };
  const [many, one] = [await among(500), await among(1)];
  reportRatio('edit in a pipeline that 500 runs share, against one run', many.edit, one.edit, 'ms', 2);
  reportRatio('hover there', many.hover, one.hover, 'ms', 2);
}

async function documents(): Promise<void> {
  const textOf = (count: number): string => toYaml(times(count, (index) => selfContained(`run-${index}`, 2)));
  const one = await typing({ text: textOf(1) });
  for (const [where, at] of Object.entries({ first: 0, last: 0.999 })) {
    const { edit } = await typing({ text: textOf(1000), at });
    reportRatio(`edit in the ${where} of 1,000 documents, against one document`, edit, one.edit, 'ms', 2);
  }
}

async function indexing(): Promise<void> {
  const text = toYaml(selfContained('chain', 50));
  const alone = await typing({ text });
  for (const [when, wait] of Object.entries({ while: 0, after: 20_000 })) {
    const { edit } = await typing({ text, folder: catalogs(10), wait });
    const goal = Math.max(1.5, 1 + 10 / alone.edit);
    reportRatio(`edit ${when} indexing ten catalogs, against no workspace`, edit, alone.edit, 'ms', goal);
  }
}

await runCases({ chain, shared, documents, indexing });
