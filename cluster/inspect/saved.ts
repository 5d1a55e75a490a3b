import type { Pod } from '../../core/base';
import type { Run } from '../runs';
import { situationOf } from './evidence';
import type { Finding } from './finding';
import { judge } from './verdicts';

/** The verdicts that a pod's status alone supports. Nothing is asked of its node. */
export const findingsOfPod = (pod: Pod, run: Run, now: number): Finding[] =>
  judge(situationOf({ pod, run, now, containers: new Map() })).filter(({ routine }) => !routine);
