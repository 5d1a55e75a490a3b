import { expect, it } from 'vitest';
import { formatElapsed, formatSeconds } from '../../core/base';

it.each([
  [0.25, '250ms', '0s'],
  [59.6, '1m', '1m'],
  [599, '9m59s', '9m59s'],
  [5430, '1h30m30s', '1h30m'],
  [-3, '0s', '0s'],
])('gives %d s as %s, and on a running clock as %s', (seconds, exact, elapsed) => {
  expect([formatSeconds(seconds), formatElapsed(seconds)]).toEqual([exact, elapsed]);
});
