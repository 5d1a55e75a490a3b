// The rules about requests, limits and what has to fit inside them. The expected heaps are model-labelled.
import { describe, expect, it } from 'vitest';
import { applySafeFixes, remediesOf, textsAfter } from '../../core';
import { argo, call, FILE, findingsIn, lint, projectOf, tekton, toYaml, verdicts, workflow } from '../support/project';
import { exercise, mutations } from '../support/mutation';
import type { Files } from '../support/project';
import { limitRange, patch, RESOURCE_CASES, sized } from '../support/resource-cases';

const limit = (memory: string) => sized(undefined, memory);
const env = (values: object) => Object.entries(values).map(([name, value]) => ({ name, value }));
const taskOf = (step: object, more: object = {}, metadata: object = {}) =>
  tekton(
    'Task',
    { steps: [{ name: 'a', image: 'builder', computeResources: limit('2Gi'), ...step }], ...more },
    metadata,
  );
const texts = (content: string | object) => lint(content).map(({ text }) => text);
const inFiles = (files: Files) => {
  const project = projectOf(files);
  return Object.keys(files).flatMap((name) =>
    findingsIn(project, `/repo/${name}`).map(({ severity, text }) => `${name} ${severity} ${text}`),
  );
};

it.each(Object.entries(RESOURCE_CASES))('agrees with the controllers on %s', (_, { documents, severity, outcome }) => {
  const rule = outcome === 'killed' ? 'memory-overrun' : 'invalid-resources';
  const project = projectOf({ 'run.yaml': documents });
  const findings = findingsIn(project);
  expect(verdicts(findings)).toEqual(severity ? [`${severity} ${rule}`] : []);
  // Each fix that the rule gives survives the editor's trial.
  for (const found of findings) expect(remediesOf(project, found)).toHaveLength(found.fixes?.().length ?? 0);
});

it('survives damaged copies of those cases', () => {
  const damaged = Object.values(RESOURCE_CASES).flatMap(({ documents }) => [...mutations(toYaml(documents), 3)]);
  expect(damaged.reduce((sum, text) => sum + exercise(projectOf({ 'run.yaml': text })), 0)).toBeGreaterThan(50);
});

