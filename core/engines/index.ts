/** The engines, and the questions that are put to whichever one an object belongs to. */
export * from './compare';
export * from './engine';
export * from './executor';
export * from './metadata';
export * from './objects';
export * from './pods';
export * from './registry';
export * from './resolved';
export * from './runs';
export * from './submitter';
