export type { TektonResource } from './model';
export { planTekton } from './plan';
export { readTekton } from './read';
