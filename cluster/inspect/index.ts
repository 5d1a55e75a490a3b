export * from './background';
export * from './cgroup';
export * from './evidence';
export * from './explain';
export * from './inspector';
export * from './reading';
export * from './result';
export * from './sampler';
