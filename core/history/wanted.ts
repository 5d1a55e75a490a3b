/** Which past runs belong to some files. */
import { groupBy } from '../base';
import type { Work } from '../budget';
import { engineOf } from '../engines';
import type { Plan } from '../model';
import type { Wanted, WantedPlan } from '../protocol';
import type { RunObject, Task } from '../run';

export function wantedPlanOf({ historyKeys, root }: Plan): WantedPlan {
  const named = (path: string[], { definition }: Work): WantedPlan['definitions'] =>
    definition ? [[path.join('/'), definition]] : [];
  const tasks = root.parts.flatMap(({ work: phase }) =>
    phase.parts.flatMap(({ work }) => named([phase.name, work.name], work)),
  );
  return { keys: historyKeys, definitions: tasks };
}

const kindIn = (key: string): string => key.slice(0, key.indexOf(' '));
const nameIn = (key: string): string => key.slice(key.indexOf(' '));

/** Runs of different pipelines can share a name. `planKeys` are those of a file of that name, its own first. */
export function isOfAnother(runKeys: string[], [, ...definitions]: string[]): boolean {
  const isComparable = runKeys.some((key) => definitions.some((other) => kindIn(other) === kindIn(key)));
  return isComparable && !definitions.some((key) => runKeys.includes(key));
}

export interface Match {
  /** The wanted keys that the run counts toward. */
  of: string[];
  definitionOf(task: Task): string | undefined;
}

/**
 * Run and Pipelines-as-Code copy definitions into a run, which then has no label for them. The file that the run is
 * named after says what they were.
 */
export function matcherOf({ keys, plans }: Wanted): (run: RunObject) => Match {
  const known = new Set([...keys, ...plans.flatMap((plan) => plan.keys)]);
  const byKey = new Map<string | undefined, { keys: string[]; definitions: Map<string, string> } | undefined>();
  for (const plan of plans) {
    const [own] = plan.keys;
    const other = byKey.get(own);
    // Two runs of one name that refer to different things cannot be told apart.
    const isClear = !byKey.has(own) || other?.keys.join() === plan.keys.join();
    byKey.set(own, isClear ? (other ?? { keys: plan.keys, definitions: new Map(plan.definitions) }) : undefined);
  }

  const namesakes = groupBy(plans, (plan) => plan.keys[0]);

  return (run) => {
    const { runs } = engineOf(run.kind);
    const all = runs.historyKeys(run);
    // An inline definition is labelled with the run's own name, which does not say what it was.
    const told = runs.isInline(run) ? all.filter((key) => nameIn(key) !== nameIn(all[0]!)) : all;
    const own = all.filter(
      (key) => known.has(key) && !namesakes.get(key)?.every((plan) => isOfAnother(told, plan.keys)),
    );
    const inherited = runs.isInline(run) ? own.flatMap((key) => byKey.get(key)?.keys ?? []) : [];
    const of = [...new Set([...own, ...inherited])].sort();
    const definitionOf = ({ historyKey, work }: Task): string | undefined => {
      const key = historyKey ?? of.map((one) => byKey.get(one)?.definitions.get(work.path.join('/'))).find(Boolean);
      return key && !of.includes(key) ? key : undefined;
    };
    return { of, definitionOf };
  };
}
