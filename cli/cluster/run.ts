import { load as parseYaml } from 'js-yaml';
import { Run, STOP_WAIT_SECONDS } from '../../cluster/runs';
import { candidates, draftRun, fillIn, formatErrorCount, formatOrigins, planRun } from '../../cluster/submit';
import { questionsOf, requireRendered, submit } from '../../cluster/submit';
import { clusterSource, reportOn } from '../../cluster/why';
import { runnablesOf } from '../../core';
import { compact, formatList, messageOf, objectOf, textOf, type Json, type JsonObject } from '../../core/base';
import { stopModes } from '../../core/engines';
import type { Runnable } from '../../core/protocol';
import { MODE_LABELS, refOf, type StopMode } from '../../core/run';
import { EXIT, UsageError } from '../exit';
import { load, shown } from '../load';
import { Follower } from './follow';
import { formatWhy } from './format-why';
import { Interrupted, type Invocation } from './invocation';
import { agrees, ask, canAsk, paragraph, say, write } from './output';
import { stopAndWait } from './stop';
import { located } from './why';

export async function run(invocation: Invocation, [given = '']: string[]): Promise<number> {
  const { params = {}, workspaces = {}, allowDifferences, namespace: asked } = invocation.argumentsOf('run');
  const { runnable, file } = await readRunnable(given, invocation.options.line);
  const subject = `${runnable.kind} ${runnable.title}`;
  if (runnable.errors.length) {
    say(`${formatErrorCount(runnable)}: ${runnable.errors.join(' ')}`);
    await insist(invocation.options.allowErrors, '--allow-errors');
  }
  const { connection, signal } = invocation;
  const namespace = asked ?? textOf(objectOf(runnable.object.metadata).namespace) ?? connection.namespace;
  const [at, place] = [{ connection, namespace, signal }, `${connection.context} / ${namespace}`];

  const draft = await draftRun(at, runnable);
  const questions = questionsOf(draft, params, parseBindings(workspaces));
  const lacking = questions.parameters.filter(
    ({ name, required }) => required && !questions.answers.parameters.has(name),
  );
  if (lacking.length)
    throw new UsageError(
      `${subject} needs ${formatList(
        lacking.map(({ name }) => `--param ${name}=…`),
        Infinity,
      )}.`,
    );
  const differences = fillIn(draft, questions);
  say(`${compact(`Running ${subject} on ${place}`, formatOrigins(planRun(draft))).join('. ')}.`);
  if (differences.length) {
    say(`This run would differ from one made by applying the files. ${differences.join(' ')}`);
    await insist(allowDifferences, '--allow-differences', signal);
  }

  const created = await submit(at, draft.run).catch((error) => {
    if (signal.aborted) say('The run may have been created.');
    throw error;
  });
  const { kind, name } = refOf(created);
  const started = { kind, name, namespace, ...(differences.length > 0 && { differences }) };
  const announcement = paragraph(`Started ${kind} ${name} on ${place}.`, '');
  if (!invocation.options.watch) {
    invocation.print(started, () => `${announcement}\n`);
    return EXIT.clean;
  }

  invocation.narrate(announcement);
  const ended = await watch(invocation, new Run(created));
  if (!ended) return EXIT.findings;
  // Its children may have been pruned with it already.
  const source = { ...clusterSource(connection, invocation.signal), children: () => Promise.resolve(ended.children) };
  const report = located(
    await reportOn(ended.state.childRuns?.length ? clusterSource(connection, invocation.signal) : source, ended.object),
    file,
  );
  invocation.print({ ...started, ...report }, () => `\n${formatWhy(report)}`);
  return report.ending === 'succeeded' ? EXIT.clean : EXIT.findings;
}

async function insist(isAllowed: boolean | undefined, flag: string, signal?: AbortSignal): Promise<void> {
  if (isAllowed || (canAsk() && (await agrees('Run it anyway?', signal)))) return;
  throw new UsageError(`nothing was started. To run it anyway, pass ${flag}.`);
}

