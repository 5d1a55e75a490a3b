export type { ArgoResource } from './model';
export { planArgo } from './plan';
export { readArgo } from './read';
