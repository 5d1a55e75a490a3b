import * as vscode from 'vscode';
import { PIPELINE_CHOICES, type DrainOptions } from '../../cluster/drain';
import { secondsOf } from '../../core/base';
import { optionalChoice, optionalSeconds, optionalText, type Arguments } from '../shared';

/** Names from kubectl, and slips. To ignore one would evict pods that the caller meant to spare or to give time. */
const MISTAKEN: [written: RegExp, meant: string][] = [
  [/selector/i, 'podSelector'],
  [/^grace/i, 'gracePeriodSeconds'],
  [/^timeout/i, 'timeoutSeconds'],
  [/^wait.?for.?runs?$/i, 'waitForRuns'],
  [/^dry.?run$/i, 'headroom.planDrain'],
];

export function drainOptionsOf(args: Arguments): DrainOptions {
  for (const key of Object.keys(args)) {
    const [, meant = key] = MISTAKEN.find(([written]) => written.test(key)) ?? [];
    if (meant !== key) throw new Error(`A drain has no option "${key}". Use ${meant}.`);
  }
  const timeoutSeconds = optionalSeconds(args, 'timeoutSeconds') ?? configuredTimeout();
  if (!timeoutSeconds) throw new Error('"timeoutSeconds" must be more than 0: a drain always has a time limit.');
  // As for kubectl, -1 stands for each pod's own.
  const gracePeriodSeconds = args.gracePeriodSeconds === -1 ? undefined : optionalSeconds(args, 'gracePeriodSeconds');
  if (!Number.isSafeInteger(gracePeriodSeconds ?? 0)) throw new Error('"gracePeriodSeconds" must be a whole number.');
  return {
    force: flag(args, 'force'),
    deleteEmptyDirData: flag(args, 'deleteEmptyDirData'),
    pipelinePods: optionalChoice(args, 'pipelinePods', PIPELINE_CHOICES) ?? 'wait',
    waitForRuns: flag(args, 'waitForRuns', true),
    timeoutSeconds,
    gracePeriodSeconds,
    podSelector: optionalText(args, 'podSelector'),
    skipWaitForDeleteSeconds: optionalSeconds(args, 'skipWaitForDeleteSeconds'),
  };
}

// The text "false" must not count as a yes.
function flag(args: Arguments, key: string, otherwise = false): boolean {
  const value = args[key] ?? otherwise;
  if (typeof value === 'boolean') return value;
  throw new Error(`"${key}" must be true or false.`);
}

function configuredTimeout(): number {
  const written = vscode.workspace.getConfiguration('headroom').get('drainTimeout', '15m');
  const seconds = secondsOf(written) ?? 0;
  if (seconds > 0) return seconds;
  throw new Error(`The setting headroom.drainTimeout is "${written}". Write a duration such as 15m or 1h30m.`);
}
