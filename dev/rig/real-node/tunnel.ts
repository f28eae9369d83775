// Carries a loopback port between the machine's network and the node's, through a Unix socket that both can see.
import { once } from 'node:events';
import { connect, createServer, type ListenOptions, type NetConnectOpts } from 'node:net';
import { pipeline } from 'node:stream';
import { stoppable } from '../lifetime.js';

async function forward(from: ListenOptions, to: NetConnectOpts): Promise<void> {
  const server = createServer({ noDelay: true }, (client) => {
    // When either end breaks, pipeline() closes the other, which is all that a broken connection needs.
    pipeline(client, connect({ ...to, noDelay: true }), client, () => {});
  });
  await once(server.listen(from), 'listening');
  stoppable(() => server.close());
}

const socketOf = (dir: string, port: number) => ({ path: `${dir}/${port}.sock` });
const loopback = (port: number) => ({ host: '127.0.0.1', port });

/** For the side on which the server listens. */
export const exportPort = (dir: string, port: number): Promise<void> => forward(socketOf(dir, port), loopback(port));

/** For the side of its clients, where the port keeps its number. */
export const importPort = (dir: string, port: number): Promise<void> => forward(loopback(port), socketOf(dir, port));
