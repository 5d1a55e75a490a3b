import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { beforeAll, describe, expect, it } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { core, create, get, list, resourceOf } from '../../cluster/kube';
import { isSecret, parametersOf, parseAnswers, setParameters } from '../../cluster/submit/parameters';
import { Run } from '../../cluster/runs/run';
import { formatDifferences, formatOrigins } from '../../cluster/submit/format';
import { draftRun, planRun, submit, type Destination } from '../../cluster/submit/submit';
import { newClaim, setWorkspaces, unboundWorkspaces } from '../../cluster/submit/workspaces';
import { runnablesOf } from '../../core';
import { objectOf, type JsonObject } from '../../core/base';
import { engineOf, isSameSpec, withReferences } from '../../core/engines';
import type { Runnable } from '../../core/protocol';
import { allTasks } from '../../core/run';
import { finalObjects } from '../support/cluster-runs';
import { describeCluster } from '../support/cluster-vitest';
import { FILE, projectOf, runnableOf, type Files } from '../support/project';

function resource(kind: string, name: string, spec: string, metadata: JsonObject = {}): JsonObject {
  const apiVersion = kind.includes('Workflow') ? 'argoproj.io/v1alpha1' : 'tekton.dev/v1';
  return { apiVersion, kind, metadata: { name, ...metadata }, spec: parse(spec) };
}

/** What is sent to a cluster that has none of the definitions. */
function embedding(runnable: Runnable) {
  const { draft, embed } = engineOf(runnable.kind).submit;
  return embed(draft(withReferences(runnable), undefined, new Date()));
}
const drafted = (source: JsonObject, definitions: JsonObject[] = []) =>
  embedding(runnableOf(source, ...definitions)).run;
const differencesOf = (...resources: JsonObject[]) =>
  embedding(runnableOf(...resources)).differences.map(({ cause, detail }) => `${cause} ${detail}`);

