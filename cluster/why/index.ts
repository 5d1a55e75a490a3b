export * from './choose';
export * from './report';
export * from './source';
