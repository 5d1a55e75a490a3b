export * from './format-stop';
export * from './lookup';
export * from './run';
export * from './stop';
export * from './store';
export * from './usage';
export * from './usage-cache';
export * from './watched';