describe('a Tekton run', () => {
  const task = resource(
    'Task',
    'build',
    '{params: [{name: mode, default: fast}], steps: [{script: echo $(context.task.name) $(params.mode)}]}',
    {
      labels: { tier: 'a' },
    },
  );

  it('embeds local definitions so that they behave as if referenced', () => {
    const pipeline = resource(
      'Pipeline',
      'ship',
      '{params: [{name: mode}], tasks: [{name: a, taskRef: {name: build}}]}',
      {
        labels: { team: 'x', stage: 'theirs' },
      },
    );
    const run = resource('PipelineRun', 'go', 'pipelineRef: {name: ship}', { uid: 'old', labels: { stage: 'mine' } });
    expect(drafted({ ...run, status: {} }, [pipeline, task])).toEqual(
      parse(`
        apiVersion: tekton.dev/v1
        kind: PipelineRun
        metadata: {name: go, generateName: go-, labels: {team: x, stage: mine, tekton.dev/pipeline: ship}}
        spec:
          pipelineSpec:
            params: [{name: mode}]
            tasks:
              - name: a
                taskSpec:
                  metadata: {labels: {tier: a, tekton.dev/task: build}}
                  params: [{name: mode, default: fast}]
                  steps: [{script: echo build $(inputs.params.mode)}]`),
    );
  });

  const calling = (outer: string, call: string) =>
    resource('Pipeline', 'ship', `{${outer}, tasks: [{name: a, taskRef: {name: t}, ${call}}]}`);
  const printing = (declared: string, text: string) =>
    resource('Task', 't', `{${declared}, steps: [{args: [${JSON.stringify(text)}]}]}`);

  // test/engines/differential.test.ts shows on a controller that each of these does as by reference.
  it.each([
    [
      'params: [{name: p}]',
      'params: [{name: p, value: $(params.p)}]',
      'params: [{name: p}]',
      '$(params.p)',
      '$(params.p)',
    ],
    [
      'params: [{name: p, default: $(context.pipelineRun.name)}]',
      'params: [{name: p, value: $(params.p)}]',
      'params: [{name: p}]',
      '$(params.p)',
      '$(inputs.params.p)',
    ],
    [
      'params: [{name: p}]',
      'matrix: {params: [{name: p, value: [x]}]}',
      'params: [{name: p}]',
      "$(params['p'])",
      '$(inputs.params.p)',
    ],
    [
      'params: [{name: p, default: [x]}]',
      '',
      'params: [{name: p, default: x}]',
      '$(params.p) $(params.pp)',
      '$(params.p-a) $(params.pp)',
    ],
    [
      'params: [{name: p, default: [x]}]',
      '',
      'params: [{name: p, default: [z]}]',
      '$(params["p"][0])',
      '$(params["p-a"][0])',
    ],
    [
      'params: [{name: p, default: {k: x}}, {name: p-a}]',
      '',
      'params: [{name: p, default: {k: z}}]',
      '$(params.p.k)',
      '$(params.p-a-.k)',
    ],
    [
      'workspaces: [{name: w}]',
      'workspaces: [{name: w}]',
      'workspaces: [{name: w}]',
      '$(workspaces.w.bound)',
      '$(workspaces.w.bound)',
    ],
    [
      'workspaces: [{name: w}]',
      '',
      'workspaces: [{name: w, optional: true}]',
      '$(workspaces.w.bound)',
      '$(params.headroom-dollar)(workspaces.w.bound)',
    ],
    [
      'params: []',
      '',
      'params: []',
      '$(context.pipelineRun.name)',
      '$(params.headroom-dollar)(context.pipelineRun.name)',
    ],
  ])('keeps {%s} and {%s} out of a Task with {%s}', (outer, call, declared, written, sent) => {
    expect(drafted(calling(outer, call), [printing(declared, written)]).spec).toMatchObject({
      pipelineSpec: { tasks: [{ taskSpec: { steps: [{ args: [sent] }] } }] },
    });
  });

  it.each([
    ['params: [{name: p}]', '', 'params: []', '$(params.p)', 'undeclared-parameter p'],
    [
      'params: []',
      'retries: 1',
      'params: []',
      '$(context.task.retry-count)',
      'counted-retries $(context.task.retry-count)',
    ],
    ['workspaces: [{name: w}]', 'workspaces: [{name: w}]', 'params: []', 'x', 'undeclared-workspace w'],
    [
      'params: [{name: p, default: $(context.task.name)}]',
      'params: [{name: q, value: $(params.p)}]',
      'params: [{name: q}]',
      '$(params.q)',
      'unfilled-variable $(context.task.name)',
    ],
  ])('tells what remains of {%s} and {%s}', (outer, call, declared, written, difference) => {
    expect(differencesOf(calling(outer, call), printing(declared, written))).toEqual([difference]);
  });

  it("keeps the pipeline's parameter out of a sidecar that mentions it undeclared", () => {
    const noisy = resource('Task', 't', 'sidecars: [{args: [$(params.p)]}]');
    expect(drafted(calling('params: [{name: p}]', ''), [noisy]).spec).toMatchObject({
      pipelineSpec: { tasks: [{ taskSpec: { sidecars: [{ args: ['$(inputs.params.p)'] }] } }] },
    });
  });

  it('tells when the run uses a parameter that had to be renamed', () => {
    const own = '{pipelineRef: {name: ship}, taskRunTemplate: {podTemplate: {nodeSelector: {os: $(params.p)}}}}';
    const definitions = [
      calling('params: [{name: p, default: [x]}]', ''),
      printing('params: [{name: p, default: x}]', 'x'),
    ];
    expect(differencesOf(resource('PipelineRun', 'r', own), ...definitions)).toEqual(['unfilled-variable $(params.p)']);
  });

  it('embeds a child Pipeline under its own name, and tells that its labels are lost', () => {
    const tasks = (call: string) => `tasks: [{name: a, params: [{name: p, value: $(context.pipeline.name)}], ${call}}]`;
    const parent = resource('Pipeline', 'parent', tasks('pipelineRef: {name: child}'));
    const child = resource('Pipeline', 'child', tasks('taskRef: {name: remote}'), { labels: { team: 'x' } });
    expect(drafted(parent, [child]).spec).toMatchObject({
      pipelineSpec: {
        tasks: [{ params: [{ value: 'parent' }], pipelineSpec: { tasks: [{ params: [{ value: 'child' }] }] } }],
      },
    });
    expect(differencesOf(parent, child)).toEqual(['lost-metadata team']);
    expect(() => drafted(resource('Pipeline', 'child', tasks('pipelineRef: {name: child}')))).toThrow(
      'refers to itself',
    );
  });

  it.each([
    'name: other',
    'name: build, resolver: git',
    'name: build, kind: ClusterTask',
    'name: build, apiVersion: a.test/v1',
  ])('leaves {%s} to the cluster', (ref) => {
    const pipeline = resource('Pipeline', 'ship', `finally: [{name: a, taskRef: {${ref}}}]`);
    expect(drafted(pipeline, [task]).spec).toEqual({ pipelineSpec: pipeline.spec });
  });

  it('writes a StepAction into its step, and renames what v1beta1 called resources', () => {
    const action = resource(
      'StepAction',
      'say',
      `params: [{name: words}, {name: all}, {name: to, default: {host: h, port: "1"}}, {name: tag, default: $(params.to.host)}]
image: box:$(params.tag)
args: [-n, "$(params.words[*])", "$(params.all[*])", "$(params.all[1])", "$(params['to'].port)"]`,
    );
    const steps = `steps:
      - name: s
        ref: {name: say}
        resources: {limits: {cpu: 1}}
        params: [{name: words, value: [a, b]}, {name: all, value: "$(params.list[*])"}, {name: to, value: {port: "2"}}]`;
    expect(drafted(resource('Task', 't', steps), [action]).spec).toEqual({
      taskSpec: parse(`steps:
        - name: s
          image: box:h
          args: [-n, a, b, "$(params.list[*])", "$(params.list[1])", "2"]
          computeResources: {limits: {cpu: 1}}`),
    });
    expect(() => drafted(resource('Task', 't', 'steps: [{ref: {name: say}}]'), [action])).toThrow('parameter "words"');
  });

  it('runs again without its stop, its owner or the marks of controllers', () => {
    const [, stopped] = finalObjects('cancelled');
    stopped!.metadata.annotations = {
      'results.tekton.dev/record': 'r',
      'chains.tekton.dev/signed': 'true',
      note: 'kept',
    };
    const again = engineOf('TaskRun').submit.again(stopped as unknown as JsonObject);
    expect(again.spec).toEqual({ ...stopped!.spec, status: undefined, statusMessage: undefined });
    expect(again.metadata).toEqual({
      generateName: 'cancelled-work-',
      labels: { 'app.kubernetes.io/managed-by': 'tekton-pipelines', 'tekton.dev/pipeline': 'cancelled' },
      annotations: { note: 'kept' },
    });
  });
});

