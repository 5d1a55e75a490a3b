// What we send, against what the real CLI sends. Both go through a recording front to the same API server.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { beforeAll, describe, expect, it } from 'vitest';
import { create, resourceOf, type Connection } from '../../cluster/kube';
import { getRun } from '../../cluster/runs/lookup';
import { requestStop } from '../../cluster/runs/stop';
import { parametersOf, setParameters } from '../../cluster/submit/parameters';
import { draftRun, submit } from '../../cluster/submit/submit';
import { mapStrings, type Json, type JsonObject } from '../../core/base';
import { engineOf } from '../../core/engines';
import { refOf } from '../../core/run';
import { markStopped, startRun } from '../support/cluster-runs';
import { describeCluster } from '../support/cluster-vitest';
import { runnableOf } from '../support/project';
import { findArgo, toolsFor } from '../support/tools';

const prefix = toolsFor('the comparison with the argo CLI', findArgo);
const apiVersion = 'argoproj.io/v1alpha1';
const spec = {
  entrypoint: 'main',
  arguments: { parameters: [{ name: 'target', value: 'staging' }] },
  templates: [{ name: 'main', container: { image: 'busybox', args: ['{{workflow.parameters.target}}'] } }],
};

/**
 * Less what makes no difference: Go's empty fields, the namespace that the path also gives, our own marks, labels
 * about the CLI's user, the templates that its validation happened to cache, and the exact time.
 */
function essence(value: Json): Json | undefined {
  if (Array.isArray(value)) return value.map((item) => essence(item) ?? {});
  if (typeof value !== 'object')
    return value === '' ? undefined : mapStrings(value, (text) => text.replace(/^20\d\d-.*/, 'TIME'));
  const entries = Object.entries(value ?? {})
    .filter(
      ([key]) =>
        !/^(namespace$|storedTemplates$|\w+\.headroom\/|workflows\.argoproj\.io\/(creator|actor|action))/.test(key),
    )
    .map(([key, item]) => [key, essence(item)])
    .filter(([, item]) => item !== undefined);
  return entries.length ? Object.fromEntries(entries) : undefined;
}

describe.skipIf(!prefix)('the argo CLI', () => {
  describeCluster('sends what we send', {}, (cluster) => {
    let connection: Connection;
    let namespace: string;
    let kubeconfig: string;
    let lastWrite: unknown;

    beforeAll(async () => {
      const file = (name: string) => readFileSync(join(cluster().state, name));
      const admin = {
        host: '127.0.0.1',
        port: cluster().port,
        ca: file('ca.crt'),
        cert: file('admin.crt'),
        key: file('admin.key'),
      };
      const front = createServer(
        { cert: file('apiserver.crt'), key: file('apiserver.key') },
        async (incoming, reply) => {
          const { method, url: path = '', headers } = incoming;
          const body = await buffer(incoming);
          if (method !== 'GET' && path.includes('/workflows')) {
            const collection = path.replace(/(\/workflows).*/, '$1');
            lastWrite = {
              method,
              collection,
              type: headers['content-type'],
              body: essence(JSON.parse(body.toString())),
            };
          }
          request({ ...admin, method, path, headers }, (answer) =>
            answer.pipe(reply.writeHead(answer.statusCode!, answer.headers)),
          )
            .on('error', () => reply.destroy())
            .end(body);
        },
      );
      await once(front.listen(0, '127.0.0.1'), 'listening');
      kubeconfig = cluster().through(`https://127.0.0.1:${(front.address() as AddressInfo).port}`);
      [connection, namespace] = [cluster().connect(kubeconfig), await cluster().namespace('argo')];
      return () => front.close().closeAllConnections();
    });

    function argo(args: string[]): Promise<unknown> {
      const env = { KUBECONFIG: kubeconfig, HOME: cluster().state };
      return promisify(execFile)(join(prefix!, 'bin/argo'), [...args, '-n', namespace], { env });
    }

    async function compare(args: string[], ours: () => Promise<unknown>): Promise<void> {
      lastWrite = undefined;
      await argo(args);
      const theirs = lastWrite;
      lastWrite = undefined;
      await ours();
      expect(theirs).toBeDefined();
      expect(lastWrite).toEqual(theirs);
    }

    async function run(resource: JsonObject): Promise<void> {
      const draft = await draftRun({ connection, namespace }, runnableOf(resource));
      setParameters(draft.run, parametersOf(draft.run, draft.definition), new Map([['target', 'prod']]));
      await submit({ connection, namespace }, draft.run);
    }

    it('for submit FILE', async () => {
      const workflow = {
        apiVersion,
        kind: 'Workflow',
        metadata: { generateName: 'ship-', labels: { team: 'a' } },
        spec,
      };
      const file = join(cluster().state, `${namespace}.json`);
      writeFileSync(file, JSON.stringify(workflow));
      await compare(['submit', file, '-p', 'target=prod'], () => run(workflow));
    });

    const workflowMetadata = { labels: { team: 'a' }, annotations: { note: 'b' } };
    it.each([
      ['WorkflowTemplate', spec],
      ['ClusterWorkflowTemplate', spec],
      ['CronWorkflow', { schedules: ['0 3 * * *'], workflowMetadata, workflowSpec: spec }],
    ])('for submit --from a %s', async (kind, body) => {
      const resource = { apiVersion, kind, metadata: { name: namespace }, spec: body };
      const scope = kind.startsWith('Cluster') ? undefined : namespace;
      await create(connection, { resource: resourceOf(kind), namespace: scope }, resource);
      await compare(['submit', '--from', `${kind.toLowerCase()}/${namespace}`, '-p', 'target=prod'], () =>
        run(resource),
      );
    });

    it('for a template that the CLI has stored, with its empty fields', async () => {
      const template = { apiVersion, kind: 'WorkflowTemplate', metadata: { name: 'by-cli' }, spec };
      const file = join(cluster().state, `${namespace}-template.json`);
      writeFileSync(file, JSON.stringify(template));
      await argo(['template', 'create', file]);
      await compare(['submit', '--from', 'workflowtemplate/by-cli', '-p', 'target=prod'], () => run(template));
    });

    it.each([
      ['stop', 'cleanup'],
      ['terminate', 'now'],
    ] as const)('for %s', async (command, mode) => {
      const [theirs, ours] = [
        await startRun(connection, namespace, 'Workflow'),
        await startRun(connection, namespace, 'Workflow'),
      ];
      await compare([command, theirs.metadata.name], () => requestStop(connection, refOf(ours), { mode }));
    });

    it('for resubmit', async () => {
      const earlier = await markStopped(
        connection,
        await startRun(connection, namespace, 'Workflow', { ...spec, onExit: 'main', shutdown: 'Stop' }),
      );
      const labels = ['workflows.argoproj.io/phase=Failed', 'workflows.argoproj.io/completed=true', 'team=a'];
      await cluster().kubectl(['label', '-n', namespace, 'workflow', earlier.metadata.name, ...labels]);
      const again = engineOf('Workflow').submit.again(
        (await getRun(connection, refOf(earlier))) as unknown as JsonObject,
      );
      await compare(['resubmit', earlier.metadata.name], () => submit({ connection, namespace }, again));
    });
  });
});
