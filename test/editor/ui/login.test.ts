import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { httpProxy, listen, makeCertificates } from '../../support/login';
import { describeEditor } from './support';

const folder = mkdtempSync(join(tmpdir(), 'headroom-login-'));
const KUBECONFIG = join(folder, 'config');
afterAll(() => rmSync(folder, { recursive: true }));

const apiVersion = 'client.authentication.k8s.io/v1';
const PLUGIN = `#!/bin/sh
cd "${folder}"
echo started >>calls
printf 'To sign in, open \\033[1mhttps://login.test/device\\033[0m\\nand enter the code ABCD-1234. [Help](command:help)\\n' >&2
until [ -e approved ] || [ ! -e calls ]; do sleep 0.1; done
echo '${JSON.stringify({ apiVersion, status: { token: 'issued' } })}'
`;

// The editor patches Node's HTTPS and TLS for any host but this machine's, so the server has a name behind a proxy.
describeEditor('login', { env: { KUBECONFIG, SSL_CERT_FILE: join(folder, 'intermediate.crt') } }, (editor) => {
  it("shows a plugin's device code, can be cancelled, and goes on once it is entered", async () => {
    const callers = new Set<unknown>();
    const server = createServer(makeCertificates(folder).server, ({ url, headers }, reply) => {
      callers.add(headers.authorization);
      if (!url!.includes('watch'))
        reply.end(JSON.stringify({ kind: 'List', metadata: { resourceVersion: '1' }, items: [] }));
    });
    const proxy = `http://me:p%40ss@127.0.0.1:${await listen(httpProxy(await listen(server)))}`;
    for (const name of ['approved', 'calls']) rmSync(join(folder, name), { force: true });
    writeFileSync(join(folder, 'login'), PLUGIN, { mode: 0o700 });
    writeFileSync(
      KUBECONFIG,
      JSON.stringify({
        'current-context': 'prod',
        contexts: [{ name: 'prod', context: { cluster: 'c', user: 'u' } }],
        clusters: [{ name: 'c', cluster: { server: 'https://kube.test', 'proxy-url': proxy } }],
        users: [{ name: 'u', user: { exec: { apiVersion, command: './login', interactiveMode: 'IfAvailable' } } }],
      }),
    );

    await editor().showView('Headroom');
    const prompt = editor().toast('and enter the code ABCD-1234');
    await prompt.waitFor();
    await editor().screenshot('login-prompt');
    expect(await prompt.locator('.notification-list-item-message a').allInnerTexts()).toEqual([
      'https://login.test/device',
    ]);

    await prompt.getByRole('button', { name: 'Cancel' }).click();
    await editor().page.getByText('The login for context "prod" was cancelled').first().waitFor();
    await prompt.waitFor({ state: 'hidden' });
    await editor().screenshot('login-cancelled');

    await editor().command('Headroom: Refresh Runs');
    await prompt.waitFor();
    writeFileSync(join(folder, 'approved'), '');
    await prompt.waitFor({ state: 'hidden' });
    await expect.poll(() => [...callers]).toEqual(['Bearer issued']);
    await expect.poll(() => editor().page.getByText('was cancelled').filter({ visible: true }).count()).toBe(0);
    await editor().screenshot('login-done');
    expect(readFileSync(join(folder, 'calls'), 'utf8')).toBe('started\n'.repeat(2));
  });
});
