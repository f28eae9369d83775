// A small client for the rig's API server. It shares no code with the product's, which it helps to check.
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- tests read objects of every kind
export type Json = any;

/** A refusal throws an error with the HTTP `status`. */
export interface Kube {
  get<T = Json>(path: string): Promise<T>;
  create<T = Json>(path: string, body: object): Promise<T>;
  /** A merge patch. */
  patch<T = Json>(path: string, body: object): Promise<T>;
  remove(path: string): Promise<unknown>;
  watch<T = Json>(path: string): AsyncGenerator<{ type: string; object: T }>;
}

export function kubeClient({ url, token }: { url: string; token: string }): Kube {
  // The rig's API server is on loopback, with a certificate that it signed itself.
  const agent = new Agent({ keepAlive: true, rejectUnauthorized: false });

  function open(method: string, path: string, body?: object): Promise<IncomingMessage> {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const headers = { authorization: `Bearer ${token}`, 'content-type': type };
    return new Promise((resolve, reject) => {
      request(url + path, { method, agent, headers }, resolve)
        .on('error', reject)
        .end(body && JSON.stringify(body));
    });
  }

  async function call<T>(method: string, path: string, body?: object): Promise<T> {
    const response = await open(method, path, body);
    const [status = 500, answer] = [response.statusCode, await text(response)];
    if (status >= 300)
      throw Object.assign(new Error(`${method} ${path}: ${status} ${answer.slice(0, 500)}`), { status });
    return (answer.startsWith('{') ? JSON.parse(answer) : answer) as T;
  }

  return {
    get: (path) => call('GET', path),
    create: (path, body) => call('POST', path, body),
    patch: (path, body) => call('PATCH', path, body),
    remove: (path) => call('DELETE', path),
    async *watch(path) {
      const response = await open('GET', `${path}${path.includes('?') ? '&' : '?'}watch=true`);
      try {
        for await (const line of createInterface({ input: response })) yield JSON.parse(line);
      } finally {
        response.destroy();
      }
    },
  };
}
