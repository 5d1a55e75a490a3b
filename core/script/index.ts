export * from './heaps';
export * from './launch';
export * from './parts';
export { NO_SCRIPT, readArguments, readScript, type ParseShell, type Script } from './read';
export { bearsOnHeap } from './runtimes';
export * from './taints';
export * from './syntax';
