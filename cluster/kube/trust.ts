// Which servers to believe, by the rules of Go's programs.
import { readdirSync, readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { delimiter, join } from 'node:path';
import tls, { type ConnectionOptions } from 'node:tls';
import type { Environment } from './system';

const BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/pki/tls/cacert.pem',
  '/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem',
  '/etc/ssl/cert.pem',
];
const FOLDERS = ['/etc/ssl/certs', '/etc/pki/tls/certs'];

/** The base64 of each certificate in PEM text. */
export const certificatesIn = (pem: string): string[] =>
  [...pem.matchAll(/-----BEGIN CERTIFICATE-----([^-]+)-----END/g)].map(([, body]) => body!.replace(/\s/g, ''));

function orNone<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch {
    return [];
  }
}

/** Node goes by a list of its own, which lacks whatever a company has added to the machine. */
function systemAuthorities(env: Environment): string[] {
  const inFile = (file = ''): string[] => orNone(() => certificatesIn(readFileSync(file, 'latin1')));
  const inFolder = (folder: string): string[] =>
    orNone(() => readdirSync(folder)).flatMap((name) => inFile(join(folder, name)));
  const keepsFiles = process.platform !== 'win32' && process.platform !== 'darwin';
  const bundles = env.SSL_CERT_FILE ? [env.SSL_CERT_FILE] : keepsFiles ? BUNDLES : [];
  const folders = env.SSL_CERT_DIR ? env.SSL_CERT_DIR.split(delimiter) : keepsFiles ? FOLDERS : [];
  const filed = [
    ...(bundles.map((file) => inFile(file)).find(({ length }) => length) ?? []),
    ...folders.flatMap(inFolder),
  ];
  // The stores of Windows and macOS can be read from Node 22.15, and may leave out the public authorities.
  const { getCACertificates } = tls as { getCACertificates?: (store: 'system') => string[] };
  const stored = keepsFiles ? [] : [...tls.rootCertificates, ...orNone(() => getCACertificates?.('system') ?? [])];
  return [...new Set([...filed, ...stored.flatMap(certificatesIn), ...inFile(env.NODE_EXTRA_CA_CERTS)])];
}

/** OpenSSL's mark after a certificate for "trusted to vouch for servers". */
const FOR_SERVERS = Buffer.from('300c300a06082b06010505070301', 'hex');

/** Go ends a chain at any certificate that it was given. Node wants a root, and has a switch for that only from 20.18. */
function anchor(certificate: string): string {
  const marked = Buffer.concat([Buffer.from(certificate, 'base64'), FOR_SERVERS]).toString('base64');
  return `-----BEGIN TRUSTED CERTIFICATE-----\n${marked.replace(/.{1,64}/g, '$&\n')}-----END TRUSTED CERTIFICATE-----\n`;
}

export interface Trust {
  /** In PEM. Without it, the system's authorities count. */
  authority?: string;
  insecure: boolean;
  serverName?: string;
}

export function tlsOptions({ authority, insecure, serverName }: Trust, env: Environment): ConnectionOptions {
  return {
    ca: insecure ? undefined : (authority ? certificatesIn(authority) : systemAuthorities(env)).map(anchor),
    allowPartialTrustChain: true,
    // Said outright, or NODE_TLS_REJECT_UNAUTHORIZED would decide.
    rejectUnauthorized: !insecure,
    servername: serverName && !isIP(serverName) ? serverName : undefined,
    // Only the alternative names count, and never the common name.
    checkServerIdentity: (host, certificate) =>
      tls.checkServerIdentity(serverName || host, { ...certificate, subject: { ...certificate.subject, CN: '' } }),
  };
}
