// Local forward proxies. They connect to loopback whatever host is asked for, so a name like `kube.test` needs no DNS.
import { once } from 'node:events';
import http from 'node:http';
import { connect, createServer, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { listen } from '../kube/servers.js';

export const PROXY_PASSWORD = 'p@ss/w0rd-of-the-proxy';
const AUTHORIZATION = `Basic ${btoa(`ci:${PROXY_PASSWORD}`)}`;
/** The password in every form in which it could leak. */
export const PROXY_SECRET = new RegExp(`w0rd|${AUTHORIZATION.slice(6, 30)}`);

export interface TestProxy {
  /** With the login. */
  url: string;
  /** `CONNECT host:port`, or the method and URL of a forwarded request. */
  requests: string[];
}

const urlOf = (scheme: string, port: number): string =>
  `${scheme}://ci:${encodeURIComponent(PROXY_PASSWORD)}@127.0.0.1:${port}`;

function splice(client: Duplex, port: number): void {
  const server = connect(port, '127.0.0.1').on('error', () => client.destroy());
  client.on('close', () => server.destroy());
  client.pipe(server).pipe(client);
}

/** An HTTP proxy that wants a login. With `fault`, that is all that it does with a connection. */
export async function startProxy(fault?: (client: Duplex) => void): Promise<TestProxy> {
  const requests: string[] = [];
  const server = http.createServer((request, response) => {
    const { method, url, headers } = request;
    requests.push(`${method} ${url}`);
    if (fault) return fault(request.socket);
    if (headers['proxy-authorization'] !== AUTHORIZATION) return void response.writeHead(407).end('Log in first.');
    const { port, pathname, search } = new URL(url!);
    const upstream = http.request({ host: '127.0.0.1', port, path: pathname + search, method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode!, answer.headers)),
    );
    request.pipe(upstream.on('error', () => response.writeHead(502).end()));
  });
  server.on('connect', ({ url, headers }, client) => {
    requests.push(`CONNECT ${url}`);
    if (fault) return fault(client);
    if (headers['proxy-authorization'] !== AUTHORIZATION) return void client.end('HTTP/1.1 407 Log in first\r\n\r\n');
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    splice(client, Number(url!.split(':').at(-1)));
  });
  return { url: urlOf('http', await listen(server)), requests };
}

/** SOCKS5 with a login (RFC 1928 and 1929), for a destination that is a name. */
export async function startSocksProxy(): Promise<TestProxy> {
  const requests: string[] = [];
  async function serve(client: Socket): Promise<void> {
    const next = async (): Promise<Buffer> => (await once(client, 'data'))[0];
    await next();
    client.write(Buffer.of(5, 2));
    if (!(await next()).includes(PROXY_PASSWORD)) return void client.end(Buffer.of(1, 1));
    client.write(Buffer.of(1, 0));
    const request = await next();
    const port = request.readUInt16BE(request.length - 2);
    requests.push(`CONNECT ${request.subarray(5, -2)}:${port}`);
    client.write(Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
    splice(client, port);
  }
  const server = createServer((client) => void serve(client).catch(() => client.destroy()));
  return { url: urlOf('socks5', await listen(server)), requests };
}
