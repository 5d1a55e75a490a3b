import { defineConfig } from 'vitest/config';

function printRetry(test) {
  const errors = test.diagnostic()?.retryCount ? test.result().errors : undefined;
  if (errors) console.log(`Retried ${test.fullName}, after: ${errors[0]?.message}`);
}

export default defineConfig({
  test: {
    include: ['test/editor/ui/*.test.ts'],
    // Each file runs a whole editor and a browser.
    fileParallelism: false,
    isolate: false,
    retry: process.env.CI ? 1 : 0,
    reporters: ['default', { onTestCaseResult: printRetry }],
    testTimeout: 120_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 30_000, interval: 100 } },
  },
});
