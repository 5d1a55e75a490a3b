export { sourcesOf, type Analysis, type Budget, type Claim, type Link } from './analysis';
export type { Host, Project } from './api';
export type { Document } from './document';
export * from './project';
export type { Repository } from './resolve';
export { CONFIG_FILE, readConfig, readSetting, type Config, type ConfigError } from './config';
