import type { KubeObject } from '../../core/base';
import type { Selection } from './api';
import type { Connection } from './connection';
import { ClusterError } from './errors';
import { fullName } from './resources';
import { watch } from './watch';

/** One watched collection. */
export class Informer<T extends KubeObject> {
  /** By `fullName`. Undefined until it has been listed. */
  items?: Map<string, T>;
  fault?: ClusterError;
  private readonly stop = new AbortController();

  constructor(connection: Connection, selection: Selection, changed?: () => void, keep = (item: T): T => item) {
    void watch<T>(connection, selection, this.stop.signal, (event) => {
      this.fault = event.type === 'stale' ? event.error : undefined;
      if (event.type === 'listed')
        this.items = new Map(event.items.map((item) => [fullName(item.metadata), keep(item)]));
      if (event.type === 'changed') this.items?.set(fullName(event.item.metadata), keep(event.item));
      if (event.type === 'deleted') this.items?.delete(fullName(event.item.metadata));
      changed?.();
    });
  }

  close(): void {
    this.stop.abort();
  }
}
