/** The baseline on disk. Its paths are relative to itself, so that it holds from any working folder. */
import { existsSync, readFileSync } from 'node:fs';
import { dirname, relative, resolve, sep } from 'node:path';
import { formatBaseline, knownOf, readBaseline, standingsOf } from '../core';
import type { Claim, Known, Project, Standing } from '../core';
import { messageOf } from '../core/base';
import { decode } from '../server/workspace/files';
import { writeWhole } from '../server/workspace/write';
import { UsageError } from './exit';

const from = (baseline: string, path: string): string => relative(dirname(baseline), path).replaceAll(sep, '/');

const entriesOf = (baseline: string, project: Project, findings: Claim[]): Known[] =>
  findings.map((found) => knownOf(project, found, from(baseline, found.span.file)));

function read(path: string): Known[] {
  let entries: Known[] | string;
  try {
    entries = readBaseline(decode(readFileSync(path)));
  } catch (error) {
    entries = existsSync(path) ? messageOf(error) : 'it does not exist. `--write-baseline` makes one';
  }
  if (typeof entries === 'string') throw new UsageError(`cannot use the baseline ${path}: ${entries}.`);
  return entries;
}

export const standingsIn = (path: string, project: Project, findings: Claim[]): Standing[] =>
  standingsOf(entriesOf(path, project, findings), read(path));

/** The entries of files that are still there and were not checked this time stay. */
export function writeBaseline(path: string, project: Project, files: string[], findings: Claim[]): void {
  const checked = new Set(files.map((file) => from(path, file)));
  const kept = (existsSync(path) ? read(path) : []).filter(
    ({ file }) => !checked.has(file) && existsSync(resolve(dirname(path), file)),
  );
  try {
    writeWhole(path, formatBaseline([...kept, ...entriesOf(path, project, findings)]));
  } catch (error) {
    throw new UsageError(`cannot write the baseline ${path}: ${messageOf(error)}.`);
  }
}
