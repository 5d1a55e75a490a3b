import type { Feature } from './feature';

/** The Nodes view, and the commands that drain, cordon and taint. */
export const registerNodes: Feature = () => undefined;