describe('a heap', () => {
  it.each<[string, object, string[]]>([
    ['java -Xmx4g -jar app.jar', {}, ['-Xmx4g']],
    ['java -jar -XX:MaxHeapSize=4294967296 app.jar', {}, ['-XX:MaxHeapSize=4294967296']],
    ['java -cp lib -Xms3G Main', {}, ['-Xms3G']],
    ['exec timeout -s KILL 5m "$JAVA_HOME/bin/java" "-Xmx4096M" Main', {}, ['-Xmx4096M']],
    ['exec "$JAVA" -ea -Xmx4g Main', {}, ['-Xmx4g']],
    ['HEAP=4g\njava -Xmx${HEAP} Main', {}, ['-Xmx${HEAP}']],
    ['java -Xmx$HEAP Main', { HEAP: '4g' }, ['-Xmx$HEAP']],
    ['OPTS=(-ea -Xmx4g)\njava "${OPTS[@]}" Main', {}, ['-Xmx4g']],
    ['java ${JAVA_OPTS:--ea -Xmx4g} Main', {}, ['-Xmx4g']],
    ['java $FLAGS Main', { FLAGS: '-Xmx4g' }, ['-Xmx4g']],
    ['export MAVEN_OPTS="$MAVEN_OPTS -ea"\n./mvnw verify', { MAVEN_OPTS: '-Xmx4g' }, ['-Xmx4g']],
    ['MAVEN_OPTS=-Xmx4g mvn compile\nMAVEN_OPTS=-Xmx1g mvn test', {}, ['-Xmx4g']],
    ['mvn test -DargLine="-ea -Xmx4g"', { MAVEN_OPTS: '-Xmx1g' }, ['-Xmx4g']],
    ['./gradlew build', { GRADLE_OPTS: '-Dorg.gradle.jvmargs=-Xmx4g -Xmx64m' }, ['-Xmx4g']],
    ['./gradlew build', { GRADLE_OPTS: '-Dorg.gradle.jvmargs="-Xms1g -Xmx4g" -Xmx64m' }, ['-Xmx4g']],
    ['./gradlew build', { GRADLE_OPTS: '-Xmx4g -Dorg.gradle.daemon=false' }, ['-Xmx4g']],
    ['sbt -J-Xmx4g test', {}, ['-Xmx4g']],
    ['sbt -mem 4096 test', {}, ['4096']],
    ['gatk --java-options "-Xmx4g" HaplotypeCaller', {}, ['-Xmx4g']],
    ['./build.sh', { JAVA_TOOL_OPTIONS: '-Xmx4g' }, ['-Xmx4g']],
    ['echo "Using $JAVA_OPTS"\n./build.sh', { JAVA_OPTS: '-Xmx4g' }, ['-Xmx4g']],
    ['java -Xmx1g Main', { _JAVA_OPTIONS: '-Xmx4g' }, ['-Xmx4g']],
    ['node --max-old-space-size=4096 build.js', {}, ['--max-old-space-size=4096']],
    ['#!/usr/bin/env -S node --max_old_space_size=4096\nbuild()', {}, ['--max_old_space_size=4096']],
    ['NODE_OPTIONS=--max-old-space-size=4096 make build', {}, ['--max-old-space-size=4096']],
    ['npm run build', { NODE_OPTIONS: '--max-old-space-size=4096' }, ['--max-old-space-size=4096']],
    ['go test ./...', { GOMEMLIMIT: '3GiB' }, ['3GiB']],
    ['dotnet build', { DOTNET_GCHeapHardLimit: '0xC0000000' }, ['0xC0000000']],

    ['java -Xmx2g Main', {}, []],
    ['java -Xmx4g -Xmx1g Main', {}, []],
    ['java -jar launcher.jar -Xmx4g', {}, []],
    ['java -Xmx1g Main', { JAVA_TOOL_OPTIONS: '-Xmx4g' }, []],
    ['java -Xmx4g $JAVA_OPTS Main', { JAVA_OPTS: '-Xmx1g' }, []],
    ['java -Xmx4g $(cat options) Main', {}, []],
    ['java -Xmx$(free-memory) Main', { JAVA_TOOL_OPTIONS: '-Xmx4g' }, []],
    ['git pull\nexport MAVEN_OPTS=-Xmx1g\nmvn verify', { MAVEN_OPTS: '-Xmx4g' }, []],
    ['if [ -z "$MAVEN_OPTS" ]; then export MAVEN_OPTS=-Xmx4g; fi\nmvn verify', { MAVEN_OPTS: '-Xmx1g' }, []],
    ['unset MAVEN_OPTS\nmvn verify', { MAVEN_OPTS: '-Xmx4g' }, []],
    ['mvn verify', { JAVA_TOOL_OPTIONS: '-Xmx4g', MAVEN_OPTS: '-Xmx1g' }, []],
    ['mvn jib:build -Djib.container.jvmFlags=-Xmx4g', {}, []],
    ['mvn jib:build -Djib.container.jvmFlags="-ea -Xmx4g"', {}, []],
    ['# java -Xmx4g Main\necho -Xmx4g\necho "java -Xmx4g"', {}, []],
    ['cat > run.sh <<EOF\njava -Xmx4g Main\nEOF', {}, []],
    ['docker run -e JAVA_OPTS=-Xmx4g app java -Xmx4g', {}, []],
    ['ssh host java -Xmx4g Main', {}, []],
    ['kubectl set env deploy/app JAVA_OPTS="$JAVA_OPTS"', { JAVA_OPTS: '-Xmx4g' }, []],
    ['echo "OPTS=$JAVA_OPTS" > app.env', { JAVA_OPTS: '-Xmx4g' }, []],
    ['echo "JAVA_OPTS=$JAVA_OPTS" > app.env', { JAVA_OPTS: '-Xmx4g' }, []],
    ['sed -i s/-Xmx1g/-Xmx4g/ run.sh', {}, []],
    ['#!/usr/bin/env python3\nprint("java -Xmx4g")', {}, []],
    ['./deploy', { SPARK_EXECUTOR_FLAGS: '-Xmx4g' }, []],
    ['go test ./...', { GOMEMLIMIT: 'off' }, []],
    ['java -Xmx{{ .Values.heap }} Main', {}, []],
  ])('in %j with %j', (script, variables, expected) => {
    expect(texts(taskOf({ script, env: env(variables) }))).toEqual(expected);
    const source = { image: 'builder', command: ['sh'], source: script, env: env(variables), resources: limit('2Gi') };
    if (!script.startsWith('#!')) expect(texts(workflow({}, { name: 'main', script: source }))).toEqual(expected);
  });

  it.each([
    [{ command: ['java'], args: ['-Xmx4g', '-jar', 'app.jar'] }, 1],
    [{ args: ['-Xmx4g', '-jar', 'app.jar'] }, 1],
    [{ args: ['java', '-Xmx4g', 'Main'] }, 1],
    [{ command: ['bash', '-ec'], args: ['cd app && java -Xmx4g Main'] }, 1],
    [{ command: ['java', '-Xmx$(HEAP)', 'Main'], env: env({ HEAP: '4g' }) }, 1],
    [{ env: env({ ES_JAVA_OPTS: '-Xms4g -Xmx4g' }) }, 1],
    [{ args: ['run', 'job', '--', 'java', '-Xmx4g'] }, 0],
    [{ script: 'mvn', env: [...env({ JAVA_TOOL_OPTIONS: '-Xmx4g' }), { name: 'MAVEN_OPTS', valueFrom: {} }] }, 0],
    [{ script: 'java -Xmx4g Main', computeResources: sized('1Gi') }, 0],
  ])('in the container %j', (step, count) => {
    expect(lint(taskOf(step))).toHaveLength(count);
  });

  it('that many containers inherit counts only in those that start its runtime', () => {
    const steps = [
      { name: 'clone', image: 'git', script: 'git clone x' },
      { name: 'list', image: 'maven:3', script: 'ls target' },
      { name: 'build', image: 'builder', script: 'mvn verify' },
      { name: 'entry', image: 'maven:3', script: './ci.sh' },
    ];
    const shared = { env: env({ MAVEN_OPTS: '-Xmx4g' }), computeResources: limit('1Gi') };
    expect(lint(tekton('Task', { stepTemplate: shared, steps }))).toMatchObject([
      { message: expect.stringMatching(/step `build` is 1Gi \(from `stepTemplate`\).* 1 other is affected too\.$/) },
    ]);
    const defaults = { container: { image: 'builder', env: shared.env, resources: limit('1Gi') } };
    const flow = (program: string) =>
      workflow({ templateDefaults: defaults }, { name: 'main', container: { image: 'builder', command: [program] } });
    expect([texts(flow('mvn')), texts(flow('git'))]).toEqual([['-Xmx4g'], []]);
  });

  it("is replaced by a run's podTemplate or by a patch", () => {
    const { spec: taskSpec } = taskOf({ script: 'mvn verify', env: env({ MAVEN_OPTS: '-Xmx4g' }) });
    const run = (value: string) => tekton('TaskRun', { taskSpec, podTemplate: { env: env({ MAVEN_OPTS: value }) } });
    expect([texts(run('-Xmx1g')), texts(run('-Xmx5g'))]).toEqual([[], ['-Xmx5g']]);
    const flow = (value: string) =>
      workflow(
        {},
        {
          name: 'main',
          podSpecPatch: JSON.stringify({ containers: [{ name: 'main', env: env({ MAVEN_OPTS: value }) }] }),
          container: { image: 'builder', env: env({ MAVEN_OPTS: '-Xmx4g' }), resources: limit('2Gi') },
        },
      );
    expect([texts(flow('-Xmx1g')), texts(flow('-Xmx5g'))]).toEqual([[], ['-Xmx5g']]);
  });

  it('in a StepAction has the limit of its step, and the parameters that the step passes', () => {
    const action = tekton(
      'StepAction',
      { image: 'builder', command: ['java', '-Xmx$(params.heap)', 'Main'], params: [{ name: 'heap', default: '1g' }] },
      { name: 'jvm' },
    );
    const files = (params: object[]) => ({
      'action.yaml': action,
      'task.yaml': taskOf({ image: undefined, ref: { name: 'jvm' }, params }),
    });
    expect(inFiles(files([]))).toEqual([]);
    expect(inFiles(files(env({ heap: '4g' })))).toEqual(['task.yaml warning 2Gi']);
  });

  it('from a parameter is judged where a run decides it', () => {
    const task = taskOf(
      { script: 'mvn verify', env: env({ MAVEN_OPTS: '$(params.options)' }) },
      { params: [{ name: 'options', default: '-Xmx4g' }] },
      { name: 'build' },
    );
    const run = (params: object[]) => tekton('TaskRun', { taskRef: { name: 'build' }, params }, { name: 'go' });
    expect(inFiles({ 'task.yaml': task })).toEqual([]);
    expect(inFiles({ 'task.yaml': task, 'a.yaml': run([]), 'b.yaml': run(env({ options: '-Xmx1g' })) })).toEqual([
      'a.yaml warning go',
    ]);

    const jvm = {
      name: 'jvm',
      inputs: { parameters: [{ name: 'heap' }] },
      container: {
        image: 'builder',
        command: ['java', '-Xmx{{inputs.parameters.heap}}', 'Main'],
        resources: limit('2Gi'),
      },
    };
    const passing = (heap: string) => ({ arguments: { parameters: env({ heap }) } });
    const flow = (second: string) =>
      workflow(
        passing('4g'),
        { name: 'main', steps: [[call('a', 'jvm', passing('1g')), call('b', 'jvm', passing(second))]] },
        jvm,
      );
    const byDefault = flow('{{workflow.parameters.heap}}');
    expect(
      [flow('1g'), flow('4g'), byDefault, argo('WorkflowTemplate', byDefault.spec)].map((one) => lint(one).length),
    ).toEqual([0, 1, 1, 0]);
  });

  it('is judged for each call that passes its variable', () => {
    const jvm = {
      name: 'jvm',
      inputs: { parameters: [{ name: 'options' }] },
      container: {
        image: 'builder',
        env: env({ JAVA_OPTS: '{{inputs.parameters.options}}' }),
        resources: limit('2Gi'),
      },
    };
    const calls = ['-ea', '-Xmx4g'].map((options, at) =>
      call(`c${at}`, 'jvm', { arguments: { parameters: env({ options }) } }),
    );
    expect(lint(workflow({}, { name: 'main', steps: [calls] }, jvm))).toHaveLength(1);
  });

  it('is set against a decimal limit in bytes', () => {
    expect(lint(taskOf({ script: 'java -Xmx2g Main', computeResources: limit('2G') }))[0].message).toContain(
      '2G, or 1.9 GiB',
    );
  });
});

