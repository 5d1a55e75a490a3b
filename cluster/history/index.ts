export * from './format';
export * from './load';