describe('a run in a file', () => {
  const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid: 'o' }];
  const send = (metadata: JsonObject) =>
    drafted(resource('Workflow', 'w', '{entrypoint: main, shutdown: Stop}', metadata));

  it('is sent as written, its owner included', () => {
    expect(send({ ownerReferences })).toMatchObject({ metadata: { ownerReferences }, spec: { shutdown: 'Stop' } });
  });

  it('loses its stop, its owner and the label that makes Argo ignore it, if it was exported', () => {
    const labels = { 'workflows.argoproj.io/completed': 'true', team: 'x' };
    const { metadata, spec } = send({ uid: 'u', resourceVersion: '1', labels, ownerReferences });
    expect({ metadata, spec }).toEqual({
      metadata: { name: 'w', labels: { team: 'x', 'workflows.argoproj.io/resubmitted-from-workflow': 'w' } },
      spec: { entrypoint: 'main' },
    });
  });
});

describe('a Workflow whose templates the cluster does not have', () => {
  it('lays its own spec over the template that it refers to', () => {
    const template = resource(
      'WorkflowTemplate',
      'base',
      `entrypoint: main
activeDeadlineSeconds: 60
suspend: true
workflowMetadata: {labels: {team: x}}
arguments: {parameters: [{name: a, value: "1"}, {name: b, valueFrom: {configMapKeyRef: {name: c}}}]}
templates: [{name: main, suspend: {}}]`,
    );
    const own =
      '{workflowTemplateRef: {name: base}, activeDeadlineSeconds: 9, arguments: {parameters: [{name: b, value: "2"}]}}';
    const run = drafted(resource('Workflow', 'w', own), [template]);
    expect(run.metadata).toEqual({ name: 'w', labels: { 'workflows.argoproj.io/workflow-template': 'base' } });
    expect(run.spec).toEqual({
      ...objectOf(template.spec),
      suspend: undefined,
      activeDeadlineSeconds: 9,
      arguments: parse('parameters: [{name: a, value: "1"}, {name: b, value: "2"}]'),
    });
  });

  const library = (call: string) =>
    resource(
      'WorkflowTemplate',
      'lib',
      `activeDeadlineSeconds: 5
templates:
  - {name: main, dag: {tasks: [{name: a, template: "${call}", onExit: main}]}}
  - {name: leaf, suspend: {}}
  - {name: unused, suspend: {}}`,
    );
  const workflow = resource(
    'Workflow',
    'w',
    `hooks: {exit: {templateRef: {name: lib, template: leaf}}}
templates:
  - name: main
    steps: [[{name: a, templateRef: {name: lib, template: main}}, {name: b, templateRef: {name: remote, template: x}}]]`,
  );

  it('copies in what it calls, under free names, through recursion and hooks', () => {
    expect(drafted(workflow, [library('leaf')]).spec).toEqual(
      parse(`
        hooks: {exit: {template: leaf}}
        templates:
          - {name: main, steps: [[{name: a, template: main-2}, {name: b, templateRef: {name: remote, template: x}}]]}
          - {name: leaf, suspend: {}}
          - {name: main-2, dag: {tasks: [{name: a, template: leaf, onExit: main-2}]}}`),
    );
  });

  const calling = (...refs: string[]) =>
    `templates: [{name: main, steps: [[${refs.map((ref, n) => `{name: s${n}, templateRef: ${ref}}`)}]]}]`;
  const waiting = (seconds: number) =>
    resource('WorkflowTemplate', 'lib', `templates: [{name: t, suspend: {duration: "${seconds}"}}]`);
  const draftedIn = (files: Files) => {
    const [runnable] = runnablesOf(projectOf(files), FILE, () => undefined as never);
    return embedding(runnable).run.spec;
  };

  it('keeps apart two definitions that two files mean by one name', () => {
    const spec = draftedIn({
      'run.yaml': resource('Workflow', 'w', calling('{name: mid, template: main}', '{name: lib, template: t}')),
      'lib.yaml': waiting(1),
      'sub/mid.yaml': resource('WorkflowTemplate', 'mid', calling('{name: lib, template: t}')),
      'sub/lib.yaml': waiting(2),
    });
    expect(spec).toMatchObject({
      templates: [
        { steps: [[{ template: 'main-2' }, { template: 't-2' }]] },
        { name: 'main-2', steps: [[{ template: 't' }]] },
        { name: 't', suspend: { duration: '2' } },
        { name: 't-2', suspend: { duration: '1' } },
      ],
    });
  });

  it('follows an alias and a merge key, but not one that changes the kind', () => {
    const calls = calling('&r {name: lib, template: t}', '*r', '{<<: *r, template: t}', '{<<: *r, clusterScope: true}');
    const text = `apiVersion: argoproj.io/v1alpha1\nkind: Workflow\nmetadata: {name: w}\nspec: {${calls}}`;
    expect(draftedIn({ 'run.yaml': text, 'lib.yaml': waiting(1) })).toMatchObject({
      templates: [
        { steps: [[{ template: 't' }, { template: 't' }, { template: 't' }, { templateRef: { clusterScope: true } }]] },
        { name: 't' },
      ],
    });
  });

  it('refuses templates beside a workflowTemplateRef, as Argo does', () => {
    const own = resource('Workflow', 'w', '{workflowTemplateRef: {name: lib}, templates: [{name: t}]}');
    expect(() => drafted(own, [waiting(1)])).toThrow('both "templates" and "workflowTemplateRef"');
  });

  it("gives a copy its definition's podMetadata", () => {
    const spec = '{podMetadata: {labels: {a: lib, b: lib}}, templates: [{name: t, metadata: {labels: {a: own}}}]}';
    const caller = resource('Workflow', 'w', calling('{name: lib, template: t}'));
    expect(drafted(caller, [resource('WorkflowTemplate', 'lib', spec)]).spec).toMatchObject({
      templates: [{ name: 'main' }, { metadata: { labels: { a: 'own', b: 'lib' } } }],
    });
  });

  it('is read as the same work as its twin that ran by reference', () => {
    const [copied, referenced] = JSON.parse(readFileSync('test/fixtures/stored/twins.json', 'utf8')).map((object) => {
      const run = new Run(object);
      return allTasks(run.state.tasks).map(({ work, historyKey }) => [work, historyKey, run.find(work)?.path]);
    });
    expect(copied).toEqual(referenced);
    expect(copied).toContainEqual([
      expect.objectContaining({ template: 'leaf', owner: expect.stringMatching(/-lib$/) }),
      expect.stringMatching(/^WorkflowTemplate .*-lib$/),
      expect.arrayContaining(['call', 'in']),
    ]);
  });

  it('leaves a template that an item names to the cluster, and says so', () => {
    const caller = resource('Workflow', 'w', calling('{name: lib, template: "{{item}}"}'));
    expect(drafted(caller, [waiting(1)]).spec).toMatchObject(objectOf(caller.spec));
    expect(differencesOf(caller, waiting(1))).toEqual(['not-embeddable {{item}}']);
  });

  it('refuses when a name worked out at run time would find the wrong template', () => {
    expect(() => drafted(workflow, [library('{{item}}')])).toThrow('Two templates are named "main"');
  });
});