describe('a volume in memory', () => {
  const volume = (emptyDir: object) => ({ volumes: [{ name: 'v', emptyDir }] });
  const BIG = { medium: 'Memory', sizeLimit: '6Gi' };
  const mounts = (more: object = {}) => ({ volumeMounts: [{ name: 'v', mountPath: '/v', ...more }] });

  it.each([
    [mounts(), BIG, ['6Gi']],
    [{}, BIG, []],
    [mounts({ readOnly: true }), BIG, []],
    [mounts(), { sizeLimit: '6Gi' }, []],
    [mounts(), { medium: 'Memory' }, []],
    [mounts(), { ...BIG, sizeLimit: '1Gi' }, []],
  ])('%j of %j', (step, emptyDir, expected) => {
    expect(texts(taskOf(step, volume(emptyDir)))).toEqual(expected);
  });

  it("is found through a pipeline's workspaces, a podTemplate and a containerSet", () => {
    const tasks = [{ name: 't', workspaces: [{ name: 'own', workspace: 'v' }], taskSpec: taskOf({}).spec }];
    expect(texts(tekton('PipelineRun', { workspaces: volume(BIG).volumes, pipelineSpec: { tasks } }))).toEqual(['6Gi']);
    expect(texts(tekton('TaskRun', { podTemplate: volume(BIG), taskSpec: taskOf(mounts()).spec }))).toEqual(['6Gi']);
    const containerSet = { ...mounts(), containers: [{ name: 'a', resources: limit('1Gi') }] };
    expect(texts(workflow({}, { name: 'main', ...volume(BIG), containerSet }))).toEqual(['6Gi']);
  });

  it('of a workspace may be sized for another task', () => {
    const use = (name: string, memory: string) => ({
      name,
      workspaces: [{ name: 'v' }],
      taskSpec: taskOf({ computeResources: limit(memory) }).spec,
    });
    const run = (memory: string) =>
      tekton('PipelineRun', {
        workspaces: volume(BIG).volumes,
        pipelineSpec: { tasks: [use('a', '1Gi'), use('b', memory)] },
      });
    expect([texts(run('8Gi')), texts(run('2Gi'))]).toEqual([[], ['6Gi']]);
  });
});

