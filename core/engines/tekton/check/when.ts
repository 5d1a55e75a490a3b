import { allWritten, lacks, mappingsAt, type Mapping } from '../../../yaml';
import { choiceAt, needs, refuseBoth, type Checker } from './fields';

/** The guards of a step or a pipeline task. */
export function checkWhen(checker: Checker, owner: Mapping): void {
  for (const guard of mappingsAt(owner, 'when')) {
    refuseBoth(checker, guard, [allWritten(guard, 'cel')[0], allWritten(guard, 'input', 'operator', 'values')[0]]);
    if (!lacks(guard, 'cel')) continue;
    choiceAt(checker, guard, 'operator', ['in', 'notin']);
    for (const key of ['operator', 'values']) needs(checker, guard, 'This condition', key);
  }
}
