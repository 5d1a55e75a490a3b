import { existsSync } from 'node:fs';
import { chromium, type Browser } from 'playwright-core';
import { findOnPath, Unavailable } from '../../support/tools';

const macChrome = '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome';

export function findChromium(): string {
  const path = process.env.HEADROOM_CHROMIUM || findOnPath('chromium', 'chromium-browser', 'google-chrome');
  if (path) return path;
  if (existsSync(macChrome)) return macChrome;
  throw new Unavailable('Chromium is not on PATH, and HEADROOM_CHROMIUM does not name it.');
}

/** A headless browser that can reach nothing but the loopback address. */
export function launchBrowser(): Promise<Browser> {
  return chromium.launch({
    executablePath: findChromium(),
    args: [
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-gpu',
      '--disable-quic',
      '--disable-sync',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
      '--no-first-run',
    ],
  });
}
