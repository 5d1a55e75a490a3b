/** The order of a pipeline's tasks, and which of them a run that succeeds may go without. */
import { orderByDependencies, type Part, type Work } from '../../budget';
import { code, cycleFinding, danglingFindings, finding, knownValue, type Finding } from '../../model';
import type { PipelineSpec, PipelineTask } from './model';

const needs = ({ runAfter, resultsOf }: PipelineTask): string[] => [...runAfter, ...resultsOf].map(({ name }) => name);

const mayFail = ({ onError }: PipelineTask): boolean => onError !== undefined && knownValue(onError) !== 'stopAndFail';

export function taskParts(tasks: PipelineTask[], workOf: (task: PipelineTask) => Work): Part[] {
  const { ordered } = orderByDependencies(tasks, needs);
  // A false `when` skips one task. A missing result skips its consumer and all that comes after it.
  const dropsOut: boolean[] = [];
  return ordered.map(({ item: task, after }) => {
    const lacksResult = (index: number): boolean => {
      const earlier = ordered[index]!.item;
      return (earlier.guarded || mayFail(earlier)) && task.resultsOf.some(({ name }) => name === earlier.name);
    };
    dropsOut.push(after.some((index) => dropsOut[index] || lacksResult(index)));
    return { work: workOf(task), after, guarded: task.guarded || dropsOut.at(-1), mayFail: mayFail(task) };
  });
}

/** Finally tasks all start together. One whose result was not written is skipped, without failing the run. */
export const finallyParts = (tasks: PipelineTask[], workOf: (task: PipelineTask) => Work): Part[] =>
  tasks.map((task) => ({
    work: workOf(task),
    after: [],
    guarded: task.guarded || task.resultsOf.length > 0,
    mayFail: mayFail(task),
  }));

export function checkGraph(spec: PipelineSpec): Finding[] {
  if (spec.open) return [];
  const names = new Set(spec.tasks.map(({ name }) => name));
  return [
    ...cycleFinding('Tekton', orderByDependencies(spec.tasks, needs).cycle),
    ...spec.tasks.flatMap(({ name, runAfter }) => danglingFindings('Tekton', name, runAfter, names)),
    ...[...spec.tasks, ...spec.finally].flatMap(({ name, resultsOf }) =>
      danglingFindings('Tekton', name, resultsOf, names),
    ),
    ...spec.finally.flatMap(({ name, runAfter: [earlier] }) => {
      const message = `${code(name)} is a finally task, and those all start together: Tekton refuses \`runAfter\` here.`;
      return earlier ? finding('invalid-graph', earlier.span, message) : [];
    }),
  ];
}
