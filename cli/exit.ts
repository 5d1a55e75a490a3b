export const EXIT = { clean: 0, findings: 1, usage: 2, failure: 3, interrupted: 130, brokenPipe: 141 };

/** Bad arguments or configuration. The message says what to change. */
export class UsageError extends Error {}
