import { formatList, number, plural } from '../../core/base';
import type { Measured } from './load';

export const countOf = ({ runs }: Measured): number => [...runs.values()].reduce((sum, count) => sum + count, 0);

/** "6 finished runs in namespace ci", or "9 finished runs (6 in ci and 3 in dev)". */
export function formatFound(past: Measured): string {
  const places = [...past.runs].filter(([namespace]) => namespace).sort(([, a], [, b]) => b - a);
  const each = places.map(([namespace, count]) => `${number(count)} in ${namespace}`);
  const where = places.length > 1 ? ` (${formatList(each)})` : places[0] ? ` in namespace ${places[0][0]}` : '';
  return plural(countOf(past), 'finished run') + where;
}

export function formatScraped({ scraped, pods }: Measured): string | undefined {
  if (scraped === undefined || !pods.size) return undefined;
  const rest = scraped < pods.size ? ' The others ended between two scrapes, or are past its retention.' : '';
  return scraped
    ? `Prometheus had figures for ${number(scraped)} of ${plural(pods.size, 'pod')}. A sampled peak can miss a spike.${rest}`
    : `Prometheus had no figures for the ${plural(pods.size, 'pod')}. Does it scrape this cluster's cAdvisor, and keep that long?`;
}
