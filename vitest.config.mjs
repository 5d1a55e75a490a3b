import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/own-cache.ts',
    exclude: ['test/editor/**', 'test/engines/**'],
    // Many tests wait for a cluster, so two cores have room for two files.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    isolate: false,
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
