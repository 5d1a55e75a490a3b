export type * from '../../../cluster/inspect/page';

export type Action = 'ready' | 'copy' | 'exec';
