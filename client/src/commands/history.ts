import type { Feature } from './feature';

/** Loads the times of past runs. */
export const registerHistory: Feature = () => undefined;