describe('between files', () => {
  const task = taskOf({ script: 'java -Xmx4g Main' }, {}, { name: 'build' });
  const run = (memory: string) =>
    tekton('TaskRun', { taskRef: { name: 'build' }, stepSpecs: [{ name: 'a', computeResources: limit(memory) }] });

  it('an override is judged in its run, and speaks for the Task', () => {
    expect(inFiles({ 'task.yaml': task })).toEqual(['task.yaml warning -Xmx4g']);
    expect(inFiles({ 'task.yaml': task, 'run.yaml': run('8Gi') })).toEqual([]);
    expect(inFiles({ 'task.yaml': task, 'run.yaml': run('3Gi') })).toEqual(['run.yaml warning 3Gi']);
  });

  it('an override is judged by itself if the pipeline is elsewhere', () => {
    const stepSpecs = [
      { name: 'a', computeResources: sized('2', '1', 'cpu') },
      { name: 'b', computeResources: sized('9Gi') },
    ];
    const spec = { pipelineRef: { resolver: 'bundles' }, taskRunSpecs: [{ pipelineTaskName: 't', stepSpecs }] };
    expect(lint(tekton('PipelineRun', spec)).map(({ message }) => message)).toEqual([
      'Step `a` requests 2 CPUs (from `stepSpecs`), but its limit is 1 (from `stepSpecs`): the pod is refused.',
    ]);
  });

  it('a Task that cannot run is an error once there, and once in each run', () => {
    const pipeline = tekton('Pipeline', { tasks: ['x', 'y'].map((name) => ({ name, taskRef: { name: 'build' } })) });
    const files = {
      'task.yaml': taskOf({ computeResources: sized('3Gi', '2Gi') }, {}, { name: 'build' }),
      'pipeline.yaml': pipeline,
      'run.yaml': tekton('PipelineRun', { pipelineRef: { name: 'sample' } }),
    };
    expect(inFiles(files)).toEqual(['task.yaml error 3Gi', 'run.yaml error sample']);
    expect(findingsIn(projectOf(files), '/repo/task.yaml')[0].message).not.toContain('affected');
  });

  it('a Kustomize patch of memory lowers it, and one of time does not', () => {
    const patched = (path: string) =>
      inFiles({
        'task.yaml': task,
        'kustomization.yaml': { resources: ['task.yaml'], patches: [{ path: 'p.yaml', target: { kind: 'Task' } }] },
        'p.yaml': toYaml([[{ op: 'replace', path, value: path.endsWith('timeout') ? '8m' : '8' }]]),
      });
    expect(patched('/spec/steps/0/computeResources/limits/memory')).toEqual(['task.yaml info -Xmx4g']);
    expect(patched('/spec/steps/0/timeout')).toEqual(['task.yaml warning -Xmx4g']);
  });
});

