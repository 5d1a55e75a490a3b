// Runs of real controllers. docs/recordings.md has the format.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { Run } from '../../cluster/runs/run';
import type { Pod } from '../../core/base';
import { parentOf } from '../../core/engines';
import type { RunObject } from '../../core/run';
import { settingsOf } from './project';

export type Engine = 'tekton' | 'argo';

const FOLDERS = { tekton: 'test/fixtures/tekton-runs', argo: 'test/fixtures/argo-runs' };

export const recordingsOf = (engine: Engine) => readdirSync(FOLDERS[engine]).map((name) => recording(engine, name));

export function recording(engine: Engine, name: string, folder = FOLDERS[engine]) {
  const path = (file: string): string => `${folder}/${name}/${file}`;
  const version = /-v(\d.*)/.exec(name)?.[1];
  return {
    engine,
    name,
    input: readFileSync(path('input.yaml'), 'utf8'),
    /** Those of the cluster that it ran on. */
    settings: settingsOf(
      engine === 'argo'
        ? { argoVersion: version ?? '4.1' }
        : { tektonVersion: version ?? '1.13', defaultTimeout: name === 'default-cuts-task' ? '1m' : '60m' },
    ),
    /** The objects at the end, the run first. */
    final: () => JSON.parse(readFileSync(path('final.json'), 'utf8')).items,
    /** Those of its pods, where they were kept. */
    podEvents: () =>
      existsSync(path('events.json')) ? JSON.parse(readFileSync(path('events.json'), 'utf8')).items : [],
    events: () =>
      (existsSync(path('watch.jsonl')) ? readFileSync(path('watch.jsonl'), 'utf8').trim().split('\n') : []).map(
        (line) => JSON.parse(line),
      ),
  };
}

/** The first run among objects from a cluster, as the store would hold it. */
export function runIn(objects: RunObject[]): Run {
  const [root, ...others] = objects.filter(({ kind }) => kind !== 'Pod');
  return new Run(
    root,
    others.filter((object) => parentOf(object)?.uid === root.metadata.uid),
  );
}

/** What the cluster held after each event, from when the run was created. */
export function momentsOf({ events, final }: ReturnType<typeof recording>) {
  const [held, { uid }] = [new Map(), final()[0].metadata];
  let origin: number;
  return events().flatMap(({ t, type, object }) => {
    origin ??= Date.parse(object.metadata.creationTimestamp);
    if (type === 'DELETED') held.delete(object.metadata.uid);
    else held.set(object.metadata.uid, object);
    if (!held.has(uid)) return [];
    const objects = [...new Set([held.get(uid), ...held.values()])];
    const pods: Pod[] = objects.filter(({ kind }) => kind === 'Pod');
    return { now: origin + t * 1000, objects, pods, run: runIn(objects) };
  });
}
