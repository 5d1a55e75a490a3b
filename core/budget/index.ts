export * from './amount';
export * from './container';
export * from './derive';
export * from './graph';
export * from './observed';
export * from './placement';
export * from './retry';
export * from './work';
