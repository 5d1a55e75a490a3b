import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/{core,cluster}/**/*.test.ts'],
    globalSetup: 'test/support/own-cache.ts',
    // Skips whatever needs a cluster or a download: see `toolsFor`.
    env: { HEADROOM_UNIT_TESTS: 'true' },
    isolate: false,
    testTimeout: 60_000,
  },
});
