// Runs the input of a recording on real controllers, with kubectl alone. docs/recordings.md has the format.
import { setTimeout as sleep } from 'node:timers/promises';
import { parseAllDocuments } from 'yaml';
import { configure, createNamespace, deleteNamespace, kubectl, watchPath } from './cluster';

const LIMIT = 280_000;
/** After the end, for the controller to finish with its pods. */
const SETTLING = 12_000;
/** Into the first step, so that an action finds it at work. */
const RUNNING_FOR = 3000;

const LATE_LABEL = 'example.com/late';

const WATCHED = {
  'argoproj.io/v1alpha1': ['workflows'],
  'tekton.dev/v1': ['pipelineruns', 'taskruns'],
};

const PATCHES = {
  stop: { shutdown: 'Stop' },
  terminate: { shutdown: 'Terminate' },
  suspend: { suspend: true },
  resume: { suspend: null },
  cancel: { status: 'Cancelled' },
  'cancel-run-finally': { status: 'CancelledRunFinally' },
  'stop-run-finally': { status: 'StoppedRunFinally' },
};

const hasEnded = ({ status }): boolean => Boolean(status?.finishedAt ?? status?.completionTime);

const isAtWork = ({ status }): boolean =>
  status?.containerStatuses?.some(({ name, state }) => /^(main|step-)/.test(name) && state.running) ?? false;

/** Most of a pod's events change nothing that a reader of runs looks at. */
const stageOf = ({ metadata, spec, status }): string =>
  JSON.stringify([
    metadata.deletionTimestamp,
    spec.nodeName,
    status.phase,
    status.conditions
      ?.map(({ type, reason }) => /Scheduled|Disruption/.test(type) && `${type} ${reason}`)
      .filter(Boolean),
    status.containerStatuses?.map(({ state }) => state.waiting?.reason ?? Object.keys(state)),
  ]);

/** The objects at the end, the run first, and the watch events that led there. */
export async function perform(input: string, namespace: string) {
  const documents = parseAllDocuments(input).map((document) => document.toJS());
  const subject = documents.at(-1);
  const present = new Map();
  const events: { t: number; type: string; object }[] = [];
  const all = (...kinds: string[]) => [...present.values()].filter(({ kind }) => kinds.includes(kind));
  const runs = () => all('Workflow', 'PipelineRun');
  const run = () =>
    subject.kind === 'CronWorkflow'
      ? runs()[0]
      : runs().find(({ metadata }) => metadata.name === subject.metadata.name);

  let start = Date.now();
  const until = async (what: string, holds: () => unknown): Promise<void> => {
    while (!holds()) {
      if (Date.now() - start > LIMIT) throw new Error(`${namespace}: gave up waiting for ${what}.`);
      await sleep(200);
    }
  };
  const patch = (kind: string, name: string, spec: object) =>
    kubectl(['patch', kind, name, '-n', namespace, '--type=merge', '-p', JSON.stringify({ spec })]);

  async function act(when: string, action: string): Promise<void> {
    if (when === 'running')
      await until('a running pod', () => all('Pod').some(isAtWork)).then(() => sleep(RUNNING_FOR));
    else await sleep(Math.max(0, start + parseInt(when) * 1000 - Date.now()));
    if (action === 'ungate') await patch('pod', all('Pod')[0].metadata.name, { schedulingGates: null });
    else if (action === 'label-nodes') {
      await kubectl(['label', 'nodes', '--all', `${LATE_LABEL}=true`]);
      cleanUps.push(() => kubectl(['label', 'nodes', '--all', `${LATE_LABEL}-`]));
    } else if (action === 'cancel-task')
      await patch('taskrun', all('TaskRun')[0].metadata.name, { status: 'TaskRunCancelled' });
    else if (action.endsWith('delete-pod')) {
      const how = action === 'delete-pod' ? ['--wait=false'] : ['--force', '--grace-period=0'];
      await kubectl(['delete', 'pod', all('Pod').find(isAtWork).metadata.name, '-n', namespace, ...how]);
    } else if (action !== 'evict') await patch(subject.kind, subject.metadata.name, PATCHES[action]);
    else {
      const { name } = all('Pod').find(isAtWork).metadata;
      const path = `/api/v1/namespaces/${namespace}/pods/${name}/eviction`;
      const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } };
      await kubectl(['create', '--raw', path, '-f', '-'], eviction).catch((error) => {
        if (!error.stderr.includes('disruption budget')) throw error;
      });
    }
  }

  function onEvent({ type, object }): void {
    delete object.metadata.managedFields;
    const before = present.get(object.metadata.uid);
    if (type === 'DELETED') present.delete(object.metadata.uid);
    else present.set(object.metadata.uid, object);
    if (type !== 'MODIFIED' || object.kind !== 'Pod' || stageOf(before) !== stageOf(object))
      events.push({ t: (Date.now() - start) / 1000, type, object });
  }

  await createNamespace(namespace);
  const paths = WATCHED[subject.apiVersion].map(
    (plural) => `/apis/${subject.apiVersion}/namespaces/${namespace}/${plural}`,
  );
  const cleanUps: (() => unknown)[] = [
    ...[...paths, `/api/v1/namespaces/${namespace}/pods`].map((path) => watchPath(path, onEvent)),
    () => deleteNamespace(namespace),
  ];
  try {
    for (const document of documents.slice(0, -1)) {
      if (document.kind === 'ConfigMap') cleanUps.push(await configure(document));
      else await kubectl(['create', '-n', namespace, '-f', '-'], document);
      if (document.kind === 'Workflow') await until('the lock', () => runs()[0]?.status?.phase === 'Running');
      // The controller reads definitions and settings from a cache.
      else await sleep(3000);
    }
    await kubectl(['create', '-n', namespace, '-f', '-'], subject);
    start = Date.now();
    for (const [, when, action] of input.matchAll(/^# act: (\S+) (\S+)$/gm)) await act(when, action);

    if (subject.kind === 'CronWorkflow') {
      await until('a second run', () => runs().length > 1);
      await patch(subject.kind, subject.metadata.name, PATCHES.suspend);
    }
    const isStuck = /^# never ends$/m.test(input);
    await until(
      'the end',
      () =>
        run() && runs().every((one) => hasEnded(one) || (isStuck && one === run())) && (!isStuck || runs().length > 1),
    );
    await sleep(SETTLING);
    const podEvents = JSON.parse(
      await kubectl(['get', 'events', '-n', namespace, '--field-selector=involvedObject.kind=Pod', '-o', 'json']),
    );
    return { items: [...new Set([run(), ...runs(), ...all('TaskRun'), ...all('Pod')])], events, podEvents };
  } finally {
    for (const cleanUp of cleanUps) await cleanUp();
  }
}
