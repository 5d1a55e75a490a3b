/** The host gives every path with forward slashes. */

export const folderOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf('/')));

export function join(folder: string, relative: string): string {
  const segments = folder.replace(/\/$/, '').split('/');
  // Nothing is above `/`, `c:/` or `//host/share`.
  const root = folder.startsWith('//') ? 4 : Number(/^(\/|[a-z]:|$)/i.test(folder));
  for (const segment of relative.split('/')) {
    if (segment === '..') segments.length = Math.max(root, segments.length - 1);
    else if (segment && segment !== '.') segments.push(segment);
  }
  return segments.join('/');
}

/** Higher is nearer: the same file, then the most folders in common, and a file in the last of those before one below it. */
export function nearness(from: string, to: string): number {
  if (from === to) return Infinity;
  let lastCommonSlash = 0;
  for (let index = 0; index < from.length && from[index] === to[index]; index++)
    if (from[index] === '/') lastCommonSlash = index;
  return 2 * lastCommonSlash + Number(!to.includes('/', lastCommonSlash + 1));
}
