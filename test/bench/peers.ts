// The tools that Headroom is compared with, installed on first use.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';

const PACKAGES = ['@ibm/tekton-lint@1.1.0', 'yaml-language-server@1.25'];

export const peers = resolve('out/peers');
if (!existsSync(join(peers, 'node_modules'))) {
  mkdirSync(peers, { recursive: true });
  execFileSync('npm', ['install', '--prefix', peers, '--ignore-scripts', '--silent', ...PACKAGES], {
    stdio: 'inherit',
  });
}