describe('a LimitRange', () => {
  const task = (namespace?: string) =>
    taskOf({ script: 'java -Xmx4g Main', computeResources: undefined }, {}, { namespace });
  const range = (namespace?: string, memory = '1Gi', name = 'small') =>
    limitRange({ default: { memory } }, { namespace, name });

  it.each<[string, Files, boolean]>([
    ['in the same namespace', { 'ci/t.yaml': task('ci'), 'ns/r.yaml': range('ci') }, true],
    ['in another', { 'ci/t.yaml': task('ci'), 'ci/r.yaml': range('prod') }, false],
    ['in a folder above', { 'ci/t.yaml': task(), 'r.yaml': range('ci') }, true],
    ['of some namespace, far away', { 'ci/t.yaml': task(), 'app/r.yaml': range('prod') }, false],
    ['that is the only one', { 'ci/t.yaml': task(), 'ns/r.yaml': range() }, true],
    ['among several, far away', { 'ci/t.yaml': task(), 'a/r.yaml': range(), 'b/r.yaml': range() }, false],
    [
      'for each of several namespaces',
      { 'ci/t.yaml': task(), 'ci/r.yaml': [range('a'), range('b', '1Gi', 'b')] },
      false,
    ],
    [
      'in the file of another Task',
      { 'ci/t.yaml': task(), 'ci/r.yaml': [range(), tekton('Task', { steps: [{ image: 'builder' }] })] },
      false,
    ],
    [
      'that a nearer copy replaces',
      { 'ci/t.yaml': task(), 'r.yaml': range(), 'ci/r.yaml': range(undefined, '8Gi') },
      false,
    ],
    [
      'whose default another contradicts',
      { 'ci/t.yaml': task(), 'r.yaml': [range(), range(undefined, '2Gi', 'b')] },
      false,
    ],
    ['with a placeholder', { 'ci/t.yaml': task(), 'r.yaml': range(undefined, '{{ .Values.memory }}') }, false],
  ])('%s', (_, files, applies) => {
    expect(inFiles(files)).toEqual(applies ? ['ci/t.yaml warning -Xmx4g'] : []);
  });

  it('is followed as it is created, changed and deleted', () => {
    const project = projectOf({ 'run.yaml': task() });
    for (const [content, count] of [
      [range(), 1],
      [range(undefined, '8Gi'), 0],
      [range(), 1],
      [undefined, 0],
    ] as const) {
      findingsIn(project);
      project.takeChanged();
      project.setFile('/repo/r.yaml', content && toYaml(content));
      expect(project.takeChanged()).toContain(FILE);
      expect(findingsIn(project)).toHaveLength(count);
    }
  });
});

