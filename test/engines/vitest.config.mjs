import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: { include: ['test/engines/**/*.test.ts'], testTimeout: 300_000, maxConcurrency: 5, fileParallelism: false },
});
