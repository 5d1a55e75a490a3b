// Each login is tried by the real kubectl, by a call of ours and by a WebSocket of ours, on a loopback server.
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { beforeAll, beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { connect, findContext, readKubeconfig, sleep } from '../../cluster/kube';
import type { Connection, Login, LoginOptions } from '../../cluster/kube';
import { checkCluster, KUBECTL } from '../support/cluster';
import { temporaryFolder } from '../support/folder';
import {
  apiServer,
  httpProxy,
  identityProvider,
  idToken,
  listen,
  makeCertificates,
  socksProxy,
} from '../support/login';
import type { Pair } from '../support/login';
import { toolsFor } from '../support/tools';

const run = promisify(execFile);
const [V1, BETA] = ['client.authentication.k8s.io/v1', 'client.authentication.k8s.io/v1beta1'];

let pki: ReturnType<typeof makeCertificates>;
let folder: string;
let env: Record<string, string>;

function write(name: string, content: unknown): string {
  const path = join(folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === 'string' || content instanceof Buffer ? content : JSON.stringify(content), {
    mode: 0o700,
  });
  return path;
}
const read = (name: string) => readFileSync(join(folder, name), 'utf8');
const data = (pem: string) => btoa(pem);
const authority = (...pairs: Pair[]) => ({
  'certificate-authority-data': data(pairs.map(({ cert }) => cert).join('')),
});
const NO_AUTHORITY = { 'certificate-authority-data': undefined };
const certificate = ({ cert, key }: Pair) => ({ 'client-certificate-data': data(cert), 'client-key-data': data(key) });
const chain = (leaf: Pair, ...above: Pair[]): Pair => ({
  ...leaf,
  cert: [leaf, ...above].map(({ cert }) => cert).join(''),
});

const answer = (status: object, apiVersion = V1) =>
  `printf %s '${JSON.stringify({ kind: 'ExecCredential', apiVersion, status })}'`;
function plugin(script: string, exec: object = {}) {
  write('.kube/bin/login', `#!/bin/sh\ncd "$HOME"\necho "$KUBERNETES_EXEC_INFO" >>calls\n${script}\n`);
  return { exec: { apiVersion: V1, command: './bin/login', interactiveMode: 'IfAvailable', ...exec } };
}
const GIVES_TOKEN = answer({ token: 'issued' });
/** Gives what the shell makes of `word`. */
const echoing = (word: string) => answer({ token: `'"${word}"'` }).replaceAll('\\"', '"');
const calls = () => (existsSync(join(folder, 'calls')) ? read('calls').trim().split(/\n+/) : []);

interface Setup {
  cluster?: object;
  user?: object;
  env?: Record<string, string>;
  /** The server's certificates, or null for plain HTTP. */
  serves?: Pair | null;
  /** For entries that need the server's port. */
  at?: (port: number) => object | Promise<object>;
  rewrite?: (text: string) => string | Buffer;
}

async function prepare({ serves = chain(pki.server, pki.intermediate), user = { token: 't' }, ...setup }: Setup) {
  const port = await listen(apiServer(serves ?? undefined));
  const server = `${serves ? 'https' : 'http'}://127.0.0.1:${port}`;
  const cluster = { server, ...authority(pki.root), ...setup.cluster, ...(await setup.at?.(port)) };
  const content = [
    'apiVersion: v1\nkind: Config\ncurrent-context: c\ncontexts: [{ name: c, context: { cluster: c, user: u } }]',
    `clusters:\n- { name: c, cluster: ${JSON.stringify(cluster)} }`,
    `users:\n- { name: u, user: ${JSON.stringify(user)} }\n`,
  ].join('\n');
  write('.kube/config', setup.rewrite?.(content) ?? content);
  Object.assign(env, setup.env);
}

async function kubectl(): Promise<string> {
  const running = run(KUBECTL, ['version', '--output=json'], { env });
  running.child.stdin!.end();
  return JSON.parse((await running).stdout).serverVersion.gitCommit;
}

function open(options?: LoginOptions): Connection {
  const connection = connect(undefined, env, options);
  onTestFinished(() => connection.close());
  return connection;
}
const ask = async (connection: Connection, timeoutMs?: number) =>
  (await connection.json<{ gitCommit: string }>('/version', { timeoutMs })).gitCommit;
const overWebSocket = async (connection: Connection) =>
  JSON.parse(await text(await connection.websocket('/version', ['v4.channel.k8s.io']))).gitCommit;

const bearer = (token: string) => `authorization: Bearer ${token}`;
const T = bearer('t');
const ISSUED = bearer('issued');
const UNTRUSTED = /its certificate is not trusted/;
const OTHER_NAME = /its certificate is for another name/;
const proxied =
  (scheme: string, proxy: typeof socksProxy, login = 'me:p%40ss@') =>
  async (port: number) => ({
    server: 'https://kube.test',
    'proxy-url': `${scheme}://${login}127.0.0.1:${await listen(proxy(port))}`,
  });
const oidc = (config: object) => ({
  'auth-provider': { name: 'oidc', config: { 'idp-issuer-url': 'https://127.0.0.1:1', 'client-id': 'k', ...config } },
});
const FRESH = idToken('fresh', 3600);

/** Who the server takes the caller for, or our words for a login that both refuse. */
const CASES: [string, string | RegExp, () => Setup][] = [
  ['a root authority', T, () => ({})],
  ['an intermediate authority', T, () => ({ cluster: authority(pki.intermediate) })],
  [
    'an intermediate that the server does not send',
    T,
    () => ({ cluster: authority(pki.intermediate), serves: pki.server }),
  ],
  [
    'an intermediate, when the server sends its root',
    T,
    () => ({ cluster: authority(pki.intermediate), serves: chain(pki.server, pki.intermediate, pki.root) }),
  ],
  ["the server's own certificate as the authority", T, () => ({ cluster: authority(pki.server) })],
  [
    'another intermediate of the same root',
    UNTRUSTED,
    () => ({ cluster: authority(pki.sibling), serves: chain(pki.server, pki.intermediate, pki.root) }),
  ],
  ['an authority that may not sign', UNTRUSTED, () => ({ cluster: authority(pki.server), serves: pki.signedByLeaf })],
  [
    'a certificate that is for clients',
    UNTRUSTED,
    () => ({ cluster: authority(pki.intermediate), serves: pki.forClients }),
  ],
  [
    'a bundle with a broken certificate',
    T,
    () => ({ cluster: authority({ ...pki.root, cert: pki.stranger.cert.replace('\nMII', '\nAAA') }, pki.root) }),
  ],
  [
    'an authority that is not PEM',
    /holds no PEM certificate/,
    () => ({ cluster: { 'certificate-authority-data': data('x') } }),
  ],
  [
    'an authority given twice',
    /both certificate-authority and/,
    () => ({ cluster: { 'certificate-authority': write('ca', pki.root.cert) } }),
  ],
  ['an unknown authority', UNTRUSTED, () => ({ cluster: NO_AUTHORITY })],
  ['SSL_CERT_FILE', T, () => ({ cluster: NO_AUTHORITY, env: { SSL_CERT_FILE: write('ca', pki.root.cert) } })],
  [
    'SSL_CERT_DIR',
    T,
    () => ({
      cluster: NO_AUTHORITY,
      env: { SSL_CERT_DIR: `${folder}/none:${dirname(write('store/any-name', pki.intermediate.cert))}` },
    }),
  ],
  [
    'the system store beside an authority',
    UNTRUSTED,
    () => ({ cluster: authority(pki.stranger), env: { SSL_CERT_FILE: write('ca', pki.root.cert) } }),
  ],
  [
    'insecure-skip-tls-verify: yes',
    T,
    () => ({
      cluster: { ...NO_AUTHORITY, 'insecure-skip-tls-verify': true },
      serves: pki.elsewhere,
      rewrite: (text) => text.replace(':true', ': yes'),
    }),
  ],
  [
    'insecure-skip-tls-verify in quotes',
    /must be true or false/,
    () => ({ cluster: { ...NO_AUTHORITY, 'insecure-skip-tls-verify': 'false' } }),
  ],
  [
    'insecure-skip-tls-verify with an authority',
    /both a certificate-authority and insecure/,
    () => ({ cluster: { 'insecure-skip-tls-verify': true } }),
  ],
  ['a certificate for another name', OTHER_NAME, () => ({ serves: chain(pki.elsewhere, pki.intermediate) })],
  [
    'tls-server-name',
    T,
    () => ({ serves: chain(pki.elsewhere, pki.intermediate), cluster: { 'tls-server-name': 'other.test' } }),
  ],
  [
    'an address as tls-server-name',
    T,
    () => ({ serves: chain(pki.elsewhere, pki.intermediate), cluster: { 'tls-server-name': '192.0.2.1' } }),
  ],
  ['a wrong tls-server-name', OTHER_NAME, () => ({ cluster: { 'tls-server-name': 'other.test' } })],
  [
    'a certificate with only a common name',
    OTHER_NAME,
    () => ({ serves: chain(pki.commonNameOnly, pki.intermediate), cluster: { 'tls-server-name': 'kube.test' } }),
  ],

  [
    'a server with a path',
    `under /k8s/c-1, ${T}`,
    () => ({ at: (port) => ({ server: `https://127.0.0.1:${port}/k8s/c-1/?a=b` }) }),
  ],
  ['a server with no scheme', '', () => ({ serves: null, at: (port) => ({ server: `127.0.0.1:${port}` }) })],
  ['plain HTTP', 'impersonate-user: ci', () => ({ serves: null, user: { token: 't', as: 'ci' } })],
  [
    'an HTTP proxy',
    `CN=alice`,
    () => ({ cluster: authority(pki.intermediate), user: certificate(pki.alice), at: proxied('http', httpProxy) }),
  ],
  [
    'an HTTPS proxy',
    T,
    () => ({ at: proxied('https', (port) => httpProxy(port, chain(pki.server, pki.intermediate))) }),
  ],
  [
    'a SOCKS proxy',
    `CN=alice`,
    () => ({ cluster: authority(pki.intermediate), user: certificate(pki.alice), at: proxied('socks5', socksProxy) }),
  ],
  [
    'an unknown authority behind a proxy',
    UNTRUSTED,
    () => ({ cluster: authority(pki.stranger), at: proxied('http', httpProxy) }),
  ],
  [
    'another name behind a proxy',
    OTHER_NAME,
    () => ({ serves: chain(pki.elsewhere, pki.intermediate), at: proxied('socks5', socksProxy) }),
  ],
  ["a proxy's wrong password", /through the proxy 127.*407/, () => ({ at: proxied('http', httpProxy, 'me:hunter2@') })],
  [
    "a SOCKS proxy's wrong password",
    /through the proxy 127.*Authentication failed/,
    () => ({ at: proxied('socks5', socksProxy, 'me:hunter2@') }),
  ],
  ['a proxy-url with no scheme', /proxy-url must be/, () => ({ cluster: { 'proxy-url': 'me:hunter2@127.0.0.1:1' } })],
  [
    'HTTPS_PROXY',
    T,
    () => ({
      at: async (port) => (
        (env.HTTPS_PROXY = `me:p%40ss@127.0.0.1:${await listen(httpProxy(port))}`),
        { server: 'https://kube.test' }
      ),
    }),
  ],

  ['a byte-order mark', T, () => ({ rewrite: (text) => `\ufeff${text}` })],
  [
    'a merge key, and a second document',
    T,
    () => ({ rewrite: (text) => `${text.replace('{"token":"t"}', '{ <<: { token: t } }')}---\na: b\n` }),
  ],
  [
    'a name used twice in a file',
    /has two users named "u"/,
    () => ({ rewrite: (text) => `${text}- { name: u, user: { token: other } }\n` }),
  ],
  ['a number as the token', /user.token must be text/, () => ({ user: { token: 123 } })],
  ['a token with a line break', /holds a line break/, () => ({ user: { token: 'hunter2\n' } })],
  ['a revoked token', /has expired or was refused/, () => ({ user: { token: 'revoked' } })],
  [
    'a tokenFile before a token',
    bearer('filed'),
    () => (write('.kube/token', 'filed\n'), { user: { token: 't', tokenFile: 'token' } }),
  ],
  ['a token, when its tokenFile is missing', T, () => ({ user: { token: 't', tokenFile: 'absent' } })],
  ['a missing tokenFile', /needs the file .*absent/, () => ({ user: { tokenFile: 'absent' } })],
  ['an empty tokenFile', /tokenFile .* is empty/, () => ({ user: { tokenFile: write('token', '\n') } })],
  [
    'a username and password',
    `authorization: Basic ${btoa('me:p:w')}`,
    () => ({ user: { username: 'me', password: 'p:w' } }),
  ],
  ['a username alone', `authorization: Basic ${btoa('me:')}`, () => ({ user: { username: 'me' } })],
  [
    'a token and a password',
    /both a token and a username/,
    () => ({ user: { token: 't', username: 'me', password: 'hunter2' } }),
  ],
  ['a certificate and a token', `CN=alice, ${T}`, () => ({ user: { ...certificate(pki.alice), token: 't' } })],
  [
    'a certificate and its key in one file',
    'CN=bob',
    () => (
      write('.kube/both', pki.bob.key + pki.bob.cert),
      { user: { 'client-certificate': 'both', 'client-key': 'both' } }
    ),
  ],
  [
    'a certificate without a key',
    /but no client-key/,
    () => ({ user: { 'client-certificate-data': data(pki.alice.cert) } }),
  ],
  [
    "a certificate with another's key",
    /client certificate .* is unusable/,
    () => ({ user: certificate({ ...pki.alice, key: pki.bob.key }) }),
  ],
  [
    'a key where its path belongs',
    /the file that client-key names/,
    () => ({ user: { 'client-certificate-data': data(pki.alice.cert), 'client-key': `hunter2${pki.alice.key}` } }),
  ],
  [
    'impersonation',
    `${T}, impersonate-extra-a%2fb: 1+2, impersonate-group: a+b, impersonate-uid: 7, impersonate-user: zoë`,
    () => ({
      user: { token: 't', as: 'zoë', 'as-uid': '7', 'as-groups': ['a', 'b'], 'as-user-extra': { 'a/b': ['1', '2'] } },
    }),
  ],
  ['groups without a user', /need "as"/, () => ({ user: { token: 't', 'as-groups': ['a'] } })],

  ['a plugin beside the kubeconfig', ISSUED, () => ({ user: plugin(GIVES_TOKEN, { args: null, env: null }) })],
  [
    'a plugin on PATH',
    ISSUED,
    () => ({ user: plugin(GIVES_TOKEN, { command: 'login' }), env: { PATH: `${folder}/.kube/bin` } }),
  ],
  [
    "a plugin that is only on its own env's PATH",
    /"login" .* was not found.* See the wiki\.$/,
    () => ({
      user: plugin(GIVES_TOKEN, {
        command: 'login',
        installHint: 'See\nthe wiki.',
        env: [{ name: 'PATH', value: `${folder}/.kube/bin` }],
      }),
      env: { PATH: folder },
    }),
  ],
  [
    "a plugin's args and env",
    bearer('a b-$x-own-kept'),
    () => ({
      user: plugin(echoing('$1-$2-$A-$B'), { args: ['a b', '$x'], env: [{ name: 'A', value: 'own' }] }),
      env: { A: 'outer', B: 'kept' },
    }),
  ],
  ['a number among its args', /exec.args\[0\] must be text/, () => ({ user: plugin(GIVES_TOKEN, { args: [8000] }) })],
  [
    'a plugin that reads its input',
    bearer('closed'),
    () => ({ user: plugin(`read -r line || line=closed\n${echoing('$line')}`) }),
  ],
  [
    "a plugin's certificate",
    'CN=bob',
    () => ({ user: plugin(answer({ clientCertificateData: pki.bob.cert, clientKeyData: pki.bob.key })) }),
  ],
  [
    "a plugin's certificate without a key",
    /only one of a certificate and its key/,
    () => ({ user: plugin(answer({ token: 'hunter2', clientCertificateData: pki.bob.cert })) }),
  ],
  ['a token before a plugin', T, () => ({ user: { ...plugin('exit 1'), token: 't' } })],
  [
    'a certificate before a plugin',
    'CN=alice',
    () => ({ user: { ...plugin(GIVES_TOKEN), ...certificate(pki.alice) } }),
  ],
  [
    'v1beta1 without interactiveMode',
    ISSUED,
    () => ({ user: plugin(answer({ token: 'issued' }, BETA), { apiVersion: BETA, interactiveMode: undefined }) }),
  ],
  [
    'v1 without interactiveMode',
    /interactiveMode must be/,
    () => ({ user: plugin(GIVES_TOKEN, { interactiveMode: undefined }) }),
  ],
  ['interactiveMode: Always', /needs a terminal/, () => ({ user: plugin(GIVES_TOKEN, { interactiveMode: 'Always' }) })],
  ['v1alpha1', /exec.apiVersion must be/, () => ({ user: plugin(GIVES_TOKEN, { apiVersion: `${V1}alpha1` }) })],
  ['an answer in another version', /did not answer in/, () => ({ user: plugin(answer({ token: 'hunter2' }, BETA)) })],
  [
    'an answer in YAML, with no kind',
    ISSUED,
    () => ({ user: plugin(`echo "apiVersion: ${V1}\nstatus: { token: issued }"`) }),
  ],
  ['an answer that is a bare token', /failed: it gave no credential\./, () => ({ user: plugin('echo hunter2') })],
  ['an answer with an empty status', /failed: it gave no credential\./, () => ({ user: plugin(answer({})) })],
  [
    'an expiry in the past',
    ISSUED,
    () => ({ user: plugin(answer({ token: 'issued', expirationTimestamp: '2001-01-01T00:00:00+02:00' })) }),
  ],
  [
    'an expiry that is no time',
    /is not a time/,
    () => ({ user: plugin(answer({ token: 'hunter2', expirationTimestamp: '2001-01-01' })) }),
  ],
  [
    'a plugin that fails',
    /failed: session expired\. Log in again/,
    () => ({ user: plugin(`echo hunter2; printf '\\033[31msession expired.\\033[0m\\n' >&2; exit 1`) }),
  ],
  [
    'a plugin that prints a token as it fails',
    /failed: got \(a token\)\. Log/,
    () => ({ user: plugin('echo got eyJhbGciOiJub25lIn0.e30.hunter2 >&2; exit 1') }),
  ],
  ['a plugin that fails silently', /it ended with code 3/, () => ({ user: plugin(`${GIVES_TOKEN}; exit 3`) })],
  [
    'an older kuberc',
    ISSUED,
    () => (
      write('.kube/kuberc', 'apiVersion: kubectl.config.k8s.io/v1alpha1\nkind: Preference\n'),
      { user: plugin(GIVES_TOKEN) }
    ),
  ],

  ['oidc with a valid id-token', bearer(FRESH), () => ({ user: oidc({ 'id-token': FRESH }) })],
  [
    'oidc with no refresh-token',
    /auth-provider: oidc.* no refresh-token/,
    () => ({ user: oidc({ 'id-token': idToken('hunter2', -1) }) }),
  ],
  [
    'oidc with no client-id',
    /oidc has no client-id/,
    () => ({ user: oidc({ 'id-token': FRESH, 'client-id': undefined }) }),
  ],
  [
    'oidc and a plugin',
    /both exec and auth-provider/,
    () => ({ user: { ...oidc({ 'id-token': FRESH }), ...plugin(GIVES_TOKEN) } }),
  ],
  [
    'auth-provider: gcp',
    /gcp for the plugin gke-gcloud-auth-plugin/,
    () => ({ user: { 'auth-provider': { name: 'gcp', config: { 'access-token': 'hunter2' } } } }),
  ],
  ['auth-provider: azure', /azure for the plugin kubelogin/, () => ({ user: { 'auth-provider': { name: 'azure' } } })],
  [
    'an unknown auth-provider',
    /no auth-provider "openstack"/,
    () => ({ user: { 'auth-provider': { name: 'openstack' } } }),
  ],
];

describe.skipIf(!toolsFor('logins beside kubectl', checkCluster))('logins', () => {
  beforeAll(async () => {
    await run('bash', ['test/cluster/test-cluster', 'install']);
    const scratch = mkdtempSync(join(tmpdir(), 'headroom-pki-'));
    pki = makeCertificates(scratch);
    rmSync(scratch, { recursive: true });
  }, 600_000);
  beforeEach(() => {
    folder = temporaryFolder();
    env = { HOME: folder, PATH: [dirname(KUBECTL), process.env.PATH].join(delimiter) };
  });

  it.each(CASES)('agree with kubectl on %s', async (_, expected, setup) => {
    await prepare(setup());
    const ways = { kubectl, call: async () => ask(open()), websocket: async () => overWebSocket(open()) };
    for (const [name, way] of Object.entries(ways)) {
      if (typeof expected === 'string') expect(await way(), name).toBe(expected);
      else if (way === kubectl) await expect(way(), name).rejects.toMatchObject({ code: 1 });
      else {
        const { message } = await way().then(
          () => ({ message: 'accepted' }),
          (error: Error) => error,
        );
        expect(message, name).toMatch(expected);
        expect(message, name).not.toContain('hunter2');
      }
    }
  });

  it.each([true, false])(
    'tell a plugin what kubectl tells it, with provideClusterInfo: %s',
    async (provideClusterInfo) => {
      const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'a' } }];
      const cluster = {
        ...NO_AUTHORITY,
        'certificate-authority': write('ca', pki.root.cert),
        'tls-server-name': 'kube.test',
        'disable-compression': true,
        extensions,
      };
      await prepare({ cluster, user: plugin(GIVES_TOKEN, { provideClusterInfo }), at: proxied('http', httpProxy) });
      await kubectl();
      await ask(open());
      const [theirs, ours] = calls().map((line) => JSON.parse(line));
      expect(ours).toEqual(theirs);
      expect('cluster' in ours.spec).toBe(provideClusterInfo);
    },
  );

  it("keep a plugin's credential until it expires, and then present the new certificate", async () => {
    const gives = ({ cert, key }: Pair, expirationTimestamp: string) =>
      plugin(answer({ clientCertificateData: cert, clientKeyData: key, expirationTimestamp }));
    await prepare({ user: gives(pki.alice, '2001-01-01T00:00:00Z') });
    const connection = open();
    expect(await ask(connection)).toBe('CN=alice');
    gives(pki.bob, '2999-01-01T00:00:00Z');
    expect([await overWebSocket(connection), await ask(connection)]).toEqual(['CN=bob', 'CN=bob']);
    expect(calls()).toHaveLength(2);
  });

  it('do not wait for a browser that a plugin left running', async () => {
    await prepare({ user: plugin(`while [ -e calls ]; do sleep 0.1; done >/dev/null &\n${GIVES_TOKEN}`) });
    expect(await ask(open())).toBe(ISSUED);
  });

  it('log in again when a WebSocket is refused', async () => {
    await prepare({ user: plugin(`[ -e used ] && word=issued || word=revoked; touch used\n${echoing('$word')}`) });
    expect(await overWebSocket(open())).toBe(ISSUED);
  });

  it.each([
    ['DenyAll', undefined, false],
    ['Allowlist', 'sh', false],
    ['Allowlist', 'login', true],
  ])('follow the kuberc policy %s of %s', async (credentialPluginPolicy, name, runs) => {
    const credentialPluginAllowlist = name && [{ name }];
    write('.kube/kuberc', {
      apiVersion: 'kubectl.config.k8s.io/v1beta1',
      kind: 'Preference',
      credentialPluginPolicy,
      credentialPluginAllowlist,
    });
    await prepare({ user: plugin(GIVES_TOKEN), env: { PATH: `${folder}/.kube/bin:/bin` } });
    expect(await ask(open()).catch(String)).toMatch(runs ? ISSUED : /not allowed by the credentialPluginPolicy/);
    expect(calls()).toHaveLength(Number(runs));
  });

  it("use a pod's service account only when there is no kubeconfig", async () => {
    const account = dirname(write('account/token', 't'));
    write('account/namespace', 'ci\n');
    const inPod = { ...env, KUBERNETES_SERVICE_HOST: '::1', KUBERNETES_SERVICE_PORT: '6443' };
    expect(findContext(readKubeconfig(inPod, account))).toEqual({
      name: 'in-cluster',
      namespace: 'ci',
      cluster: { server: 'https://[::1]:6443', 'certificate-authority': 'ca.crt', folder: account },
      user: { tokenFile: 'token', folder: account },
    });
    expect(() => readKubeconfig(env, account)).toThrow('No kubeconfig');
    await prepare({});
    expect(readKubeconfig(inPod, account).current).toBe('c');
  });

  describe('that wait for a person', () => {
    const PROMPT = 'Enter the code ABCD-1234: ';
    async function waiting(options?: LoginOptions, before = '') {
      const script = `${before}\necho $$ >pid\nprintf '${PROMPT}' >&2\nuntil [ -e approved ] || [ ! -e pid ]; do sleep 0.05; done`;
      await prepare({ user: plugin(`${script}\n${GIVES_TOKEN}`) });
      const logins: (Login & { said: string; over?: true })[] = [];
      const onLogin = async (login: Login) => {
        const seen: (typeof logins)[number] = { ...login, said: '' };
        logins.push(seen);
        for await (const part of login.output) seen.said += part;
        seen.over = true;
      };
      const prompted = () => expect.poll(() => logins.at(-1)?.said, { timeout: 20_000 }).toBe(PROMPT);
      return { connection: open({ onLogin, ...options }), logins, prompted };
    }
    const hasEnded = () =>
      expect.poll(() => existsSync(`/proc/${read('pid').trim()}`), { timeout: 20_000 }).toBe(false);

    it("show the prompt as it comes, once for many calls, and outlast the calls' own limit", async () => {
      const { connection, logins, prompted } = await waiting();
      const answers = Promise.all([...Array.from({ length: 8 }, () => ask(connection, 2000)), overWebSocket(open())]);
      await prompted();
      await sleep(2200);
      write('approved', '');
      expect(await answers).toEqual(Array(9).fill(ISSUED));
      expect(logins).toMatchObject([{ context: 'c', program: './bin/login', over: true }]);
    });

    it('go on for the others when one call gives up', async () => {
      const { connection, logins, prompted } = await waiting();
      const leave = new AbortController();
      const [left, stayed] = [connection.json('/version', { signal: leave.signal }), ask(connection)];
      await prompted();
      leave.abort(new Error('left'));
      await expect(left).rejects.toThrow('left');
      write('approved', '');
      expect([await stayed, logins.length]).toEqual([ISSUED, 1]);
    });

    it('end on Cancel, even a program that ignores it, and start again only when the user acts', async () => {
      const { connection, logins, prompted } = await waiting({}, 'trap "" TERM');
      const first = ask(connection);
      await prompted();
      logins[0]!.cancel();
      await expect(first).rejects.toThrow('The login for context "c" was cancelled.');
      await hasEnded();
      write('approved', '');
      await expect(ask(connection)).rejects.toThrow('was cancelled');
      connection.logInAgain();
      expect([await ask(connection), logins.length]).toEqual([ISSUED, 2]);
    });

    it('end at their own limit', async () => {
      const { connection } = await waiting({ loginTimeoutMs: 1000 });
      await expect(ask(connection)).rejects.toThrow('was not finished in 1s');
      await hasEnded();
    });

    it('start again only when the user acts, if the program gave up waiting', async () => {
      const givesUp = '[ -e approved ] || { sleep 2.1; echo no answer >&2; exit 1; }';
      const { connection, logins } = await waiting({ loginTimeoutMs: 8000 }, givesUp);
      await expect(ask(connection)).rejects.toThrow('no answer');
      write('approved', '');
      await expect(ask(connection)).rejects.toThrow('no answer');
      connection.logInAgain();
      expect([await ask(connection), logins.length]).toEqual([ISSUED, 2]);
    });

    it('end with the connection', async () => {
      const { connection, prompted } = await waiting();
      const call = ask(connection);
      await prompted();
      connection.close();
      await expect(call).rejects.toThrow();
      await hasEnded();
    });
  });

  describe('with auth-provider: oidc', () => {
    async function expired(refreshToken = 'refresh-0') {
      const { server, refreshes } = identityProvider(chain(pki.server, pki.intermediate));
      const user = oidc({
        'idp-issuer-url': `https://127.0.0.1:${await listen(server)}`,
        'idp-certificate-authority-data': data(pki.root.cert),
        'id-token': idToken('old', 5),
        'refresh-token': refreshToken,
      });
      await prepare({ user });
      return refreshes;
    }
    const expireAgain = () =>
      write('.kube/config', read('.kube/config').replace(/id-token: .*/, `id-token: ${idToken('old', -1)}`));

    it('refresh once for all connections, and leave kubectl able to refresh after that', async () => {
      const refreshes = await expired();
      const connection = open();
      const [caller, ...others] = await Promise.all([ask(connection), ask(open()), overWebSocket(connection)]);
      expect(caller).toMatch(/\.id-1$/);
      expect([...others, await kubectl(), refreshes()]).toEqual([caller, caller, caller, 1]);
      expireAgain();
      expect(await kubectl()).toMatch(/\.id-2$/);
    });

    it('are refused by name without kubectl, and then take up the token that it got', async () => {
      const refreshes = await expired();
      env.PATH = folder;
      const connection = open();
      await expect(ask(connection)).rejects.toThrow(/auth-provider: oidc.* Run any kubectl command/);
      expect(refreshes()).toBe(0);
      const caller = await kubectl();
      expect(await ask(connection)).toBe(caller);
    });

    it('say why the provider refused, without the token', async () => {
      await expired('hunter2');
      await expect(kubectl()).rejects.toThrow('invalid_grant');
      await expect(ask(open())).rejects.toThrow(/^(?!.*hunter2).*"kubectl".* failed: .*invalid_grant/);
    });
  });
});
