import { load } from 'js-yaml';

/** For YAML inside a string from a cluster, where positions mean nothing. Throws if it does not parse. */
export const parsePlain = (text: string): unknown => load(text);
