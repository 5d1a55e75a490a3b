import { beforeAll, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { create, get, resourceOf } from '../../cluster/kube';
import { isSecret, parametersOf, parseAnswers, setParameters } from '../../cluster/submit/parameters';
import { draftRun, submit, type Destination } from '../../cluster/submit/submit';
import { newClaim, setWorkspaces, unboundWorkspaces } from '../../cluster/submit/workspaces';
import { runnablesOf } from '../../core';
import { objectOf, type JsonObject } from '../../core/base';
import { engineOf, withReferences } from '../../core/engines';
import { finalObjects } from '../support/cluster-runs';
import { describeCluster } from '../support/cluster-vitest';
import { FILE, projectOf, runnableOf, type Files } from '../support/project';

function resource(kind: string, name: string, spec: string, metadata: JsonObject = {}): JsonObject {
  const apiVersion = kind.includes('Workflow') ? 'argoproj.io/v1alpha1' : 'tekton.dev/v1';
  return { apiVersion, kind, metadata: { name, ...metadata }, spec: parse(spec) };
}

/** The run to send to a cluster that has none of the definitions. */
function drafted(source: JsonObject, definitions: JsonObject[] = []): JsonObject {
  const stored = definitions.map(({ kind }) => ({ kind: kind as string, isSame: false }));
  return engineOf(source.kind).submit.draft(withReferences(runnableOf(source, ...definitions)), stored, new Date());
}

describe('a Tekton run', () => {
  const task = resource(
    'Task',
    'build',
    '{params: [{name: mode, default: fast}], steps: [{script: echo $(context.task.name)}]}',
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
        metadata: {name: go, labels: {team: x, stage: mine}}
        spec:
          pipelineSpec:
            params: [{name: mode}]
            tasks:
              - name: a
                params: [{name: mode, value: fast}]
                taskSpec:
                  metadata: {labels: {tier: a}}
                  params: [{name: mode, default: fast}]
                  steps: [{script: echo build}]`),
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
workflowMetadata: {labels: {team: x}}
arguments: {parameters: [{name: a, value: "1"}, {name: b, valueFrom: {configMapKeyRef: {name: c}}}]}
templates: [{name: main, suspend: {}}]`,
    );
    const own =
      '{workflowTemplateRef: {name: base}, activeDeadlineSeconds: 9, arguments: {parameters: [{name: b, value: "2"}]}}';
    const run = drafted(resource('Workflow', 'w', own), [template]);
    expect(run.metadata).toEqual({ name: 'w', labels: { team: 'x' } });
    expect(run.spec).toEqual({
      ...objectOf(template.spec),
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
    const stored = [{ kind: 'WorkflowTemplate', isSame: false }];
    return engineOf('Workflow').submit.draft(withReferences(runnable), stored, new Date()).spec;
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

  it('follows a reference that overrides one in its base', () => {
    const dag = (name: string) =>
      `templates: [{name: main, dag: {tasks: [{name: a, templateRef: {name: ${name}, template: t}}]}}]`;
    const own = resource('Workflow', 'w', `{workflowTemplateRef: {name: base}, ${dag('lib')}}`);
    expect(
      draftedIn({ 'run.yaml': [own, resource('WorkflowTemplate', 'base', dag('remote')), waiting(1)] }),
    ).toMatchObject({
      templates: [{ dag: { tasks: [{ template: 't' }] } }, { name: 't' }],
    });
  });

  it('refuses when a name worked out at run time would find the wrong template', () => {
    expect(() => drafted(workflow, [library('{{item}}')])).toThrow('Two templates are named "main"');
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
    await expect(start(resource('Task', 't', 'steps: []'), limited)).rejects.toThrow(
      'You may not create taskruns.tekton.dev',
    );
  });
});
