export * from './arguments';
export * from './editor';
export * from './notify';
export * from './progress';
export * from './text';
export * from './webview';
export * from './walkthrough';
