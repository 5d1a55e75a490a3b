export * from './deadlines';
export * from './explain';
export * from './outcome';
export * from './retry';
export * from './state';
export * from './stop';
export * from './work';
