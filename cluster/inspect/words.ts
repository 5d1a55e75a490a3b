import { enumerate, spell } from '../runs/words';

const UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
const rounded = (value: number): string => String(Number(value.toFixed(value < 100 ? 1 : 0)));

export function bytes(value: number): string {
  const power = Math.min(UNITS.length - 1, Math.floor(Math.log2(Math.max(value, 1)) / 10));
  return `${rounded(value / 1024 ** power)} ${UNITS[power]}`;
}

/** As a manifest would write it: `250m`, `1.5`. */
export const cores = (value: number): string =>
  value < 0.9995 ? `${Math.round(value * 1000)}m` : String(Number(value.toFixed(2)));

export const percent = (ratio: number): string => `${Math.round(ratio * 100)}%`;

/** Seconds are dropped from an hour on. */
export const span = (ms: number): string => spell((ms < 3_600_000 ? ms : ms - (ms % 60_000)) / 1000);

export const count = (amount: number, one: string, many = `${one}s`): string =>
  `${amount} ${amount === 1 ? one : many}`;

export const quoted = (names: string[]): string => enumerate(names.map((name) => `\`${name}\``));
