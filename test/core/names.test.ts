// Completion, go to definition, find references and rename. In each file `@` is an occurrence of one name.
import { describe, expect, it } from 'vitest';
import { completionsAt, definitionsAt, renameOf, textsAfter, thingAt } from '../../core';
import { FILE, findingsIn, loud, offsetOf, projectOf } from '../support/project';

const file = (api: string) => (kind: string, spec: string) =>
  `apiVersion: ${api}\nkind: ${kind}\nmetadata: {name: the-${kind.toLowerCase()}}\nspec:${spec}\n`;
const [tekton, argo] = [file('tekton.dev/v1'), file('argoproj.io/v1alpha1')];

const CASES: Record<string, Record<string, string>> = {
  "a Task's parameter": {
    'task.yaml': tekton(
      'Task',
      `
  params: [{name: @}]
  steps:
    - name: zebra
      image: "$(params.@)"
      script: |
        echo zebra $(params.@) $(params['@'])`,
    ),
    'run.yaml': tekton(
      'Pipeline',
      `
  params: [{name: zebra}]
  tasks: [{name: a, taskRef: {name: the-task}, params: [{name: "@", value: $(params.zebra)}]}]`,
    ),
  },
  "a Task's result": {
    'task.yaml': tekton('Task', `\n  results: [{name: @}]\n  steps: [{image: i, script: "date > $(results.@.path)"}]`),
    'run.yaml': tekton(
      'Pipeline',
      `
  results: [{name: zebra, value: $(tasks.a.results.@)}]
  tasks:
    - {name: a, taskRef: {name: the-task}}
    - {name: b, taskRef: {name: other}, params: [{name: p, value: "é😀 $(tasks.a.results.@)"}]}`,
    ),
  },
  "a pipeline's task": {
    'pipeline.yaml': tekton(
      'Pipeline',
      `
  tasks:
    - {name: @, taskRef: {name: zebra}}
    - {name: b, runAfter: [@], taskRef: {name: t}, params: [{name: p, value: $(tasks.@.results.r)}]}
  finally:
    - {name: z, taskRef: {name: t}, when: [{input: $(tasks.@.status), operator: in, values: [Failed]}]}`,
    ),
    'run.yaml': tekton('PipelineRun', `\n  pipelineRef: {name: the-pipeline}\n  taskRunSpecs: [{pipelineTaskName: @}]`),
  },
  "a pipeline's workspace": {
    'pipeline.yaml': tekton(
      'Pipeline',
      `\n  workspaces: [{name: @}]\n  tasks: [{name: a, taskRef: {name: t}, workspaces: [{name: zebra, workspace: @}]}]`,
    ),
    'run.yaml': tekton('PipelineRun', `\n  pipelineRef: {name: the-pipeline}\n  workspaces: [{name: @, emptyDir: {}}]`),
  },
  'a parameter that a run passes to its inline pipeline': {
    'run.yaml': tekton(
      'PipelineRun',
      `
  params: [{name: @, value: x}]
  pipelineSpec:
    params: [{name: @}]
    tasks: [{name: a, taskSpec: {steps: [{image: i, script: echo $(params.@)}]}}]`,
    ),
  },
  'a template': {
    'library.yaml': argo('WorkflowTemplate', `\n  entrypoint: @\n  templates: [{name: @, container: {image: zebra}}]`),
    'run.yaml': argo(
      'Workflow',
      `
  entrypoint: zebra
  templates: [{name: zebra, steps: [[{name: a, templateRef: {name: the-workflowtemplate, template: @}}]]}]`,
    ),
  },
  "a template's input": {
    'run.yaml': argo(
      'Workflow',
      `
  entrypoint: main
  templates:
    - {name: main, steps: [[{name: a, template: t, arguments: {parameters: [{name: @, value: zebra}]}}]]}
    - name: t
      inputs: {parameters: [{name: @}]}
      container: {image: i, args: ["{{ inputs.parameters.@ }}", "{{=upper(inputs.parameters['@'])}}"]}`,
    ),
  },
  "a DAG's task": {
    'run.yaml': argo(
      'Workflow',
      `
  entrypoint: main
  templates:
    - name: main
      dag:
        target: b @
        tasks:
          - {name: @, template: zebra}
          - {name: b, template: zebra, depends: "@.Failed || @", when: "{{tasks.@.outputs.result}} == x"}
    - {name: zebra, container: {image: i}}`,
    ),
  },
};

