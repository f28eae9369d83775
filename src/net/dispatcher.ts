// Chooses how to connect: directly, or through an HTTP, HTTPS or SOCKS proxy.
import type { ConnectionOptions } from 'node:tls';
import { SocksClient } from 'socks';
import { Agent, buildConnector, type Dispatcher, Pool, ProxyAgent } from 'undici';
import { SECOND } from '../domain/common/duration.js';
import { messageOf } from '../domain/common/errors.js';
import { systemCodeOf } from './errors.js';
import { bareHost, type Proxy } from './proxy.js';

export const CONNECT_TIMEOUT_MS = 10 * SECOND;
const DEFAULT_SOCKS_PORT = 1080;

/** undici's own limits on an answer are off, since every caller bounds its calls with a signal. */
const POOL_OPTIONS = { keepAliveTimeout: 30 * SECOND, headersTimeout: 0, bodyTimeout: 0 };

/** For the connection to the server, not the one to a proxy. */
export type TlsOptions = Pick<ConnectionOptions, 'ca' | 'cert' | 'key' | 'servername' | 'rejectUnauthorized'>;

/** The proxy opened no connection to the server. The message names neither the server nor the proxy's login. */
export class ProxyError extends Error {
  override readonly name = 'ProxyError';
}

/** A pool of connections, as undici's `request` and `fetch` take it. */
export function createDispatcher(proxy: Proxy | undefined, tls: TlsOptions = {}): Dispatcher {
  const connectOptions = { ...tls, timeout: CONNECT_TIMEOUT_MS };
  if (!proxy) return new Agent({ ...POOL_OPTIONS, connect: connectOptions });
  if (proxy.url.protocol.startsWith('socks'))
    return new Agent({ ...POOL_OPTIONS, connect: socksConnector(proxy, buildConnector(connectOptions)) });
  return new ProxyAgent({
    ...POOL_OPTIONS,
    uri: proxy.url.origin,
    token: proxy.login && basicAuthorization(proxy.login),
    requestTls: connectOptions,
    // Plain HTTP is forwarded, as Go and curl do it: many proxies allow CONNECT only to port 443.
    proxyTunnel: false,
    clientFactory: tunnelPool,
  });
}

export function basicAuthorization({ username, password }: { username: string; password: string }): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

/** Sends the CONNECT requests. Given undici's own error for a proxy that hangs up, `ProxyAgent` would retry for ever. */
function tunnelPool(origin: URL, options: object): Dispatcher {
  const pool = new Pool(origin, { ...options, headersTimeout: CONNECT_TIMEOUT_MS });
  const sendConnect = pool.connect.bind(pool);
  async function connect(request: Dispatcher.ConnectOptions): Promise<Dispatcher.ConnectData> {
    const tunnel = await sendConnect(request).catch((error: unknown) => {
      throw new ProxyError(`the connection to the proxy failed (${systemCodeOf(error) ?? messageOf(error)})`);
    });
    if (tunnel.statusCode === 200) return tunnel;
    tunnel.socket.on('error', () => {}).destroy();
    throw new ProxyError(`the proxy answered ${tunnel.statusCode}`);
  }
  return Object.assign(pool, { connect });
}

/** undici 6 does not speak SOCKS. As in Go, the proxy resolves the server's name. */
function socksConnector({ url, login }: Proxy, startTls: buildConnector.connector): buildConnector.connector {
  const proxy = {
    type: url.protocol.startsWith('socks4') ? (4 as const) : (5 as const),
    host: bareHost(url),
    port: Number(url.port || DEFAULT_SOCKS_PORT),
    userId: login?.username,
    password: login?.password,
  };
  return (target, callback) => {
    const isTls = target.protocol === 'https:';
    const destination = { host: target.hostname, port: Number(target.port || (isTls ? 443 : 80)) };
    SocksClient.createConnection({ command: 'connect', proxy, destination, timeout: CONNECT_TIMEOUT_MS })
      // The library's error carries the login, so only its message is passed on.
      .catch((error: unknown) => Promise.reject(new ProxyError(`the SOCKS proxy failed (${messageOf(error)})`)))
      .then(({ socket }) => (isTls ? startTls({ ...target, httpSocket: socket }, callback) : callback(null, socket)))
      .catch((error: Error) => callback(error, null));
  };
}
