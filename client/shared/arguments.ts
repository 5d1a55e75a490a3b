// Commands are also called by key bindings, tasks and other extensions, so their argument can be anything.
import { isObject } from '../../core/base';

export type Arguments = Record<string, unknown>;

export const argumentsOf = (value: unknown): Arguments => (isObject(value) ? value : {});

export const mayPrompt = (args: Arguments): boolean => args.confirm !== false;

export function optionalText(args: Arguments, key: string): string | undefined {
  const value = args[key] ?? undefined;
  if (value === undefined || (typeof value === 'string' && value)) return value;
  throw new Error(`"${key}" must be a string that is not empty.`);
}

export function optionalSeconds(args: Arguments, key: string): number | undefined {
  const value = args[key] ?? undefined;
  if (value === undefined || (typeof value === 'number' && Number.isFinite(value) && value >= 0)) return value;
  throw new Error(`"${key}" must be a number of seconds, 0 or more.`);
}

export function optionalChoice<T extends string>(args: Arguments, key: string, choices: readonly T[]): T | undefined {
  const value = args[key] ?? undefined;
  if (value === undefined || choices.includes(value as T)) return value as T | undefined;
  throw new Error(`"${key}" must be one of ${choices.join(', ')}.`);
}

/** For a value that would have been asked for, had prompts been allowed. */
export function missing(key: string): never {
  throw new Error(`"${key}" is required when "confirm" is false.`);
}

/** Undefined only where the user can be asked for it. */
export const askableText = (args: Arguments, key: string): string | undefined =>
  optionalText(args, key) ?? (mayPrompt(args) ? undefined : missing(key));