describe('a definition on the cluster', () => {
  const isSame = (one: JsonObject, other: JsonObject) => isSameSpec(one, other, engineOf(one.kind).submit.defaults);
  const read = (name: string) => readFileSync(`test/fixtures/stored/${name}`, 'utf8');

  it('is the same although the real servers have added their defaults', () => {
    const stored: JsonObject[] = JSON.parse(read('stored.json')).items;
    const written = parseAllDocuments(read('input.yaml')).map((document) => document.toJS());
    expect(
      written.map((one, index) => [isDeepStrictEqual(one.spec, stored[index]!.spec), isSame(one, stored[index]!)]),
    ).toEqual(Array(4).fill([false, true]));
  });

  it.each([
    ['Task', 'params: [{name: p}]', 'params: [{name: p, default: ""}]'],
    ['Task', 'params: [{name: p, type: array}]', 'params: [{name: p, type: array, default: []}]'],
    ['Task', 'params: [{name: p}]', 'params: [{name: p, type: array}]'],
    ['Task', 'params: [{name: p, default: {k: x}}]', 'params: [{name: p, default: {k: x, name: ""}}]'],
    ['Task', 'steps: [{securityContext: {}}]', 'steps: [{securityContext: {runAsUser: 0}}]'],
    ['Task', 'steps: [{name: a}, {name: b}]', 'steps: [{name: b}, {name: a}]'],
    ['Pipeline', 'tasks: [{name: a}]', 'tasks: [{name: a, timeout: "0"}]'],
    ['WorkflowTemplate', 'templates: [{name: a}]', 'templates: [{name: a, retryStrategy: {}}]'],
    ['WorkflowTemplate', 'entrypoint: a', '{entrypoint: a, automountServiceAccountToken: false}'],
  ])('differs, as a %s, between {%s} and {%s}', (kind, one, other) => {
    expect(isSame(resource(kind, 'a', one), resource(kind, 'a', other))).toBe(false);
  });
});

