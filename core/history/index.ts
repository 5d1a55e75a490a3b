/** Past runs: what is kept of them, which files they belong to, and what they say. */
export * from './file';
export * from './objects';
export * from './observer';
export * from './samples';
export { merge, MOST_SAMPLES, runsIn, type Series } from './series';
export * from './usage';
export { wantedPlanOf } from './wanted';
