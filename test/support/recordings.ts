// Runs of real controllers. test/fixtures/README.md has the format.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { settingsOf } from './project';

export type Engine = 'tekton' | 'argo';

const FOLDERS = { tekton: 'test/fixtures/tekton-runs', argo: 'test/fixtures/argo-runs' };

export const recordingsOf = (engine: Engine) => readdirSync(FOLDERS[engine]).map((name) => recording(engine, name));

export function recording(engine: Engine, name: string) {
  const path = (file: string): string => `${FOLDERS[engine]}/${name}/${file}`;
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
    events: () =>
      (existsSync(path('watch.jsonl')) ? readFileSync(path('watch.jsonl'), 'utf8').trim().split('\n') : []).map(
        (line) => JSON.parse(line),
      ),
  };
}
