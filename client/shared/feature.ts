import type { Session } from './session';

/** Registers commands and views. It runs when any cluster code is first used, and so must contact nothing. */
export type Feature = (session: Session) => void;
