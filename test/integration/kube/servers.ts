// Local servers that stand in for an API server, and kubeconfigs that point at them.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo, Server, Socket } from 'node:net';
import { scratchDir, stoppable } from '../../../dev/rig/lifetime.js';

/** Listens on loopback until the run ends, and returns the port. */
export async function listen(server: Server): Promise<number> {
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  stoppable(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return (server.address() as AddressInfo).port;
}

/** Returns the server's URL. */
export async function serve(answer: RequestListener): Promise<string> {
  return `http://127.0.0.1:${await listen(createServer(answer))}`;
}

/** Returns the file's path. */
export function kubeconfigFile(cluster: object, user: object = {}, directory = scratchDir('kube')): string {
  const config = {
    'current-context': 'main',
    clusters: [{ name: 'main', cluster }],
    users: [{ name: 'main', user }],
    contexts: [{ name: 'main', context: { cluster: 'main', user: 'main' } }],
  };
  writeFileSync(`${directory}/config`, JSON.stringify(config));
  return `${directory}/config`;
}
