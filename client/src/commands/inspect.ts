import type { Feature } from './feature';

/** Pod inspection, and the verdicts for watched runs. */
export const registerInspect: Feature = () => undefined;
