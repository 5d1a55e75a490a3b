// The whole job in the built command line, on real controllers.
import { randomBytes } from 'node:crypto';
import { describe, expect, it, type TestContext } from 'vitest';
import { stringify } from 'yaml';
import { usageFromWatching } from '../../cluster/history/watched';
import { MIB } from '../cluster/inspect/support';
import { start } from '../support/cli';
import { IMAGE } from '../support/cluster';
import { temporaryFolder } from '../support/folder';
import { createNamespace, deleteNamespace, enginesKubeconfig, kubectl } from './cluster';

const image = process.env.HEADROOM_ENGINES_IMAGE ?? IMAGE;
const FILES = {
  tekton: {
    apiVersion: 'tekton.dev/v1',
    kind: 'Pipeline',
    metadata: { name: 'job' },
    spec: {
      params: [{ name: 'script' }],
      tasks: [{ name: 'build', taskSpec: { steps: [{ name: 'make', image, script: '$(params.script)' }] } }],
    },
  },
  argo: {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'WorkflowTemplate',
    metadata: { name: 'job' },
    spec: {
      entrypoint: 'main',
      arguments: { parameters: [{ name: 'script' }] },
      templates: [
        { name: 'main', steps: [[{ name: 'build', template: 'make' }]] },
        { name: 'make', container: { image, command: ['sh', '-c', '{{workflow.parameters.script}}'] } },
      ],
    },
  },
};

describe.for(Object.keys(FILES))('on %s', (engine) => {
  async function open({ onTestFinished }: TestContext) {
    const namespace = `headroom-${randomBytes(4).toString('hex')}`;
    await createNamespace(namespace);
    onTestFinished(() => deleteNamespace(namespace).then(() => undefined));
    const folder = temporaryFolder({ 'job.yaml': stringify(FILES[engine]) });
    const headroom = (...args: string[]) =>
      start(folder, [...args, '-n', namespace, '--kubeconfig', enginesKubeconfig()]);
    const json = async (...args: string[]) => JSON.parse((await headroom(...args, '--format', 'json').ended).stdout);
    return { namespace, headroom, json };
  }

  it('streams the log, ends with why, and finds that run again', async (context) => {
    const { headroom, json } = await open(context);
    const { status, stdout } = await headroom('run', 'job.yaml', '-p', 'script=echo broken; exit 3', '--watch').ended;
    expect(status).toBe(1);
    expect(stdout).toMatch(/^\[build( : make)?\] broken$[^]*\[step-failed\][^]*\| broken[^]*job\.yaml:\d+/m);
    expect(stdout).not.toContain('argo=true');
    expect((await headroom('run', 'job.yaml', '-p', 'script=true', '--watch').ended).status).toBe(0);
    expect((await json('why')).causes).toMatchObject([{ id: 'step-failed', task: 'build' }]);
  });

  it.for(['watched', 'inspected'])('keeps the peak of a step that it %s, for after the run', async (how, context) => {
    const { namespace, json } = await open(context);
    // The watched step ends before the second of the regular looks.
    const script = `script=dd if=/dev/zero bs=90M count=1 | sleep ${how === 'watched' ? 10 : 600}`;
    const { kind, name } = await json('run', 'job.yaml', '-p', script, ...(how === 'watched' ? ['--watch'] : []));
    const only = async (what: string) =>
      JSON.parse(await kubectl(['get', what, '-n', namespace, '-o', 'json'])).items[0];
    if (how === 'inspected') {
      await expect.poll(async () => (await only('pods'))?.status.phase, { timeout: 120_000 }).toBe('Running');
      await json('inspect', (await only('pods')).metadata.name);
    }
    const [run, pod] = [(await only(kind)).metadata, (await only('pods')).metadata];
    await kubectl(['delete', kind, name, '-n', namespace]);

    const past = { run: run.uid, namespace, name: pod.name, start: Date.parse(pod.creationTimestamp), end: Date.now() };
    const usage = (await usageFromWatching([past])).get(past);
    const peak = usage?.[engine === 'tekton' ? 'step-make' : 'main']?.peak;
    expect(peak).toBeGreaterThan(90 * MIB);
    expect(peak).toBeLessThan(130 * MIB);
  });

  it('leaves a run going after Ctrl+C, inspects it and stops it', async (context) => {
    const { namespace, headroom, json } = await open(context);
    const watching = headroom('run', 'job.yaml', '-p', 'script=echo going; sleep 600', '--watch');
    await expect.poll(watching.output, { timeout: 120_000 }).toContain('] going');
    watching.interrupt();
    const { status, stderr } = await watching.ended;
    expect(status).toBe(130);
    const [, run] = /is left running[^]*headroom stop -n \S+ (\S+)/.exec(stderr)!;

    const pod = (await kubectl(['get', 'pods', '-n', namespace, '-o', 'name'])).trim();
    expect((await json('inspect', pod)).findings).toEqual([]);
    expect((await json('why', run!)).ending).toBe('running');
    expect(await json('stop', run!)).toMatchObject({ stopped: true, pods: [] });
    expect((await json('why', run!)).causes).toMatchObject([{ id: 'stopped' }]);
  });
});
