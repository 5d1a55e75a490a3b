// Vitest's global set-up: no test, and nothing that one starts, may touch the user's own cache.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export default function setup(): () => void {
  const folder = (process.env.HEADROOM_CACHE_DIR = mkdtempSync(join(tmpdir(), 'headroom-cache-')));
  return () => rmSync(folder, { recursive: true, force: true });
}
