export * from './format-stop';
export * from './lookup';
export * from './run';
export * from './stop';
export * from './store';
export * from './watched';
