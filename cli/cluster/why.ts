import { listRuns } from '../../cluster/runs';
import { clusterSource, newestFailed, reportOn, savedSource } from '../../cluster/why';
import { locateInWorkspace } from '../../core';
import { formatList } from '../../core/base';
import { isTaskOf } from '../../core/engines';
import type { RunPart } from '../../core/protocol';
import type { RunObject, RunReport } from '../../core/run';
import { EXIT, UsageError } from '../exit';
import { loadRepository, locate } from '../load';
import { readObjects } from '../objects';
import { formatWhy } from './format-why';
import { parseRunName, type Invocation } from './invocation';

export async function why(invocation: Invocation, [name]: string[]): Promise<number> {
  const { from } = invocation.options;
  // An unset variable in a script must not explain some other run.
  if (name === '') throw new UsageError('the name of the run is empty. Leave it out for the newest that failed.');
  const reported = await (from
    ? reportOnSaved(from, name, invocation.argumentsOf('explainRun').namespace)
    : reportOnLive(invocation, name));
  invocation.print(located(reported), formatWhy);
  return EXIT.clean;
}

async function reportOnSaved(files: string[], name?: string, namespace?: string): ReturnType<typeof reportOn> {
  const source = savedSource((await Promise.all(files.map(readObjects))).flat());
  return reportOn(source, chooseSaved(source.runs, name, namespace));
}

async function reportOnLive(invocation: Invocation, name?: string): ReturnType<typeof reportOn> {
  const { connection, namespace, signal } = invocation;
  const run = name
    ? await invocation.findRun(name)
    : newestFailed(await listRuns(connection, namespace, undefined, signal));
  if (run) return reportOn(clusterSource(connection, signal), run);
  throw new UsageError(
    `no run has failed in namespace "${namespace}" on context "${connection.context}". Name a run to see how it stands.`,
  );
}

/** `file` is the one that the run was started from. */
export function located({ report, part }: { report: RunReport; part?: RunPart }, file?: string): RunReport {
  const project = part && loadRepository(file);
  const found = project && locateInWorkspace(project, part, file);
  if (!found) return report;
  const { file: path, line, column } = locate(project, found.span);
  return { ...report, location: { file: path, line, column, what: found.what } };
}

function chooseSaved(all: RunObject[], given: string | undefined, namespace: string | undefined): RunObject {
  const runs = all.filter(({ metadata }) => metadata.namespace === (namespace ?? metadata.namespace));
  const place = `in the file${namespace ? ` in namespace "${namespace}"` : ''}`;
  if (!runs.length)
    throw new UsageError(
      `there is no run ${place}. Give the output of \`kubectl get pipelineruns,taskruns,pods,events -o json\`, or the same for workflows.`,
    );
  const uids = new Set(runs.map(({ metadata }) => metadata.uid));
  const roots = runs.filter((run) => !isTaskOf(run, uids));
  const names = (some: RunObject[]): string =>
    formatList(
      some.map(({ metadata }) => metadata.name),
      6,
    );
  if (!given) {
    const chosen = newestFailed(runs) ?? (roots.length === 1 ? roots[0] : undefined);
    if (chosen) return chosen;
    throw new UsageError(`no run ${place} has failed. Name one of ${names(roots)}.`);
  }
  const { kind, name } = parseRunName(given);
  const [found, ...others] = runs.filter((run) => run.metadata.name === name && run.kind === (kind ?? run.kind));
  if (!found) throw new UsageError(`no run ${place} is named "${name}". It has ${names(roots)}.`);
  if (!others.length) return found;
  throw new UsageError(`several runs ${place} are named "${name}". Give KIND/NAME, or --namespace.`);
}
