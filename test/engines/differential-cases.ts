// What is run both ways. The first resource is the one to run, and each `@` becomes a name of the case's own.
import { parse } from 'yaml';
import { IMAGE } from '../support/cluster';

export interface Case {
  resources: ReturnType<typeof resource>[];
  /** Lines that a pod prints by reference, so that two runs cannot agree by both doing nothing. */
  prints: string[];
  /** The names of the definitions that the cluster has beforehand. The others have to be embedded. */
  applied?: string[];
  fails?: true;
}

function resource(kind: string, name: string, spec: string, metadata = '{}') {
  const version = kind === 'StepAction' ? 'v1beta1' : 'v1';
  const apiVersion = kind.includes('Workflow') ? 'argoproj.io/v1alpha1' : `tekton.dev/${version}`;
  return { apiVersion, kind, metadata: { name, ...parse(metadata) }, spec: parse(`{${spec}}`) };
}

const pipeline = (spec: string, metadata?: string) => resource('Pipeline', '@', spec, metadata);
const task = (spec: string, name = '@-t', metadata?: string) => resource('Task', name, spec, metadata);
/** It has no shell, so that a variable which nothing fills is printed as it stands. */
const echo = (...args: string[]) => `image: ${IMAGE}, command: [echo], args: ${JSON.stringify(args)}`;
const says = (...args: string[]) => `steps: [{name: s, ${echo(...args)}}]`;
const runs = (script: string) => `steps: [{name: s, image: ${IMAGE}, script: ${JSON.stringify(script)}}]`;
const uses = (more = '', name = 'a', of = '@-t') => `{name: ${name}, taskRef: {name: "${of}"}, ${more}}`;
const pass = (values: object) =>
  `params: ${JSON.stringify(Object.entries(values).map(([name, value]) => ({ name, value })))}`;
const pipelineRun = (more: string) => resource('PipelineRun', '@-run', `pipelineRef: {name: "@"}, ${more}`);
const yields = task(`results: [{name: r}], ${runs('printf made > $(results.r.path)')}`, '@-r');

