import { spell } from '../runs/words';

export const count = (amount: number, noun: string): string => `${amount} ${noun}${amount === 1 ? '' : 's'}`;

/** In whole seconds, and past ten minutes in whole minutes. */
export const span = (seconds: number): string => spell(seconds > 600 ? Math.round(seconds / 60) * 60 : seconds);

export const fullName = ({ namespace, name }: { namespace?: string; name: string }): string => `${namespace}/${name}`;