async function readRunnable(given: string, line?: number): Promise<{ runnable: Runnable; file: string }> {
  const { project, files, isIncomplete } = await load([given], {});
  const [file] = files;
  if (!file || files.length > 1 || isIncomplete)
    throw new UsageError(`${given} is not one file that can be read, or .headroom.yaml ignores it.`);
  const runnables = runnablesOf(project, file, ({ file, start, end }) => {
    const lines = project.documentOf(file)!.lines();
    return { uri: file, range: { start: lines.positionAt(start), end: lines.positionAt(end) } };
  });
  const [runnable, ...others] = candidates(runnables, line === undefined ? undefined : line - 1);
  if (!runnable) {
    const fault = project.findingsOf(file).find(({ rule }) => rule === 'unreadable-file');
    throw new UsageError(
      compact(
        `there is nothing to run ${runnables.length ? `at line ${line} of` : 'in'} ${shown(file)}.`,
        fault?.message,
      ).join(' '),
    );
  }
  const names = [runnable, ...others].map(
    ({ kind, title, place }) => `${kind} ${title} (line ${place.range.start.line + 1})`,
  );
  if (others.length) throw new UsageError(`${shown(file)} could mean ${formatList(names, 8)}. Pass the --line of one.`);
  requireRendered(runnable);
  return { runnable, file };
}

function parseBindings(written: JsonObject): JsonObject {
  const entries = Object.entries(written).map(([name, binding]): [string, Json] => {
    try {
      return [name, parseYaml(binding as string) as Json];
    } catch (error) {
      throw new UsageError(
        `the binding of workspace "${name}" is not YAML or JSON: ${messageOf(error).split('\n')[0]}`,
      );
    }
  });
  return Object.fromEntries(entries);
}

/** Undefined if the run was deleted first. */
async function watch(invocation: Invocation, started: Run): Promise<Run | undefined> {
  const follower = new Follower(invocation.connection, started, (...lines) => invocation.narrate(...lines));
  const { kind, name, namespace } = started.state;
  try {
    for (;;) {
      const ending = await follower.untilEnded(invocation.signal).catch((error) => {
        if (error instanceof Interrupted) return error;
        throw error;
      });
      if (ending === true) return follower.run;
      if (ending === false) return void say(`${kind} ${name} was deleted before it ended.`);

      const mode = ending.message === 'SIGINT' && canAsk() ? await askToStop(follower.run) : undefined;
      if (!mode) {
        say(`${kind} ${name} is left running. To stop it:`);
        write(process.stderr, `  headroom stop -n ${namespace} ${kind.toLowerCase()}/${name}\n`);
        throw ending;
      }
      invocation.resume();
      if (mode === 'watch') continue;
      const { result, message } = await stopAndWait(invocation, follower.run, mode, STOP_WAIT_SECONDS);
      invocation.narrate(message);
      if (result.stuck) return undefined;
    }
  } finally {
    follower.close();
  }
}

/** By number, because `n` for "no" would otherwise stand for `now`. */
async function askToStop({ state }: Run): Promise<StopMode | 'watch' | undefined> {
  const modes = state.terms ? stopModes(state.kind) : (['cleanup'] as const);
  const choices = [...modes, 'watch' as const];
  const labelOf = (choice: StopMode | 'watch'): string =>
    choice === 'watch' ? 'Go on watching' : state.terms ? MODE_LABELS[choice] : 'Stop now';
  const menu = choices.map((choice, index) => `  ${index + 1}  ${labelOf(choice)}`);
  for (;;) {
    const answer = await ask(
      ['', `Stop ${state.kind} ${state.name}?`, ...menu, 'Type a number, or Enter to leave it running: '].join('\n'),
    );
    if (!answer || /^no?$/i.test(answer)) return undefined;
    const chosen = /^y(es)?$/i.test(answer) ? 'cleanup' : choices[Number(answer) - 1];
    if (chosen) return chosen;
  }
}