export const TEKTON: Record<string, Case> = {
  'a matrix parameter named like one of the pipeline': {
    resources: [
      pipeline(`params: [{name: platform, default: host}],
        tasks: [${uses(`${pass({ msg: 'on $(params.platform)' })}, displayName: "for $(params.platform)",
          matrix: {params: [{name: platform, value: [linux, mac]}]}`)}]`),
      task(`params: [{name: platform}, {name: msg}], ${says('$(params.platform)', '$(params.msg)')}`),
    ],
    prints: ['linux on host', 'mac on host'],
  },
  'a matrix over the array of the same name, with an include': {
    resources: [
      pipeline(`params: [{name: os, default: [a]}, {name: flag, default: outer}],
        tasks: [${uses(`displayName: "on $(params.os)", matrix: {params: [{name: os, value: "$(params.os[*])"}],
          include: [{params: [{name: os, value: a}, {name: flag, value: extra}]}]}`)}]`),
      task(`params: [{name: os}, {name: flag, default: own}], ${says('$(params.os)', "$(params['flag'])")}`),
    ],
    prints: ['a extra'],
  },
  'a matrix parameter in the pod template': {
    resources: [
      pipelineRun('taskRunTemplate: {podTemplate: {env: [{name: ARCH, value: $(params.arch)}]}}'),
      pipeline(
        `params: [{name: arch, default: host}], tasks: [${uses('matrix: {params: [{name: arch, value: [arm]}]}')}]`,
      ),
      task(`params: [{name: arch}], ${runs('echo $ARCH $(params.arch)')}`),
    ],
    prints: ['arm arm'],
  },
  'a string named like an array of the pipeline': {
    resources: [
      pipeline(
        `params: [{name: msg, type: array, default: [a, b]}], tasks: [${uses(pass({ msg: '$(params.msg[1])' }))}]`,
      ),
      task(`params: [{name: msg, default: nothing}], ${says('$(params.msg)')}`),
    ],
    prints: ['b'],
  },
  'an array that is added to, and one named like a string': {
    resources: [
      pipeline(`params: [{name: list, default: [a, b]}, {name: one, default: x}],
        tasks: [${uses(pass({ list: ['first', '$(params.list[*])'], one: ['$(params.one)', 'z'] }))}]`),
      task(`params: [{name: list, type: array}, {name: one, type: array}],
        ${says('$(params.list[0])', '$(params.list[*])', '$(params.one[*])')}`),
    ],
    prints: ['first first a b x z'],
  },
  'objects of one name with other keys': {
    resources: [
      pipeline(`params: [{name: repo, properties: {url: {}}, default: {url: outer}}],
        tasks: [${uses(pass({ repo: { url: 'in-$(params.repo.url)', ref: 'main' } }))}]`),
      task(
        `params: [{name: repo, properties: {url: {}, ref: {}}}], ${says('$(params.repo.url)', '$(params.repo.ref)')}`,
      ),
    ],
    prints: ['in-outer main'],
  },
  'defaults named like parameters of the pipeline and of the run': {
    resources: [
      pipelineRun(pass({ loose: 'outer', 'a.b': 'outer' })),
      pipeline(`params: [{name: mode, default: outer}, {name: list, default: [outer]}], tasks: [${uses()}]`),
      task(`params: [{name: mode, default: own}, {name: loose, default: 2}, {name: list, default: [x]}, {name: a.b, default: dot}],
        ${says('$(params.mode)', '$(params.loose)', '$(params.list[*])', '$(params["a.b"])')}`),
    ],
    prints: ['own 2 x dot'],
  },
  'values that are passed on as they are': {
    resources: [
      pipelineRun(pass({ a: 'given', text: '$(params.a)' })),
      pipeline(`params: [{name: a}, {name: text}, {name: list, default: [x, z]}],
        tasks: [${uses(pass({ a: '$(params.a)', text: '$(params.text)', list: '$(params.list[*])' }))}]`),
      task(`params: [{name: a}, {name: text}, {name: list, type: array}], ${says('$(params.a)', '$(params.list[*])')}`),
    ],
    prints: ['given x z'],
  },
  'two tasks that give one name two types': {
    resources: [
      pipeline(`tasks: [${uses(pass({ v: ['p', 'q'] }))},
        {name: b, ${pass({ v: 'inline' })}, taskSpec: {params: [{name: v}], ${runs('echo $(params.v)')}}}]`),
      task(`params: [{name: v, type: array}], ${says('$(params.v[*])')}`),
    ],
    prints: ['p q', 'inline'],
  },
  'a parameter in onError': {
    resources: [
      pipeline(`params: [{name: policy, default: stopAndFail}], tasks: [${uses()}]`),
      task(`params: [{name: policy, default: continue}],
        steps: [{name: f, image: ${IMAGE}, script: exit 1, onError: $(params.policy)}, {name: s, ${echo('after')}}]`),
    ],
    prints: ['after'],
  },
  'an optional workspace that only the pipeline has': {
    resources: [
      pipelineRun('workspaces: [{name: creds, emptyDir: {}}]'),
      pipeline(`workspaces: [{name: creds}], tasks: [${uses()}]`),
      task(
        `workspaces: [{name: creds, optional: true}], ${says('$(workspaces.creds.bound)', '[$(workspaces.creds.path)]')}`,
      ),
    ],
    prints: ['false []'],
  },
  'workspaces whose names are crossed': {
    resources: [
      pipelineRun('workspaces: [{name: src, emptyDir: {}, subPath: $(context.pipeline.name)}]'),
      pipeline(`workspaces: [{name: src}, {name: cache, optional: true}],
        tasks: [${uses('workspaces: [{name: cache, workspace: src}, {name: src, workspace: cache}]')}]`),
      task(`workspaces: [{name: src, optional: true}, {name: cache, optional: true}],
        ${says('$(workspaces.src.bound)', '$(workspaces.cache.bound)', '$(workspaces.cache.path)')}`),
    ],
    prints: ['false true /workspace/cache'],
  },
  'the names of the pipeline and the task, wherever they are filled in': {
    resources: [
      pipelineRun(pass({ given: 'of-$(context.pipeline.name)' })),
      pipeline(`params: [{name: given}], tasks: [${uses(pass({ p: '$(params.given) $(context.pipeline.name)' }))}]`),
      task(
        `params: [{name: p}, {name: d, default: $(context.task.name)}], ${says('$(params.p)', '$(params.d)', '$(context.task.name)')}`,
      ),
    ],
    prints: ['of-@ @ @-t @-t'],
  },
  "the pipeline's context and results, which a Task does not see": {
    resources: [
      pipeline(`tasks: [${uses('', 'first', '@-r')}, ${uses('runAfter: [first]')}]`),
      task(says('$(context.pipeline.name)', '$(context.pipelineRun.name)', '$(tasks.first.results.r)')),
      yields,
    ],
    prints: ['$(context.pipeline.name) $(context.pipelineRun.name) $(tasks.first.results.r)'],
  },
  "a result, a status and retries, under the names of the pipeline's parameters": {
    resources: [
      pipeline(`params: [{name: r, default: outer}, {name: status, default: outer}], tasks: [${uses('', 'first', '@-r')}],
        results: [{name: out, value: $(tasks.first.results.r)}],
        finally: [${uses(`retries: 2, ${pass({ r: '$(tasks.first.results.r)', status: '$(tasks.first.status) $(context.pipelineTask.retries)' })}`)}]`),
      task(`params: [{name: r}, {name: status}], ${says('$(params.r)', '$(params.status)')}`),
      yields,
    ],
    prints: ['made Succeeded 2'],
  },
  'labels and annotations at each level': {
    resources: [
      resource('PipelineRun', '@-run', 'pipelineRef: {name: "@"}', '{labels: {a: run}}'),
      pipeline(`tasks: [${uses()}]`, '{labels: {a: pipeline, b: pipeline}, annotations: {note: pipeline}}'),
      task(
        says('marked'),
        '@-t',
        '{labels: {b: task, c: task, app.kubernetes.io/managed-by: Helm}, annotations: {note: task, own: task}}',
      ),
    ],
    prints: ['marked'],
  },
  'a Task on its own': {
    resources: [
      task(`params: [{name: p, default: x}], ${says('$(params.p)', '$(context.task.name)')}`, '@', '{labels: {a: b}}'),
    ],
    prints: ['x @'],
  },
  'a TaskRun that fails and is retried': {
    resources: [
      resource('TaskRun', '@-run', `taskRef: {name: "@-t"}, retries: 1, ${pass({ p: 'of-$(context.task.name)' })}`),
      task(`params: [{name: p}], ${runs('echo $(params.p); exit 3')}`),
    ],
    prints: ['of-@-t'],
    fails: true,
  },
  'a StepAction with defaults, an array and a result': {
    resources: [
      pipeline(`params: [{name: word, default: outer}], tasks: [${uses()}]`),
      task(`params: [{name: word, default: own}], stepTemplate: {env: [{name: E, value: e}]}, steps: [
        {name: one, ref: {name: "@-a"}, ${pass({ list: ['$(params.word)', 'z'] })}}, {name: two, ${echo('$(steps.one.results.count)')}}]`),
      resource(
        'StepAction',
        '@-a',
        `params: [{name: word, default: action}, {name: list, type: array}], results: [{name: count}],
        image: ${IMAGE}, args: ["$(params.word)", "$(params.list[*])"], script: "echo $E $*; printf 7 > $(step.results.count.path)"`,
      ),
    ],
    prints: ['e action own z', '7'],
  },
  'a StepAction in an inline task, which does not see the pipeline': {
    resources: [
      pipelineRun('workspaces: [{name: w, emptyDir: {}}]'),
      pipeline(`params: [{name: p, default: outer}], workspaces: [{name: w}],
        tasks: [{name: a, taskSpec: {steps: [{name: s, ref: {name: "@-a"}, ${pass({ q: '$(params.p)' })}}]}}]`),
      resource(
        'StepAction',
        '@-a',
        `params: [{name: q}], ${echo('$(params.q)', '$(context.pipeline.name)', '$(workspaces.w.bound)')}`,
      ),
    ],
    prints: ['outer $(context.pipeline.name) $(workspaces.w.bound)'],
  },
  'a changed Task under a Pipeline and over a StepAction that the cluster has': {
    resources: [
      pipeline(`tasks: [${uses('timeout: 300s')}, ${uses('', 'b', '@-r')}]`),
      task('steps: [{name: s, ref: {name: "@-a"}}]'),
      resource('StepAction', '@-a', echo('$(context.task.name)')),
      yields,
    ],
    applied: ['@', '@-a', '@-r'],
    prints: ['@-t'],
  },
  'a changed Task that the cluster resolver fetches from this namespace': {
    resources: [
      pipeline(`tasks: [{name: a, taskRef: {resolver: cluster,
        ${pass({ kind: 'task', name: '@-t', namespace: '$(context.pipelineRun.namespace)' })}}}]`),
      task(says('$(context.task.name)')),
    ],
    prints: ['@-t'],
  },
};