const named = (files: Record<string, string>, name: string) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [path, text.replaceAll('@', name)]));

describe.each(Object.entries(CASES))('%s', (_, files) => {
  const places = Object.entries(files).flatMap(([path, text]) =>
    [...text.matchAll(/@/g)].map(({ index }, before): [string, number] => [`/repo/${path}`, index + 4 * before]),
  );

  it('is renamed everywhere from anywhere, and its namesakes are not', () => {
    const project = projectOf(named(files, 'zebra'));
    for (const [path, offset] of places) {
      expect(loud(findingsIn(project, path))).toEqual([]);
      const thing = thingAt(project, path, offset + 1)!;
      expect([...thing.declarations, ...thing.uses].map(({ file, start }) => [file, start]).sort()).toEqual(
        places.toSorted(),
      );
      const after = [...textsAfter(project, renameOf(project, thing, 'okapi') as never)];
      expect(Object.fromEntries(after.map(([file, text]) => [file.slice(6), text]))).toEqual(named(files, 'okapi'));
    }
  });

  it('leads from each use to a declaration, and is offered there', () => {
    const project = projectOf(named(files, 'zebra'));
    const { declarations, uses } = thingAt(project, ...places[0])!;
    expect(uses.length).toBeGreaterThan(0);
    for (const { file, start } of uses) {
      const [{ to }] = definitionsAt(project, file, start + 1);
      expect(declarations.some((one) => one.file === to.file && one.start >= to.start && one.end <= to.end)).toBe(true);
      expect(completionsAt(project, file, start + 1).map(({ label }) => label)).toContain('zebra');
    }
  });
});

describe('completion while a variable is half typed', () => {
  const task = tekton(
    'Task',
    `\n  params: [{name: url}]\n  workspaces: [{name: src}]\n  steps:\n    - image: i\n      script: |\n        echo TYPED`,
  );
  const workflow = argo(
    'Workflow',
    `
  entrypoint: main
  arguments: {parameters: [{name: region, value: x}]}
  templates:
    - name: main
      inputs: {parameters: [{name: url, value: x}]}
      container:
        image: i
        args:
          - "TYPED"`,
  );
  it.each([
    [task, '$(params.', ['url']],
    [task, '$(params.u', ['url']],
    [task, '$(workspaces.', ['src']],
    [task, '$(workspaces.src.', ['path', 'bound', 'claim', 'volume']],
    [task, 'params.', []],
    [workflow, '{{inputs.parameters.', ['url']],
    [workflow, '{{workflow.parameters.r', ['region']],
  ])('%#', (text, typed, expected) => {
    const project = projectOf({ 'run.yaml': text.replace('TYPED', () => typed) });
    const offered = completionsAt(project, FILE, text.indexOf('TYPED') + typed.length);
    expect(offered.map(({ label }) => label)).toEqual(expected);
  });
});

it.each([
  ['b', 'Another task is already named `b`.'],
  ['a b', 'A name can have only'],
  ['Upper', 'Nothing is renamed, because it would give a new finding: `Upper` is not a valid task name'],
])('refuses to rename a task to %j', (to, reason) => {
  const project = projectOf({ 'run.yaml': named(CASES["a pipeline's task"], 'zebra')['pipeline.yaml'] });
  expect(renameOf(project, thingAt(project, FILE, offsetOf(project, 'zebra'))!, to)).toContain(reason);
});
