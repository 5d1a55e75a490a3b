import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/editor/**', 'test/engines/**'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Real kubelets keep their own time. The report names each test that needed its second try.
    retry: process.env.CI ? 1 : 0,
  },
});
