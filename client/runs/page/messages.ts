/** What the page may ask for. The extension knows where each leads. */
export type Link = 'file' | 'log' | 'pod' | 'timeline' | 'refresh';
