import { historyKey } from '../model';
import type { Json } from '../protocol';
import { at, attempt, idOf, listAt, stemOf, textAt, type Attempt, type Entry } from './record';

const OUT_OF_TIME = /deadline|^timeout$|timed out|max duration/i;

function readNode(node: Json | undefined): Attempt[] {
  const outcome =
    at(node, 'phase') === 'Succeeded' ? 'succeeded' : OUT_OF_TIME.test(textAt(node, 'message') ?? '') ? 'cut' : 'other';
  return attempt(textAt(node, 'startedAt'), textAt(node, 'finishedAt'), outcome);
}

/** The host has unpacked `compressedNodes`. */
export function readWorkflow(workflow: Json): Entry[] {
  const status = at(workflow, 'status');
  if (!textAt(status, 'finishedAt')) return [];
  const label = (name: string): string | undefined =>
    textAt(workflow, 'metadata', 'labels', `workflows.argoproj.io/${name}`);
  const base = at(workflow, 'spec', 'workflowTemplateRef');
  const keys = [
    ...historyKey('Workflow', stemOf(workflow)),
    ...historyKey('CronWorkflow', label('cron-workflow')),
    ...historyKey('WorkflowTemplate', label('workflow-template')),
    ...historyKey('ClusterWorkflowTemplate', label('cluster-workflow-template')),
    ...historyKey(at(base, 'clusterScope') ? 'ClusterWorkflowTemplate' : 'WorkflowTemplate', textAt(base, 'name')),
  ];

  const nodes = new Map(Object.entries(at(status, 'nodes') ?? {}) as [string, Json][]);
  const run = idOf(workflow);
  const inRetry = new Set<Json>();
  const entryOf = (node: Json, tries: Json[]): Entry => {
    const borrowed = at(node, 'templateRef');
    const owner = historyKey(
      at(borrowed, 'clusterScope') ? 'ClusterWorkflowTemplate' : 'WorkflowTemplate',
      textAt(borrowed, 'name'),
    );
    const name = textAt(borrowed, 'template') ?? textAt(node, 'templateName') ?? textAt(node, 'displayName');
    return { run, keys: [...keys, ...owner], work: `task ${name}`, attempts: tries.flatMap(readNode) };
  };
  const ranItself = (node: Json | undefined): node is Json =>
    ['Pod', 'HTTP', 'Plugin'].includes(textAt(node, 'type') ?? '') && !at(node, 'memoizationStatus', 'hit');

  const retried = [...nodes.values()]
    .filter((node) => at(node, 'type') === 'Retry')
    .flatMap((node) => {
      // Hooks are among a retry node's children too, but only attempts are named after it.
      const tries = listAt(node, 'children')
        .map((id) => nodes.get(id as string))
        .filter(ranItself)
        .filter((child) => textAt(child, 'name')?.startsWith(`${textAt(node, 'name')}(`));
      for (const child of tries) inRetry.add(child);
      return tries.length ? entryOf(node, tries) : [];
    });
  const single = [...nodes.values()]
    .filter((node) => ranItself(node) && !inRetry.has(node))
    .map((node) => entryOf(node, [node]));

  // The root node ends before the exit handler starts, and so covers what the deadline does.
  const root = nodes.get(textAt(workflow, 'metadata', 'name') ?? '') ?? status;
  const deadline =
    at(status, 'storedWorkflowTemplateSpec', 'activeDeadlineSeconds') ?? at(workflow, 'spec', 'activeDeadlineSeconds');
  const whole = attempt(
    textAt(status, 'startedAt'),
    textAt(root, 'finishedAt'),
    at(root, 'phase') === 'Succeeded' ? 'succeeded' : 'other',
  ).map((seen): Attempt =>
    seen.outcome === 'other' && typeof deadline === 'number' && Number(seen.length) >= deadline * 1e9
      ? { ...seen, outcome: 'cut' }
      : seen,
  );
  return [{ run, keys, work: 'phase workflow', attempts: whole }, ...retried, ...single];
}
