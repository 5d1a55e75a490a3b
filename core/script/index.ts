export * from './parts';
export * from './read';
export * from './taints';
