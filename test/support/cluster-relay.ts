// A TCP relay in front of the API server, so that a test can count connections and cut them.
import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

export interface Relay {
  /** For `TestCluster.through`. */
  server: string;
  /** How many connections have been made, and how many are open. */
  counts(): { made: number; open: number };
  /** Cuts every connection, and each new one until `restore`. */
  cut(): void;
  restore(): void;
  close(): void;
}

export async function startRelay(port: number): Promise<Relay> {
  const clients = new Set<Socket>();
  let [made, down] = [0, false];
  const server = createServer({ noDelay: true }, (client) => {
    if (down) return void client.destroy();
    made++;
    clients.add(client);
    const upstream = connect({ port, host: '127.0.0.1', noDelay: true });
    client.pipe(upstream).pipe(client);
    upstream.on('error', () => client.destroy());
    client.on('error', () => undefined);
    client.on('close', () => {
      clients.delete(client);
      upstream.destroy();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const cut = (): void => {
    down = true;
    clients.forEach((client) => client.destroy());
  };
  return {
    server: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
    counts: () => ({ made, open: clients.size }),
    cut,
    restore: () => (down = false),
    close: () => {
      cut();
      server.close();
    },
  };
}
