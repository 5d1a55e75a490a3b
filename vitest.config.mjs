import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/own-cache.ts',
    exclude: ['test/editor/**', 'test/engines/**'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
