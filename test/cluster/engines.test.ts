import { parse } from 'unbash';
import { describe, expect, it } from 'vitest';
import { core, create, patch } from '../../cluster/kube';
import { withSettings } from '../../cluster/settings/config-file';
import { readEngines } from '../../cluster/settings/read';
import { workflowDefaultsIn } from '../../cluster/settings/workflow-defaults';
import { readConfig } from '../../core';
import { describeCluster } from '../support/cluster-vitest';
import { toYaml } from '../support/project';

describe('writing .headroom.yaml', () => {
  it.each([
    ['', 'tektonVersion: "1.10"\n'],
    ['# ours', '# ours\ntektonVersion: "1.10"\n'],
    ['---\n', '---\ntektonVersion: "1.10"\n'],
    ['tektonVersion: 1.2  # prod\nignore: [a]\n', 'tektonVersion: "1.10"  # prod\nignore: [a]\n'],
    ["tektonVersion: '1.10'", "tektonVersion: '1.10'"],
    ['tektonVersion:\nignore: []\n', 'tektonVersion: "1.10"\nignore: []\n'],
    ['rules:\r\n  a: off # why\r\n', 'rules:\r\n  a: off # why\r\ntektonVersion: "1.10"\r\n'],
    ['  ignore: [a]\n...\n', '  ignore: [a]\n  tektonVersion: "1.10"\n...\n'],
    ['{"ignore": []}', '{"tektonVersion": "1.10", "ignore": []}'],
  ])('changes nothing else in %j', (before, after) => {
    expect(withSettings(before, { tektonVersion: '1.10' })).toBe(after);
  });

  const block = 'workflowDefaults:\n  spec:\n    parallelism: 2';
  it.each([
    ['', `${block}\n`],
    ['workflowDefaults:\nignore: []\n', `${block}\nignore: []\n`],
    ['workflowDefaults: {}\n', `${block}\n`],
    ['workflowDefaults: |\n  spec: {}\nignore: []\n', `${block}\nignore: []\n`],
    ['workflowDefaults:\n  spec:\n    priority: 1\n\n# ours\nignore: []\n', `${block}\n\n# ours\nignore: []\n`],
    ['workflowDefaults: {spec: {parallelism: 2}} # same', 'workflowDefaults: {spec: {parallelism: 2}} # same'],
    ['  ignore: []\r\n', '  ignore: []\r\n  workflowDefaults:\r\n    spec:\r\n      parallelism: 2\r\n'],
    ['{"ignore": []}', '{"workflowDefaults": {"spec":{"parallelism":2}}, "ignore": []}'],
  ])('writes a mapping into %j', (before, after) => {
    expect(withSettings(before, { workflowDefaults: { spec: { parallelism: 2 } } })).toBe(after);
  });

  it('takes back defaults that are gone', () => {
    expect(withSettings(`${block}\nignore: []\n`, { workflowDefaults: {} })).toBe('workflowDefaults: {}\nignore: []\n');
  });

  it('copies what linting needs of `workflowDefaults`, and no value that may be a secret', () => {
    const env = [{ name: 'TOKEN', value: 'hush' }];
    const spec = {
      retryStrategy: { limit: 3 },
      serviceAccountName: 'hush',
      arguments: { parameters: env },
      workflowMetadata: { annotations: { hook: 'hush' } },
      templates: [{ name: 'notify', http: { url: 'hush' } }],
      templateDefaults: { timeout: '1h', container: { env } },
      podSpecPatch: toYaml({ containers: [{ name: 'main', env, args: ['hush'] }] }),
    };
    const workflowDefaults = workflowDefaultsIn({ workflowDefaults: toYaml({ spec }) });
    expect(workflowDefaultsIn({ config: toYaml({ workflowDefaults: { spec } }) })).toEqual(workflowDefaults);
    const text = withSettings('', { workflowDefaults, defaultWorkspace: false });
    expect(text).not.toContain('hush');
    expect(text).toMatch(/limit: 3[^]*timeout: 1h/);
    expect(readConfig('/.headroom.yaml', text, parse)).toMatchObject({
      errors: [],
      settings: {
        defaultWorkspace: false,
        workflowDefaults: {
          supplies: expect.arrayContaining(['parameter TOKEN', 'template notify', 'annotation hook']),
        },
      },
    });
    expect([workflowDefaultsIn(undefined), workflowDefaultsIn({ workflowDefaults: 'a: [' })]).toEqual([{}, undefined]);
  });

  it.each(['a: [', '- a'])('leaves %j alone', (text) => {
    expect(() => withSettings(text, { argoVersion: '3.7' })).toThrow('not a valid YAML mapping');
  });
});

describeCluster("reading the engines' settings", {}, (cluster) => {
  it('reads both versions and the default timeout, and says what someone with fewer rights cannot get', async () => {
    const [connection, namespace] = [cluster().connect(), await cluster().namespace('engines')];
    const maps = { resource: core('configmaps'), namespace };
    await create(connection, maps, { metadata: { name: 'pipelines-info' }, data: { version: 'v1.10.2' } });
    await create(connection, maps, {
      metadata: { name: 'config-defaults' },
      data: { _example: 'default-timeout-minutes: "5"' },
    });
    const image = '--image=registry.test:5000/argoproj/workflow-controller:v3.7.18';
    await cluster().kubectl(['create', 'deployment', 'controller', '-n', namespace, '--replicas=0', image]);
    expect((await readEngines(connection, namespace)).notes).toEqual([expect.stringMatching(/^No workflowDefaults/)]);
    await create(connection, maps, {
      metadata: { name: 'workflow-controller-configmap' },
      data: { workflowDefaults: 'spec: {parallelism: 2}' },
    });
    expect(await readEngines(connection, namespace)).toEqual({
      settings: {
        tektonVersion: '1.10',
        defaultTimeout: '60m',
        defaultWorkspace: false,
        argoVersion: '3.7',
        workflowDefaults: { spec: { parallelism: 2 } },
      },
      notes: [],
    });

    await patch(connection, { ...maps, name: 'config-defaults' }, { data: { 'default-timeout-minutes': '0' } });
    expect((await readEngines(connection, namespace)).settings.defaultTimeout).toBe('0');

    const rule = { apiGroups: [''], resources: ['configmaps'], resourceNames: ['pipelines-info'], verbs: ['get'] };
    expect(await readEngines(cluster().connect(await cluster().user(namespace, [rule])), namespace)).toEqual({
      settings: { tektonVersion: '1.10' },
      notes: [expect.stringMatching(/^No default timeout.*you may not get it/), expect.stringMatching(/^No Argo/)],
    });
  });
});
