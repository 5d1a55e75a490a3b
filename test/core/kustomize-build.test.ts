// Random overlays, through the real `kustomize build` and through ours.
import { execFileSync } from 'node:child_process';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { readKustomization } from '../../core/project/kustomization';
import { build } from '../../core/project/kustomize-build';
import { readYaml, type Node } from '../../core/yaml';
import { temporaryFolder } from '../support/folder';
import { tekton, toYaml, type Files } from '../support/project';
import { findKustomize, toolsFor } from '../support/tools';

const prefix = toolsFor('the comparison with kustomize', findKustomize);

const { constantFrom: oneOf, record, array } = fc;
const some = <T>(model: { [Key in keyof T]: fc.Arbitrary<T[Key]> }) => record(model, { requiredKeys: [] });
const duration = oneOf('1m', '2h', '3h');
const tasks = array(record({ name: oneOf('a', 'b', 'c'), timeout: duration }), { minLength: 1, maxLength: 2 });
const timeouts = some({ pipeline: oneOf('4h', null), tasks: duration, $patch: oneOf('replace', 'delete') });
const path = oneOf(
  ...['timeouts', 'timeouts/pipeline', 'timeouts/finally', 'tasks/0/timeout', 'tasks/-1/timeout'].map(
    (end) => `/spec/${end}`,
  ),
);
const operation = fc.oneof(
  record({
    op: oneOf('add', 'replace', 'remove'),
    path: path.filter((one) => one !== '/spec/timeouts'),
    value: duration,
  }),
  record({
    op: oneOf('add', 'replace', 'remove'),
    path: oneOf('/spec/tasks/0', '/spec/tasks/1', '/spec/tasks/-'),
    value: tasks.map(([first]) => first),
  }),
  record({ op: oneOf('move', 'copy'), from: path, path: oneOf('/spec/timeout') }),
);
const target = some({
  kind: oneOf('PipelineRun', 'Pipeline.*', 'Pipeline'),
  name: oneOf('one', 'two', 'p-one', 'p-.*', 'o'),
  namespace: oneOf('default', 'ci'),
  labelSelector: oneOf('tier=slow', 'tier!=slow', 'team', 'team in (a, b)'),
}).filter((one) => Object.keys(one).length < 3);
const patch = record({
  target,
  patch: fc.oneof(
    some({ timeouts, tasks }).map((spec) => toYaml(tekton('Any', spec))),
    array(operation, { minLength: 1, maxLength: 2 }).map((operations) => toYaml([operations])),
  ),
});
const late = record({
  target: record({ name: oneOf('one', 'p-one') }),
  patch: duration.map((value) => toYaml([[{ op: 'add', path: '/spec/timeout', value }]])),
});
const layer = record(
  {
    patches: array(patch, { minLength: 1, maxLength: 2 }),
    patchesJson6902: array(late, { maxLength: 1 }),
    namePrefix: oneOf('p-'),
    namespace: oneOf('ci'),
    labels: oneOf([{ pairs: { team: 'a' } }]),
  },
  { requiredKeys: ['patches'] },
);

const spec = { timeouts: { pipeline: '1h' }, tasks: [{ name: 'a', timeout: '5m', retries: 1 }, { name: 'b' }] };
const objects = [
  tekton('PipelineRun', spec, { name: 'one', labels: { tier: 'slow' } }),
  tekton('PipelineRun', spec, { name: 'two' }),
];

function plain(node: Node | undefined): unknown {
  if (node?.kind === 'sequence') return node.items.map(plain);
  if (node?.kind === 'mapping')
    return Object.fromEntries([...node.entries].map(([name, { value }]) => [name, plain(value)]));
  return node?.kind === 'scalar' ? (node.number ?? node.text) : undefined;
}

/** Undefined where we would not claim to know. */
function ours(files: Files, folder: string): unknown[] | undefined {
  const kustomizations = new Map(
    Object.keys(files)
      .filter((file) => file.endsWith('kustomization.yaml'))
      .map((file) => [`/${dirname(file)}`, readKustomization(`/${file}`, toYaml(files[file]))]),
  );
  const built = build(
    {
      kustomizationIn: (at) => kustomizations.get(at),
      treesOf: (file) => readYaml(file, toYaml(files[file.slice(1)])).documents,
      isAboutTime: () => true,
    },
    kustomizations.get(`/${folder}`)!,
  )!;
  return built.some(({ isUnsure }) => isUnsure)
    ? undefined
    : built.map(({ root, names }) => [names.at(-1), plain(root.entries.get('spec')?.value)]);
}

it.skipIf(!prefix)(
  'patches as Kustomize does',
  () => {
    const cases = fc
      .sample(fc.tuple(layer, layer, layer), { seed: 7, numRuns: 90 })
      .flatMap(([base, part, top], index) => {
        const files = {
          [`${index}/base/runs.yaml`]: objects,
          [`${index}/base/kustomization.yaml`]: { ...base, resources: ['runs.yaml'] },
          [`${index}/part/kustomization.yaml`]: {
            ...part,
            apiVersion: 'kustomize.config.k8s.io/v1alpha1',
            kind: 'Component',
          },
          [`${index}/top/kustomization.yaml`]: {
            ...top,
            resources: ['../base'],
            components: ['../part'],
            nameSuffix: `-${index}`,
          },
        };
        const expected = ours(files, `${index}/top`);
        return expected ? [{ files, expected, top: `${index}/top` }] : [];
      });
    expect(cases.length).toBeGreaterThan(30);

    const all: Files = Object.assign(
      { 'kustomization.yaml': { resources: cases.map(({ top }) => top) } },
      ...cases.map(({ files }) => files),
    );
    const output = execFileSync(join(prefix!, 'bin', 'kustomize'), ['build', temporaryFolder(all)], {
      encoding: 'utf8',
      stdio: 'pipe',
    });
    const theirs = parseAllDocuments(output).map(
      (document) => document.toJS() as { metadata: { name: string }; spec: object },
    );
    expect(Object.fromEntries(cases.flatMap(({ expected }) => expected) as [string, unknown][])).toEqual(
      Object.fromEntries(theirs.map(({ metadata, spec }) => [metadata.name, spec])),
    );
  },
  60_000,
);
