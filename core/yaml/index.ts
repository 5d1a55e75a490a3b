export type { Duplicate } from './convert';
export * from './edit';
export { MAX_FILE_BYTES } from './limits';
export * from './lines';
export * from './node';
export * from './read';
export { isTrue, locator } from './scalar';
export { nodeOfJson, skimYaml } from './skim';
export * from './plain';