describe('parameters and workspaces', () => {
  const definition = parse(`
    params: [{name: target, enum: [dev, prod]}, {name: flags, default: [a]}, {name: repo, properties: {url: {}}, default: {url: u}}]
    workspaces: [{name: shared}, {name: own}, {name: bound}, {name: extra, optional: true}]
    tasks: [{workspaces: [{name: src, workspace: shared}, {name: own}], script: $(params.loose)}]
    finally: [{workspaces: [{name: shared}]}]`);
  const newRun = (): JsonObject => ({
    kind: 'PipelineRun',
    spec: { pipelineSpec: definition, workspaces: [{ name: 'bound' }] },
  });
  function paramsFor(answers: JsonObject): unknown {
    const run = newRun();
    const parameters = parametersOf(run, definition);
    setParameters(run, parameters, parseAnswers(run, parameters, answers, true));
    return objectOf(run.spec).params;
  }

  it('gives each answer the type that is declared', () => {
    expect(paramsFor({ target: 'dev', flags: '["x", 1]', repo: { url: true }, loose: 3 })).toEqual([
      { name: 'target', value: 'dev' },
      { name: 'flags', value: ['x', '1'] },
      { name: 'repo', value: { url: 'true' } },
      { name: 'loose', value: '3' },
    ]);
  });

  it.each<[JsonObject, string]>([
    [{}, 'No value for "target"'],
    [{ target: 'dev', loose: null }, '"loose" has no value'],
    [{ target: 'qa' }, 'must be one of dev, prod'],
    [{ target: 'dev', flags: 'x' }, '"flags" is an array'],
    [{ tagret: 'dev' }, 'There is no parameter "tagret". There are: target, flags, repo.'],
  ])('refuses %j', (answers, message) => expect(() => paramsFor(answers)).toThrow(message));

  it("sends Argo a template's default as a value, since it refuses a default alone", () => {
    const run = resource('Workflow', 'w', 'workflowTemplateRef: {name: t}');
    const parameters = parametersOf(
      run,
      parse('arguments: {parameters: [{name: a, default: x}, {name: b, value: z}]}'),
    );
    setParameters(run, parameters, new Map());
    expect(objectOf(run.spec).arguments).toEqual({ parameters: [{ name: 'a', value: 'x' }] });
  });

  it('gives a volume to a workspace that tasks share, and an empty folder to one that they do not', () => {
    const run = newRun();
    setWorkspaces(run, unboundWorkspaces(run, definition), new Map());
    expect(objectOf(run.spec).workspaces).toEqual([
      { name: 'bound' },
      { name: 'shared', ...newClaim('1Gi') },
      { name: 'own', emptyDir: {} },
    ]);
  });

  it.each([
    ['apiToken', 'x', true],
    ['DB_PASSWORD', 'x', true],
    ['url', 'https://me:pw@git.test/repo', true],
    ['body', '-----BEGIN PRIVATE KEY-----', true],
    ['url', 'https://git.test/repo', false],
    ['author', 'x', false],
  ])('takes %s=%s for a secret: %s', (name, value, secret) => {
    expect(isSecret({ name, type: 'string', required: true }, value)).toBe(secret);
  });
});

