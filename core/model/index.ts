export * from './field';
export * from './finding';
export * from './graph';
export * from './resource';
export * from './settings';
export * from './versions';
export * from './words';
