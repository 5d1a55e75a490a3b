export * from './amount';
export * from './derive';
export * from './graph';
export * from './observed';
export * from './placement';
export * from './retry';
export * from './work';