describeCluster('submitting', {}, (cluster) => {
  let admin: Destination;
  beforeAll(async () => {
    admin = { connection: cluster().connect(), namespace: await cluster().namespace('submit') };
  });
  const start = async (source: JsonObject, at = admin) => submit(at, (await draftRun(at, runnableOf(source))).run);

  it.each([
    ['Pipeline', 'tasks'],
    ['WorkflowTemplate', 'templates'],
  ])("runs an edited %s and leaves the cluster's alone", async (kind, list) => {
    const target = { resource: resourceOf(kind), namespace: admin.namespace };
    const stored = await create(admin.connection, target, resource(kind, 'ship', `${list}: [{name: stored}]`));
    const run = await start(resource(kind, 'ship', `${list}: [{name: edited}]`));
    expect(run.metadata.name).toMatch(/^ship-\w{5}$/);
    expect(JSON.stringify(run.spec)).toContain('"edited"');
    expect(stored).toMatchObject(await get(admin.connection, { ...target, name: 'ship' }));
  });

  /** A namespace of its own that holds `stored`. */
  async function having(...stored: JsonObject[]): Promise<Destination> {
    const at = { ...admin, namespace: await cluster().namespace('submit') };
    for (const one of stored)
      await create(at.connection, { resource: resourceOf(one.kind as string), namespace: at.namespace }, one);
    return at;
  }
  const planned = async (at: Destination, ...resources: JsonObject[]) =>
    planRun(await draftRun(at, runnableOf(...resources)));
  const taskOf = (name: string, script = 'old', metadata: JsonObject = {}) =>
    resource('Task', name, `steps: [{script: ${script}}]`, metadata);
  const ship = resource(
    'Pipeline',
    'ship',
    'tasks: [{name: a, taskRef: {name: one}}, {name: b, taskRef: {name: two}}]',
  );

  it('embeds only what has changed and what leads to it, marks the run, and leaves nothing else', async () => {
    const at = await having(ship, taskOf('one'), taskOf('two'));
    expect((await planned(at, ship, taskOf('one'), taskOf('two'))).run.spec).toMatchObject({
      pipelineRef: { name: 'ship' },
    });

    const draft = await draftRun(at, runnableOf(ship, taskOf('one'), taskOf('two', 'new')));
    expect(formatOrigins(planRun(draft))).toBe(
      "With the workspace's Pipeline ship and Task two. Same on the cluster: Task one",
    );
    const run = await submit(at, draft.run);
    expect(run.spec).toMatchObject({
      pipelineSpec: { tasks: [{ taskRef: { name: 'one' } }, { taskSpec: taskOf('two', 'new').spec }] },
    });
    const names = async (kind: string, labelSelector?: string) =>
      (await list(at.connection, { resource: resourceOf(kind), namespace: at.namespace, labelSelector })).items.map(
        ({ metadata }) => metadata.name,
      );
    const marks =
      'tekton.dev/pipeline=ship,pipeline.headroom/ship,task.headroom/one=referenced,task.headroom/two=embedded';
    expect([await names('PipelineRun', marks), await names('Pipeline'), await names('Task')]).toEqual([
      [run.metadata.name],
      ['ship'],
      ['one', 'two'],
    ]);
  });

  it("embeds an unchanged template when the Workflow's own hook calls a changed one", async () => {
    const base = resource('WorkflowTemplate', 'base', 'templates: [{name: main}]');
    const lib = resource('WorkflowTemplate', 'lib', 'templates: [{name: bye}]');
    const own = '{workflowTemplateRef: {name: base}, hooks: {exit: {templateRef: {name: lib, template: bye}}}}';
    const { run } = await planned(await having(base), resource('Workflow', 'w', own), base, lib);
    expect(run.spec).toEqual(parse('{hooks: {exit: {template: bye}}, templates: [{name: main}, {name: bye}]}'));
  });

  it('compares labels as kubectl would apply them', async () => {
    const at = await having();
    await cluster().kubectl(['apply', '-n', at.namespace, '-f', '-'], taskOf('one', 'old', { labels: { mine: 'a' } }));
    await cluster().kubectl(['label', '-n', at.namespace, 'tasks.tekton.dev', 'one', 'theirs=b']);
    expect((await planned(at, taskOf('one', 'old', { labels: { mine: 'a' } }))).embedded).toEqual([]);
    expect(objectOf((await planned(at, taskOf('one'))).run.metadata).labels).toEqual({
      theirs: 'b',
      'tekton.dev/task': 'one',
      'task.headroom/one': 'embedded',
    });
  });

  it("takes a definition for the workspace's only in the namespace that the reference reads", async () => {
    const at = await having(taskOf('two'));
    const fetching = (namespace: string) =>
      resource(
        'TaskRun',
        'r',
        `taskRef: {resolver: cluster, params: [{name: name, value: one}, {name: namespace, value: ${namespace}}]}`,
      );
    const origins = async (...resources: JsonObject[]) => formatOrigins(await planned(at, ...resources));
    const elsewhere = { namespace: admin.namespace };
    expect(await origins(fetching(admin.namespace), taskOf('one'))).toBeUndefined();
    expect(await origins(fetching(admin.namespace), taskOf('one', 'new', elsewhere))).toBe(
      "With the workspace's Task one",
    );
    expect(await origins(fetching(at.namespace), taskOf('one'))).toBe("With the workspace's Task one");

    const plan = await planned(at, ship, taskOf('one', 'new', elsewhere), taskOf('two', 'new', elsewhere));
    expect(formatOrigins(plan)).toBe("With the workspace's Pipeline ship and Task one");
    expect(formatDifferences(plan)).toEqual([
      expect.stringContaining(`Task one is written for namespace "${admin.namespace}"`),
    ]);
  });

  it.each([
    ['feature-flags', { 'disable-inline-spec': 'taskrun' }, [ship, taskOf('one')], 'disable-inline-spec: taskrun'],
    [
      'workflow-controller-configmap',
      { workflowRestrictions: 'templateReferencing: Strict' },
      [resource('WorkflowTemplate', 't', 'templates: [{name: a}]')],
      'templateReferencing: Strict',
    ],
  ])('says beforehand that %s forbids embedding', async (name, data, resources, setting) => {
    const at = await having();
    expect((await planned(at, ...resources)).differences).toEqual([]);
    await create(
      at.connection,
      { resource: core('configmaps'), namespace: at.namespace },
      { metadata: { name }, data },
    );
    expect(formatDifferences(await planned(at, ...resources))).toEqual([expect.stringContaining(setting)]);
  });

  it('finds the parameters of a Pipeline that only the cluster has', async () => {
    const target = { resource: resourceOf('Pipeline'), namespace: admin.namespace };
    await create(admin.connection, target, resource('Pipeline', 'remote', 'params: [{name: target}]'));
    const { run, definition } = await draftRun(
      admin,
      runnableOf(resource('PipelineRun', 'r', 'pipelineRef: {name: remote}')),
    );
    expect(parametersOf(run, definition)).toMatchObject([{ name: 'target', required: true }]);
  });

  it('never replaces a run whose name is taken', async () => {
    const run = resource('TaskRun', 'fixed', 'taskRef: {name: t}');
    expect([(await start(run)).metadata.name, (await start(run)).metadata.name]).toEqual([
      'fixed',
      expect.stringMatching(/^fixed-\w{5}$/),
    ]);
  });

  it('refuses an unknown field instead of dropping it', async () => {
    await expect(start(resource('PipelineRun', 'typo', 'timeout: 1h'))).rejects.toThrow('unknown field "spec.timeout"');
  });

  it('does not advise an upgrade for a version that has been retired', async () => {
    const old = { ...resource('Task', 't', 'steps: []'), apiVersion: 'tekton.dev/v1beta1' };
    await expect(start(old)).rejects.toThrow('in tekton.dev/v1beta1. Rewrite the file for v1');
  });

  it('needs only the right to create runs', async () => {
    const rules = [{ apiGroups: ['argoproj.io'], resources: ['workflows'], verbs: ['create'] }];
    const limited = { ...admin, connection: cluster().connect(await cluster().user(admin.namespace, rules)) };
    const run = await start(resource('CronWorkflow', 'nightly', 'workflowSpec: {entrypoint: main}'), limited);
    expect([run.kind, run.spec, run.metadata.ownerReferences]).toEqual(['Workflow', { entrypoint: 'main' }, undefined]);
    const template = resource('WorkflowTemplate', 'ship', 'templates: [{name: edited}]');
    expect((await start(template, limited)).spec).toEqual(template.spec);
    await expect(start(resource('Task', 't', 'steps: []'), limited)).rejects.toThrow(
      'You may not create taskruns.tekton.dev',
    );
  });
});
