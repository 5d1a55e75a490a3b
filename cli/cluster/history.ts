import { countOf, formatFound, formatScraped, listPastRuns, measuredPast } from '../../cluster/history';
import { wantedRunsOf } from '../../core';
import { compact, groupBy, number, plural, type KubeObject } from '../../core/base';
import type { Saved } from '../../core/protocol';
import { addToHistoryFile } from '../../server/workspace/history';
import { EXIT, UsageError } from '../exit';
import { load, shown } from '../load';
import { readPastObjects } from '../objects';
import { inert } from '../terminal';
import type { Invocation } from './invocation';
import { progress, say } from './output';

export async function history(invocation: Invocation, paths: string[]): Promise<number> {
  if (paths.includes('-'))
    throw new UsageError('a PATH is a pipeline file or a folder. To read runs, give `--from -`.');
  const { project, files, workspace, isIncomplete } = await load(paths.length ? paths : ['.'], {});
  const { kinds } = wantedRunsOf(project, files);
  if (!kinds.length) throw new UsageError(`there is no Tekton or Argo Workflows file in ${paths.join(', ') || '.'}.`);
  const [objects, source] = await objectsOf(invocation, kinds);
  const { prometheus } = invocation.argumentsOf('saveHistory');

  const saved: Saved = { runs: 0, added: 0, namespaces: [], files: [] };
  const lines: string[] = [];
  for (const [path, served] of groupBy(files, workspace.historyFileFor)) {
    const past = await measuredPast(objects, wantedRunsOf(project, served), prometheus, invocation.signal);
    if (!countOf(past)) continue;
    const added = addToHistoryFile(path, past.series);
    if (typeof added === 'string') throw new UsageError(`${shown(path)}: ${added}`);
    saved.runs += countOf(past);
    saved.added += added;
    saved.namespaces = [...new Set([...saved.namespaces, ...past.runs.keys()])].filter(Boolean).sort();
    saved.files.push(shown(path));
    const news = added ? `Added ${number(added)} to ${shown(path)}.` : `None is new to ${shown(path)}.`;
    lines.push(...compact(`Found ${formatFound(past)}, ${source}. ${news}`, formatScraped(past)));
  }
  if (!saved.runs) {
    const namespace = invocation.options.from ? invocation.argumentsOf('saveHistory').namespace : invocation.namespace;
    const place = namespace ? ` in namespace ${namespace},` : '';
    lines.push(`Found no finished run of the ${plural(files.length, 'file')}${place} ${source}.`);
  }
  invocation.print(saved, () => lines.map((line) => `${inert(line)}\n`).join(''));
  return isIncomplete ? EXIT.usage : EXIT.clean;
}

async function objectsOf(invocation: Invocation, kinds: string[]): Promise<[KubeObject[], source: string]> {
  const { from } = invocation.options;
  if (from) {
    const { namespace } = invocation.argumentsOf('saveHistory');
    const objects = await readPastObjects(from);
    const source = `from ${from.map((path) => (path === '-' ? 'standard input' : path)).join(', ')}`;
    return [objects.filter(({ metadata }) => metadata.namespace === (namespace ?? metadata.namespace)), source];
  }
  const { connection, namespace, signal } = invocation;
  const onProgress = (count: number, what: string): void =>
    progress(count < 500 ? '' : `Read ${number(count)} ${what}`);
  const { objects, notes } = await listPastRuns(connection, namespace, kinds, { signal, onProgress });
  progress('');
  for (const note of notes) say(`headroom: ${note}`);
  return [objects, `on context ${connection.context}`];
}
