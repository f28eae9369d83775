import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { stoppable } from '../../../dev/rig/lifetime.js';
import { HttpClient } from '../../../src/kube/http.js';

async function clientOf(answer: RequestListener): Promise<HttpClient> {
  const server = createServer(answer).listen(0, '127.0.0.1');
  await once(server, 'listening');
  stoppable(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return new HttpClient('The server', url, async () => ({ headers: { Authorization: 'Bearer hunter2' } }));
}

describe('HttpClient', () => {
  const failures: [string, RequestListener, object][] = [
    [
      'keeps an echoed credential out of an error',
      ({ headers }, response) =>
        response.writeHead(401).end(JSON.stringify({ message: `bad ${headers.authorization}` })),
      { code: 401, message: 'The server answered 401 to GET /x: bad Bearer ***' },
    ],
    [
      'names a redirect, and does not follow it',
      (_, response) => response.writeHead(307, { location: '/login?state=secret' }).end(),
      { code: 307, message: /redirects to \/login$/ },
    ],
    [
      'says when a page comes in place of JSON',
      (_, response) => response.end('<html>'),
      { message: /check its address/ },
    ],
    ['gives up on a server that never answers', () => {}, { kind: 'silent' }],
    ['gives up on an answer that never ends', (_, response) => response.write('{'), { kind: 'silent' }],
    [
      'notices an answer that is cut short',
      (_, response) => response.write('{', () => response.destroy()),
      { kind: 'cut' },
    ],
  ];
  for (const [name, answer, expected] of failures) {
    const timeout = name.startsWith('gives up') ? 100 : undefined;
    it(name, async () => assert.rejects((await clientOf(answer)).json('/x', { timeout }), expected));
  }

  it('keeps its connection, and repeats a read if the server has just closed that', async () => {
    const ports: unknown[] = [];
    const client = await clientOf(({ socket }, response) =>
      ports.push(socket.remotePort) === 2 ? socket.destroy() : response.end('1'),
    );
    assert.deepEqual([await client.json('/'), await client.json('/')], [1, 1]);
    assert.deepEqual([ports[0] === ports[1], ports.length], [true, 3]);
  });

  it('puts lines together that arrive in pieces, even within a character', async () => {
    const client = await clientOf(async (_, response) => {
      for (const byte of Buffer.from('één\n\ntwo')) await new Promise((sent) => response.write(Buffer.of(byte), sent));
      response.end();
    });
    const lines: string[] = [];
    await client.stream('/', {}, (line) => lines.push(line));
    assert.deepEqual(lines, ['één', 'two']);
  });
});
