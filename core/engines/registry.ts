import { argo } from './argo';
import type { Engine, RunKind } from './engine';
import { tekton } from './tekton';

export const ENGINES: Engine[] = [tekton, argo];

const KINDS = ENGINES.flatMap(({ runKinds }) => runKinds);
export const RUN_KINDS = KINDS.map(({ kind }) => kind);

export function engineOf(kind: unknown): Engine {
  const engine = ENGINES.find(({ runKinds, definitionKinds }) =>
    [...runKinds.map((run) => run.kind), ...definitionKinds].includes(kind as string),
  );
  if (!engine) throw new Error(`No engine has the kind ${JSON.stringify(kind)}.`);
  return engine;
}

/** `kind` is one of `RUN_KINDS`. */
export const runKindOf = (kind: string): RunKind => KINDS.find((known) => known.kind === kind)!;
