import assert from 'node:assert/strict';
import type { RequestListener } from 'node:http';
import { HttpClient } from '../../../src/net/http-client.js';
import { serve } from '../kube/servers.js';

async function clientOf(answer: RequestListener): Promise<HttpClient> {
  const credentials = async () => ({ headers: { Authorization: 'Bearer hunter2' } });
  return new HttpClient({ name: 'The server', url: await serve(answer), credentials });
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
    const timeoutMs = name.startsWith('gives up') ? 100 : undefined;
    it(name, async () => assert.rejects((await clientOf(answer)).json('/x', { timeoutMs }), expected));
  }

  it('keeps its connection, and repeats a read if the server has just closed that', async () => {
    const ports: unknown[] = [];
    const client = await clientOf(({ socket }, response) =>
      ports.push(socket.remotePort) === 2 ? socket.destroy() : response.end('1'),
    );
    assert.equal(await client.json('/'), 1);
    // The connection is free again a turn after its answer.
    await new Promise(setImmediate);
    assert.equal(await client.json('/'), 1);
    assert.deepEqual([ports[0] === ports[1], ports.length], [true, 3]);
  });

  it('does not repeat a write', async () => {
    let requests = 0;
    const client = await clientOf(({ socket }) => (requests++, socket.destroy()));
    await assert.rejects(client.json('/', { method: 'POST', body: '{}' }), { kind: 'failed' });
    assert.equal(requests, 1);
  });

  it('gives up on credentials that never come', async () => {
    const client = new HttpClient({ name: 'It', url: await serve(() => {}), credentials: () => new Promise(() => {}) });
    await assert.rejects(client.json('/', { timeoutMs: 50 }), /no credentials for It\. They did not come in time/);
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
