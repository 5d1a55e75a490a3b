#!/usr/bin/env node
import { setFlagsFromString } from 'node:v8';
import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { version } from '../package.json';
import { readSetting, SEVERITIES, type Settings } from '../core';
import { declareClusterCommands } from './cluster-commands';
import { EXIT, UsageError } from './exit';
import { explain, type ExplainOptions } from './explain';
import { FORMATS } from './formats';
import { lint, type LintOptions } from './lint';
import type { SuggestOptions } from './suggest';
import { inert } from './terminal';

const program = new Command('headroom')
  .description(
    'Checks the time and memory budgets of Tekton and Argo Workflows, says why a run failed, and runs, stops, drains and inspects.',
  )
  .version(version)
  .exitOverride();

/**
 * These commands are over before most optimised code pays for itself: on Node 20, compiling it is two fifths of their
 * work. Later versions have a cheaper compiler for warm code, and no such flag.
 */
function optimiseOnlyHotCode(): void {
  if (process.versions.v8.startsWith('11.')) setFlagsFromString('--interrupt-budget=1000000');
}

function withSettings(command: Command): Command {
  const parser =
    (key: Parameters<typeof readSetting>[0]) =>
    (text: string): Settings => {
      const read = readSetting(key, text);
      if (typeof read === 'string') throw new InvalidArgumentError(`It must be ${read}.`);
      return read;
    };
  return command
    .hook('preAction', optimiseOnlyHotCode)
    .option(
      '--history <file>',
      'more past runs, as kubectl or argo prints them; - is standard input (may be repeated)',
      (file, earlier: string[] = []) => [...earlier, file],
    )
    .option(
      '--tekton-version <X.Y>',
      "the cluster's Tekton version (default: the newest known)",
      parser('tektonVersion'),
    )
    .option(
      '--argo-version <X.Y>',
      "the cluster's Argo Workflows version (default: the newest known)",
      parser('argoVersion'),
    )
    .option(
      '--default-timeout <duration>',
      "Tekton's default timeout (default: 1h is assumed)",
      parser('defaultTimeout'),
    );
}

withSettings(
  program
    .command('lint')
    .description('check files and folders; - reads standard input')
    .argument('[path...]', 'what to check', ['.'])
    .addOption(new Option('--format <format>', 'how to print findings').choices(Object.keys(FORMATS)).default('text'))
    .addOption(
      new Option('--fail-on <severity>', 'the least severity that exits with 1').choices(SEVERITIES).default('error'),
    )
    .addOption(new Option('--min-severity <severity>', 'the least severity to print').choices(SEVERITIES))
    .option('--baseline <file>', 'ignore the findings listed in this file, unless they have got worse')
    .option('--write-baseline <file>', 'accept the present findings, and save them there')
    .option('--list-unchecked', 'list the references and files that could not be judged')
    .option('--fix', 'apply the fixes that cannot change intent'),
).action(async (paths: string[], options: LintOptions) => {
  process.exitCode = await lint(paths, options);
});

withSettings(
  program
    .command('explain')
    .description('print the budget of each run, as a tree with bars')
    .argument('<path...>', 'files or folders')
    .addOption(new Option('--format <format>', 'how to print them').choices(['text', 'json']).default('text')),
).action(async (paths: string[], options: ExplainOptions) => {
  process.exitCode = await explain(paths, options);
});

withSettings(
  program
    .command('suggest')
    .description('print the timeouts, budgets and memory limits that past runs call for, as a diff')
    .argument('[path...]', 'files or folders', ['.'])
    .option('--write', 'apply it')
    .addOption(new Option('--format <format>', 'how to print it').choices(['text', 'json']).default('text'))
    .addHelpText(
      'after',
      '\nExamples:\n  headroom history -n ci && headroom suggest\n  headroom suggest .tekton --write',
    ),
).action(async (paths: string[], options: SuggestOptions) => {
  process.exitCode = await (await import('./suggest')).suggest(paths, options);
});

declareClusterCommands(program);

program
  .command('rules')
  .description('list the rules, or explain one')
  .argument('[id]', 'a rule, such as retries-overrun')
  .action(async (id?: string) => {
    process.stdout.write((await import('./rules')).formatRules(id));
    process.exitCode = EXIT.clean;
  });

program
  .command('lsp')
  .description('run the language server')
  .option('--stdio', 'talk over standard input and output (the default)')
  .addOption(new Option('--clientProcessId <pid>').hideHelp())
  .action(async () => (await import('../server/lsp/server')).serve());

// A reader such as `head` may leave before we have finished. A command that has its result then still gives it.
process.stdout.on('error', (error: NodeJS.ErrnoException) =>
  setImmediate(() => process.exit(error.code === 'EPIPE' ? (process.exitCode ?? EXIT.brokenPipe) : EXIT.failure)),
);

program.parseAsync().catch((error: Error) => {
  if (error instanceof UsageError) console.error(`headroom: ${inert(error.message, '\n')}`);
  else if (!(error instanceof CommanderError)) console.error('headroom: internal error.', error);
  process.exitCode =
    error instanceof CommanderError
      ? error.exitCode && EXIT.usage
      : error instanceof UsageError
        ? EXIT.usage
        : EXIT.failure;
});