it.each([
  '{{ .Values.memory }}',
  '${MEMORY}',
  '$MEMORY',
  '$(MEMORY)',
  'MEMORY_LIMIT',
  '<memory>',
  '((memory))',
  '__memory__',
  '{{ memory }}Gi',
])('leaves the placeholder %s alone', (memory) => {
  expect(lint(taskOf({ script: 'java -Xmx4g Main', computeResources: sized('9Gi', memory) }))).toEqual([]);
  expect(
    lint(
      workflow(
        {},
        {
          name: 'main',
          podSpecPatch: patch(sized('9Gi', memory)),
          container: { image: 'builder', resources: limit(memory) },
        },
      ),
    ),
  ).toEqual([]);
});

describe('fixes', () => {
  function fixesOf(content: object): Record<string, string[]> {
    const project = projectOf({ 'run.yaml': content });
    const before = toYaml(content).split('\n');
    return Object.fromEntries(
      remediesOf(project, findingsIn(project)[0]).map((change) => [
        change.title,
        textsAfter(project, change)
          .get(FILE)!
          .split('\n')
          .filter((line) => !before.includes(line))
          .map((line) => line.trim()),
      ]),
    );
  }

  it('raise the limit with room to spare, or lower the heap', () => {
    expect(fixesOf(taskOf({ script: 'cd app\njava -ea -Xmx6g Main' }))).toEqual({
      'Raise the memory limit to 8Gi': ['memory: 8Gi'],
      'Lower the heap to -Xmx1536m': ['java -ea -Xmx1536m Main'],
    });
  });

  it('do not lower a heap below its initial size', () => {
    expect(Object.keys(fixesOf(taskOf({ script: 'java -Xms4g -Xmx6g Main' })))).toEqual([
      'Raise the memory limit to 8Gi',
    ]);
  });

  it('change a quantity inside a patch', () => {
    const flow = workflow(
      {},
      { name: 'main', podSpecPatch: patch(limit('1Gi')), container: { image: 'builder', resources: sized('2Gi') } },
    );
    expect(fixesOf(flow)['Raise the limit to 2Gi']).toEqual([expect.stringContaining('{"memory":"2Gi"}')]);
  });

  it('respell a unit unasked only if it has one meaning', () => {
    const fixed = (memory: string) =>
      applySafeFixes(projectOf({ 'run.yaml': taskOf({ computeResources: limit(memory) }) }), FILE);
    expect(['2gi', '2 GiB', '2GB', '512m'].map(fixed)).toEqual([['Change to 2Gi'], ['Change to 2Gi'], [], []]);
    expect(Object.keys(fixesOf(taskOf({ computeResources: limit('2GB') })))).toEqual(['Change to 2Gi', 'Change to 2G']);
  });
});
