export * from './answers';
export * from './choose';
export * from './format';
export * from './parameters';
export * from './submit';
export * from './workspaces';
