import type { Button } from '../../../cluster/drain/page';

export type * from '../../../cluster/drain/page';

export type FromPage = 'ready' | Button;
