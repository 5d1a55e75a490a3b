import { expect, it } from 'vitest';
import { inspectionView } from '../../../cluster/inspect/view';
import { recording } from '../../support/recordings';
import { inspect } from './support';

it('does not give the exit code of a Tekton step that was skipped', () => {
  const pod = recording('tekton', 'oom-then-step-v1.15.0')
    .final()
    .find(({ kind }) => kind === 'Pod');
  expect(inspectionView(inspect(pod)).containers.filter(({ name }) => name.startsWith('step-'))).toMatchObject([
    { name: 'step-hog', state: 'exited with code 255 (OOMKilled)' },
    { name: 'step-report', state: 'skipped, because an earlier step failed' },
  ]);
});