const template = (spec: string, name = '@') => resource('WorkflowTemplate', name, spec);
const workflow = (spec: string, metadata?: string) => resource('Workflow', '@-run', spec, metadata);
const pod = (name: string, words: string, more = '') => `{name: ${name}, container: {${echo(words)}}, ${more}}`;
const shell = (name: string, script: string, more = '') =>
  `{name: ${name}, container: {image: ${IMAGE}, command: [sh, -c, ${JSON.stringify(script)}]}, ${more}}`;
const main = (words: string, more = '') => `entrypoint: main, templates: [${pod('main', words, more)}]`;
const from = 'workflowTemplateRef: {name: "@"}';
const borrow = (name: string, more = '') => `{name: call, templateRef: {name: "@-lib", template: "${name}"}, ${more}}`;
const calls = (step: string) => `entrypoint: main, templates: [{name: main, steps: [[${step}]]}]`;

export const ARGO: Record<string, Case> = {
  'a template that is written as suspended': {
    resources: [template(`suspend: true, podMetadata: {labels: {a: b}}, ${main('ran')}`)],
    prints: ['ran'],
  },
  "a borrowed template's podMetadata, among the others": {
    resources: [
      workflow(`podMetadata: {labels: {a: run, b: run, c: run, d: run}},
        templateDefaults: {metadata: {labels: {b: defaults, c: defaults}}}, ${calls(borrow('outer'))}`),
      template(
        `podMetadata: {labels: {a: lib, b: lib}, annotations: {note: lib}},
        templates: [{name: outer, steps: [[{name: in, template: leaf}]]}, ${pod('leaf', 'leaf', 'metadata: {labels: {a: own}}')}]`,
        '@-lib',
      ),
    ],
    prints: ['leaf'],
  },
  'the settings of a library, which its borrower does not get': {
    resources: [
      workflow(`arguments: {parameters: [{name: p, value: run}]}, ${calls(borrow('main'))}`),
      template(
        `arguments: {parameters: [{name: p, value: lib}]}, nodeSelector: {on-no: node}, onExit: main,
        templateDefaults: {metadata: {labels: {a: lib}}}, ${main('{{workflow.parameters.p}}')}`,
        '@-lib',
      ),
    ],
    prints: ['run'],
  },
  'arguments from both, in their order': {
    resources: [
      workflow(`${from}, arguments: {parameters: [{name: z, value: new}, {name: c, value: run}]}`),
      template(`arguments: {parameters: [{name: a, value: "1"}, {name: c, value: x, enum: [x], description: d}, {name: d, value: base}]},
        ${main('{{workflow.parameters.a}} {{workflow.parameters.c}} {{workflow.parameters.z}}')}`),
    ],
    prints: ['1 run new'],
  },
  'workflowMetadata with variables': {
    resources: [
      workflow(`${from}, workflowMetadata: {labels: {b: run}}`, '{labels: {a: written}}'),
      template(`arguments: {parameters: [{name: p, value: v}]}, ${main('{{workflow.labels.a}} {{workflow.labels.b}} {{workflow.labels.c}}')},
        workflowMetadata: {labels: {a: "{{workflow.parameters.p}}", b: base}, labelsFrom: {c: {expression: workflow.parameters.p}}}`),
    ],
    prints: ['v run v'],
  },
  'lists and mappings that are merged, and empty values that override nothing': {
    resources: [
      workflow(`${from}, entrypoint: "", podSpecPatch: "", tolerations: [{key: b, operator: Exists}], hostAliases: [],
        securityContext: {supplementalGroups: [5]}, volumes: [{name: v, emptyDir: {medium: Memory}}], podMetadata: {labels: {a: run}}`),
      template(`entrypoint: main, tolerations: [{key: a, operator: Exists}], hostAliases: [{ip: 10.0.0.1, hostnames: [h]}],
        securityContext: {fsGroup: 7}, volumes: [{name: v, emptyDir: {sizeLimit: 1Mi}}], podMetadata: {labels: {a: base, b: base}},
        podSpecPatch: "terminationGracePeriodSeconds: 3",
        templates: [{name: main, container: {${echo('merged')}, volumeMounts: [{name: v, mountPath: /v}]}}]`),
    ],
    prints: ['merged'],
  },
  'another entrypoint, and an exit hook that replaces the one of the template': {
    resources: [
      workflow(`${from}, entrypoint: other, hooks: {exit: {template: bye}}`),
      template(`entrypoint: main, hooks: {exit: {template: main, arguments: {parameters: [{name: w, value: base}]}}},
        templates: [${pod('main', 'main')}, ${pod('other', 'other')},
          ${pod('bye', '{{inputs.parameters.w}} {{workflow.status}}', 'inputs: {parameters: [{name: w, value: own}]}')}]`),
    ],
    prints: ['other', 'own Succeeded'],
  },
  'templates of one name, with outputs': {
    resources: [
      workflow(`entrypoint: main, templates: [${pod('leaf', '{{inputs.parameters.got}}', 'inputs: {parameters: [{name: got}]}')},
        {name: main, dag: {tasks: [${borrow('main')},
          {name: next, depends: call, template: leaf, arguments: {parameters: [{name: got, value: "got {{tasks.call.outputs.parameters.o}}"}]}}]}}]`),
      template(
        `templates: [${shell('leaf', 'printf lent > /tmp/o', 'outputs: {parameters: [{name: o, globalName: g, valueFrom: {path: /tmp/o}}]}')},
        {name: main, steps: [[{name: in, template: leaf}]], outputs: {parameters: [{name: o, valueFrom: {parameter: "{{steps.in.outputs.parameters.o}}"}}]}}]`,
        '@-lib',
      ),
    ],
    prints: ['got lent'],
  },
  "a loop, an inline template and a step's exit handler in a library": {
    resources: [
      workflow(calls(borrow('main', 'withItems: [x], arguments: {parameters: [{name: i, value: "{{item}}"}]}'))),
      template(
        `podMetadata: {labels: {a: lib}}, templates: [${pod('bye', 'bye')},
        {name: main, inputs: {parameters: [{name: i}]}, steps: [[{name: in, onExit: bye, inline: {container: {${echo('inline')}}}}]]}]`,
        '@-lib',
      ),
    ],
    prints: ['inline', 'bye'],
  },
  "the Workflow's retries on a borrowed template": {
    resources: [
      workflow(`retryStrategy: {limit: 0}, ${calls(borrow('fail'))}`),
      template(`retryStrategy: {limit: 3}, templates: [${shell('fail', 'echo try; exit 1')}]`, '@-lib'),
    ],
    prints: ['try'],
    fails: true,
  },
  'a template that is named by a parameter': {
    resources: [
      workflow(
        `arguments: {parameters: [{name: which, value: two}]}, ${calls(borrow('{{workflow.parameters.which}}'))}`,
      ),
      template(`templates: [${pod('one', 'one')}, ${pod('two', 'two')}]`, '@-lib'),
    ],
    prints: ['two'],
  },
  'a changed library under a template that the cluster has': {
    resources: [workflow(from), template(calls(borrow('main'))), template(main('lent'), '@-lib')],
    applied: ['@'],
    prints: ['lent'],
  },
  'a library that only an unused template needs': {
    resources: [
      workflow(from),
      template(`entrypoint: main, templates: [${pod('main', 'used')}, {name: unused, steps: [[${borrow('main')}]]}]`),
      template(main('unused'), '@-lib'),
    ],
    prints: ['used'],
  },
  'a template that borrows from itself, under other podMetadata': {
    resources: [
      workflow(`${from}, podMetadata: {labels: {a: run}}`),
      template(`podMetadata: {labels: {a: base}}, entrypoint: main,
        templates: [{name: main, steps: [[{name: call, templateRef: {name: "@", template: leaf}}]]}, ${pod('leaf', 'self')}]`),
    ],
    prints: ['self'],
  },
  'a ClusterWorkflowTemplate': {
    resources: [resource('ClusterWorkflowTemplate', '@', `workflowMetadata: {annotations: {a: b}}, ${main('wide')}`)],
    prints: ['wide'],
  },
  'a CronWorkflow of a template': {
    resources: [
      resource(
        'CronWorkflow',
        '@-cron',
        `schedules: ["0 0 1 1 *"], suspend: true, workflowMetadata: {labels: {a: cron}},
        workflowSpec: {${from}, arguments: {parameters: [{name: p, value: cron}]}}`,
      ),
      template(
        `arguments: {parameters: [{name: p, value: base}]}, ${main('{{workflow.parameters.p}} {{workflow.labels.a}}')}`,
      ),
    ],
    prints: ['cron cron'],
  },
};
