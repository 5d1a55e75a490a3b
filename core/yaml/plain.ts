import { load } from 'js-yaml';
import type { Json } from '../base';

/** For YAML inside a string from a cluster, where positions mean nothing. Throws if it does not parse. */
export const parsePlain = (text: string): Json => load(text) as Json;
