export * from './choose';
export * from './parameters';
export * from './submit';
export * from './workspaces';
