import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/engines/**/*.test.ts'],
    globalSetup: 'test/support/own-cache.ts',
    testTimeout: 300_000,
    maxConcurrency: 5,
    fileParallelism: false,
  },
});
