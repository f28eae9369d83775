import { once } from 'node:events';
import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { stoppable } from '../../dev/rig/lifetime.js';

export interface Exchange {
  url: URL;
  request: IncomingMessage;
  response: ServerResponse;
  /** While true, what the server sends is thrown away, and the connection stays open. */
  isMuted: boolean;
}

/** Stands between the product and a server of the rig, so that a test can break connections that only it uses. */
export class FaultyProxy {
  url = '';
  /** Every request so far. */
  readonly seen: URL[] = [];
  /** Those not yet answered in full. */
  readonly open = new Set<Exchange>();
  /** Sees each request first, and may change its URL. Returning true keeps it from the server. */
  intercept: (exchange: Exchange) => boolean | void = () => false;

  /** Serves plain HTTP, under `prefix`. */
  static async start(target: string, prefix = ''): Promise<FaultyProxy> {
    const proxy = new FaultyProxy();
    const server = http.createServer((request, response) => {
      if (!request.url?.startsWith(`${prefix}/`)) return void response.writeHead(404).end();
      proxy.forward({ url: new URL(target + request.url.slice(prefix.length)), request, response, isMuted: false });
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    stoppable(() => server.close().closeAllConnections());
    proxy.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}`;
    return proxy;
  }

  drop(): void {
    for (const { response } of this.open) response.destroy();
  }

  /** Like a frozen server, for the requests that match: open connections go quiet, and new ones get no answer. */
  stall(matches: (url: URL) => boolean = () => true): void {
    for (const exchange of this.open) exchange.isMuted ||= matches(exchange.url);
    this.intercept = ({ url }) => matches(url);
  }

  /** Ends the faults, and closes the connections that were open during them. */
  heal(): void {
    this.intercept = () => false;
    this.drop();
  }

  private forward(exchange: Exchange): void {
    const { url, request, response } = exchange;
    this.seen.push(url);
    this.open.add(exchange);
    response.on('close', () => this.open.delete(exchange));
    if (this.intercept(exchange)) return;
    const { method, headers } = request;
    const transport = url.protocol === 'https:' ? https : http;
    const upstream = transport.request(url, { method, headers, rejectUnauthorized: false }, (answer) => {
      if (!exchange.isMuted) response.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
      answer.on('data', (chunk) => exchange.isMuted || response.writableEnded || response.write(chunk));
      answer.on('end', () => exchange.isMuted || response.end());
    });
    upstream.on('error', () => response.destroy());
    response.on('close', () => upstream.destroy());
    request.pipe(upstream);
  }
}

/** Answers as the Kubernetes API refuses. */
export function refuse({ response }: Exchange, code: number, message: string): true {
  response.writeHead(code, { 'content-type': 'application/json' }).end(JSON.stringify({ code, message }));
  return true;
}
