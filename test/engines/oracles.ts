// What the engines themselves say about one object.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Agent, fetch } from 'undici';
import { isArgo, readObject, type Verdict } from '../support/mistakes';
import { enginesKubeconfig, program } from './cluster';

const scratch = mkdtempSync(join(tmpdir(), 'headroom-oracles-'));
const socket = join(scratch, 'proxy');
const proxy = spawn(program, [`--kubeconfig=${enginesKubeconfig()}`, 'proxy', `--unix-socket=${socket}`]);
process.on('exit', () => (proxy.kill(), rmSync(scratch, { recursive: true })));
await once(proxy.stdout, 'data');
proxy.stdout.destroy();
proxy.stderr.destroy();
proxy.unref();

const dispatcher = new Agent({ connect: { socketPath: socket } });

/** A server-side dry run, with kubectl's strict check of fields. */
async function dryRun(object): Promise<string | undefined> {
  const scope = object.kind.startsWith('Cluster') ? '' : 'namespaces/default/';
  const path = `/apis/${object.apiVersion}/${scope}${object.kind.toLowerCase()}s`;
  const sent = structuredClone(object);
  if (typeof sent.metadata?.namespace === 'string') delete sent.metadata.namespace;
  const response = await fetch(`http://localhost${path}?dryRun=All&fieldValidation=Strict`, {
    dispatcher,
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(sent),
  });
  const answer = await response.text();
  return response.ok ? undefined : answer.startsWith('{') ? JSON.parse(answer).message : answer;
}

let count = 0;

/** `argo lint --offline`, from PATH. */
function argoLint(text: string): Promise<string | undefined> {
  const file = join(scratch, `${count++}.yaml`);
  writeFileSync(file, text);
  return new Promise((resolve, reject) =>
    execFile('argo', ['lint', '--offline', '--no-color', '--output', 'simple', file], (error, stdout, stderr) =>
      error?.code === 'ENOENT'
        ? reject(error)
        : resolve(error ? (stdout + stderr).replaceAll(file, 'FILE').trim() : undefined),
    ),
  );
}

export async function verdictOf(text: string): Promise<Verdict> {
  const [server, lint] = await Promise.all([dryRun(readObject(text)), isArgo(text) ? argoLint(text) : undefined]);
  return isArgo(text) ? { refused: lint, refusedByCrd: lint ? undefined : server } : { refused: server };
}
