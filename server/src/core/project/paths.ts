/** The host gives every path with forward slashes. */

export const folderOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf('/')));

export function join(folder: string, relative: string): string {
  const segments = folder.split('/');
  for (const segment of relative.split('/')) {
    if (segment === '..') segments.pop();
    else if (segment && segment !== '.') segments.push(segment);
  }
  return segments.join('/');
}

/** Higher is nearer: the same file, then the most folders in common, and the same folder before one below it. */
export function nearness(from: string, to: string): number {
  if (from === to) return Infinity;
  const [a, b] = [folderOf(from).split('/'), folderOf(to).split('/')];
  const common = a.findIndex((segment, index) => segment !== b[index]);
  return common < 0 ? 2 * a.length + Number(a.length === b.length) : 2 * common;
}
